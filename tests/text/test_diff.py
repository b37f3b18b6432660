import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkind.text.diff import changed_spans

LINES = st.lists(st.sampled_from("abcdefghijklmnop"), max_size=40)


def rebuilt(old, new):
    """`old` with each changed span filled from `new`, and the number of lines that the spans hold."""
    lines, done, size = [], 0, 0
    for start, end, added in changed_spans(old, new):
        lines += old[done:start]
        lines += new[len(lines) : len(lines) + added]
        done, size = end, size + end - start + added
    return lines + old[done:], size


@given(LINES, LINES, st.sampled_from([2, 5, 100]))
def test_the_spans_turn_the_old_lines_into_the_new_however_they_are_cut(old, new, piece):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("toolkind.text.diff._MAX_COMPARED", piece)
        patch.setattr("toolkind.text.diff._LANDMARK_STEP", 2)
        assert rebuilt(old, new)[0] == new


def test_scattered_changes_in_a_long_text_show_nothing_else():
    old = [str(number) if number % 3 else "}" for number in range(50_000)]
    new, chance = old.copy(), random.Random(0)
    for _ in range(2000):
        new.insert(chance.randrange(len(new)), "added")
    assert rebuilt(old, new) == (new, 2000)
