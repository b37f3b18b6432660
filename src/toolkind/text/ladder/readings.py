"""Other ways to read a request: with one level of escapes taken off, or without pasted line numbers."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from toolkind.text.change import ADDED, LineChange
from toolkind.text.lines import flatten
from toolkind.text.rungs import ESCAPES, EXACT, NUMBERS, QUOTED, is_blank

_ESCAPE = r"""\\([nrt"'`$\\])"""
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_MAX_LINES_LOOKED_UP = 500

# What follows the number in the output of the read tools, `cat -n` and `grep -n`. An empty line may lack its blank.
_SEPARATORS = (r"(?::[a-z]+){0,2}→", r"(?:\t|$)", r":(?: |$)", r":", r" ?\|(?: |$)", r"\|")
_NUMBER = r"( *)L?(\d{1,9})"


class Reading(NamedTuple):
    change: LineChange
    rung: int = EXACT
    over_escaped: bool = False  # The new text has the old text's surplus escapes, so its meaning is in doubt.
    far_fetched: bool = False  # The reading counts only where it is the file's text verbatim.


def other_readings(change: LineChange, in_file: Callable[[str, bool], bool]) -> Iterator[Reading]:
    """The readings that differ from the change as it was sent, lowest rung first.

    `in_file(text, whole_line)` says whether the file has that text, blanks aside.
    """
    unescaped = list(_unescaped(change, in_file))
    yield from unescaped
    for reading in (Reading(change), *unescaped):
        yield from _unnumbered(reading, in_file)


def _unescaped(change: LineChange, in_file: Callable[[str, bool], bool]) -> Iterator[Reading]:
    escaped = {line for line in change.old if "\\" in line and re.search(_ESCAPE, line)}
    # Some of the lines may have been copied faithfully, with escapes of the file's own.
    looked_up = escaped if 1 < len(escaped) <= _MAX_LINES_LOOKED_UP else ()
    faithful = {line for line in looked_up if in_file(line, not change.open_end)}
    for lines in filter(None, (escaped, escaped - faithful) if faithful else (escaped,)):
        yield _without_escapes(change, lines, _ESCAPE)
        kinds = set(re.findall(_ESCAPE, "\n".join(lines)))
        for quote in "\"'" if len(kinds) > 1 else "":
            # Only the quote marks may have been escaped, beside escapes of the file's own.
            if quoting := {line for line in lines if "\\" + quote in line}:
                yield _without_escapes(change, quoting, rf"\\({quote})")


def _without_escapes(change: LineChange, escaped: set[str], escape: str) -> Reading:
    decoded = {line: flatten(re.sub(escape, lambda found: _CONTROLS.get(found[1], found[1]), line)) for line in escaped}
    if change.open_end:
        new = [line for line in change.new if line not in decoded]
        old_text, new_text = ("\n".join(decoded.get(line, line) for line in side) for side in (change.old, change.new))
        result = LineChange.between(old_text, new_text)
    else:
        rows = list(change.rows())
        new = [line for tag, line in rows if tag == ADDED]
        rows = [
            (tag, part)
            for tag, line in rows
            for part in (line if tag == ADDED else decoded.get(line, line)).split("\n")
        ]
        result = LineChange("".join(tag for tag, _ in rows), [line for _, line in rows])
    return Reading(result, ESCAPES, _is_over_escaped(new, decoded))


def _is_over_escaped(new: list[str], decoded: dict[str, str]) -> bool:
    """Whether new lines look escaped as the old ones were. `decoded` has those, and what the file has for them."""
    sent, real, text = "\n".join(decoded), "\n".join(decoded.values()), "\n".join(new)
    kinds = set(re.findall(_ESCAPE, sent))
    stray = (_outside_strings(text) - _outside_strings(real)) & set('nt"')
    if stray & kinds or not decoded.keys().isdisjoint(new):
        return True
    # Other escapes may be the code's own. They are if the new text leaves bare what the old text escaped.
    if not (kinds - _CONTROLS.keys()).isdisjoint(re.sub(_ESCAPE, "", text)):
        return False
    return bool(stray or set(re.findall(_ESCAPE, text)) & {"\\", *(kinds if len(new) == 1 else kinds - {"n"})})


def _outside_strings(text: str) -> set[str]:
    """The characters that follow a backslash outside any string."""
    return {token[1] for line in text.split("\n") for token in re.findall(QUOTED, line) if token[0] == "\\"}


def _unnumbered(reading: Reading, in_file: Callable[[str, bool], bool]) -> Iterator[Reading]:
    numbered = [line for line in reading.change.old if line.lstrip(" L")[:1].isdigit()]
    if all(in_file(line, not reading.change.open_end) for line in numbered[:_MAX_LINES_LOOKED_UP]):
        return  # Any numbers are the file's own, such as labels.
    for separator in _SEPARATORS:
        prefix = re.compile(_NUMBER + separator)
        if following := {line[found.end() : found.end() + 1] for line in numbered if (found := prefix.match(line))}:
            # A space after every colon or bar is most likely part of the prefix, rather than of the indentation.
            far_fetched = separator in (":", r"\|") and following <= {" ", ""}
            yield Reading(_without_numbers(reading.change, prefix), NUMBERS, reading.over_escaped, far_fetched)


def _without_numbers(change: LineChange, prefix: re.Pattern[str]) -> LineChange:
    def bare(line: str) -> str:
        return line[found.end() :] if (found := prefix.match(line)) else line

    old, new = change.old, change.new
    pasted = [found for line in old if (found := prefix.match(line))]
    numbers = range(int(pasted[0][2]) - len(old), int(pasted[-1][2]) + len(new) + 1)
    padded, lettered = any(found[1] for found in pasted), all("L" in found[0] for found in pasted)
    own_numbers = [bool(prefix.match(bare(line))) for line in old if not is_blank(bare(line))]
    has_own, is_table = any(own_numbers), all(own_numbers)
    all_numbered = all(prefix.match(line) for line in new if not is_blank(line))

    def bare_new(line: str) -> str:
        """New text may hold numbers of its own, as in a table or the keys of a dictionary."""
        found = prefix.match(line)
        if not found or (found[1] and not padded) or (lettered and "L" not in found[0]):
            return line
        near = int(found[2]) in numbers and (line in old or not line.lstrip().isdigit())
        if has_own and (is_table or not near) and not prefix.match(bare(line)) and line not in old:
            return line
        return bare(line) if all_numbered or near else line

    if change.open_end:
        result = LineChange.between("\n".join(map(bare, old)), "\n".join(map(bare_new, new)))
        return result._replace(open_start=not prefix.match(old[0]))
    rows = change.rows()
    return change._replace(lines=[bare_new(line) if tag == ADDED else bare(line) for tag, line in rows])
