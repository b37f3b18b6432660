"""A translated call has the original's effects, on files whose lines repeat and whose endings vary."""

from hypothesis import given, settings
from hypothesis import strategies as st
from support import ALL_NAMESPACES, patch
from translation.conversations import calls_of, contents, converse, replay, start_anew, translated

from toolkind import Session

LINES = st.sampled_from(["a", "a", "ab", "b = 1", "  b = 1", "", " ", "é", "*** End Patch", "@@", "it's $HOME"])
BODIES = st.lists(LINES, max_size=8)


@st.composite
def texts(draw):
    lines = draw(BODIES)
    endings = st.sampled_from(draw(st.sampled_from([["\n"], ["\n"], ["\r\n"], ["\n", "\r\n"]])))
    text = "".join(line + draw(endings) for line in lines)
    return draw(st.sampled_from(["", "", "\ufeff"])) + text + draw(st.sampled_from(["", "", "end"]))


@st.composite
def jobs(draw):
    """The files, and one call that changes them."""
    text, new = draw(texts()), draw(BODIES)
    start = draw(st.integers(0, len(text)))
    old = text[start : draw(st.integers(start, len(text)))].removeprefix("\ufeff")
    kept = text.removeprefix("\ufeff").splitlines()[draw(st.integers(0, 3)) :][:3]
    hunk = [draw(st.sampled_from(" -")) + line for line in kept] + [f"+{line}" for line in new]
    move = draw(st.sampled_from([[], ["*** Move to: dir/g"]]))
    replacement = {"old_string": old, "new_string": "\n".join(new), "replace_all": draw(st.booleans())}
    calls = [
        ("Edit", {"file_path": "f", **replacement}),
        ("Write", {"file_path": draw(st.sampled_from(["f", "dir/new"])), "content": draw(texts())}),
        ("apply_patch", {"input": patch("*** Update File: f", *move, "@@", *hunk, "*** Delete File: other")}),
    ]
    return {"f": text, "other": "x\n"}, draw(st.sampled_from(calls))


@settings(max_examples=120)
@given(jobs(), st.sampled_from(ALL_NAMESPACES))
def test_a_translated_call_has_the_originals_effects(tmp_path_factory, job, namespace):
    root, (files, call) = tmp_path_factory.mktemp("work").resolve(), job
    start_anew(root, files)
    with Session(root, "claude") as session:
        history = converse(session, ("Read", {"file_path": "f"}), call)
        expected, translation = contents(root), translated(session, history, namespace)
    if not any(has_failed for *_, has_failed in calls_of(history)) and expected != {
        n: t.encode() for n, t in files.items()
    }:
        assert replay(root, files, namespace, translation)[0] == expected
