"""What must hold for any file and any call."""

import codecs
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from support import NAMESPACES, edit_call, lay_out, patch, read_call, snapshot, write_call

from toolkind import Session

LINES = st.text('ab \t"é→\f\x85', max_size=6)
ENDED_LINES = st.lists(st.tuples(LINES, st.sampled_from(["\n", "\r\n"])).map("".join), max_size=12).map("".join)
FORMS = st.sampled_from([(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8) | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=4,
)
PLAUSIBLE = st.sampled_from(
    ["f.txt", "d", "d/g.txt", "", ".", "..", "f.txt/x", "one", "1:aaa:aaa", "\0", -1, 0, 2, 10**30]
)


@given(ENDED_LINES, ENDED_LINES, st.sampled_from(["\n", "\r\n"]), st.booleans(), st.lists(LINES, min_size=1), FORMS)
def test_one_change_gives_the_same_bytes_in_every_namespace(above, below, ending, is_last, new, form):
    bom, encoding = form
    new = "\n".join(f"N{line}" for line in new)
    head, tail = bom + above.encode(encoding), b"" if is_last else (ending + below).encode(encoding)
    before = head + "TARGET".encode(encoding) + tail
    results = set()
    with tempfile.TemporaryDirectory() as root:
        path = Path(root, "f.txt")
        path.write_bytes(before)
        for namespace in NAMESPACES:
            with Session(root, namespace) as session:
                result = session.call(*edit_call(session, "f.txt", "TARGET", new))
                assert not result.is_error, result.text
                results.add(path.read_bytes())
                assert not session.undo().is_error
            assert path.read_bytes() == before
    (after,) = results
    assert after.startswith(head)
    assert after.endswith(tail)
    assert after[len(head) : len(after) - len(tail)].decode(encoding).replace("\r\n", "\n") == new


@given(st.binary(max_size=30).map(lambda data: b"." + data.replace(b"\0", b"")), st.binary(max_size=30))
def test_an_edit_changes_no_byte_outside_its_span_whatever_the_bytes(head, tail):
    with tempfile.TemporaryDirectory() as root, Session(root) as session:
        before = head + b"<the old text>" + tail
        Path(root, "f").write_bytes(before)
        result = session.call("Edit", {"file_path": "f", "old_string": "<the old text>", "new_string": "<new>"})
        assert result.code in (None, "binary")
        assert Path(root, "f").read_bytes() == (before if result.is_error else head + b"<new>" + tail)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["write", "delete", "move"]), *[st.sampled_from(["a", "b", "d/c", "d/e/f", "a/g"])] * 2
        )
    )
)
def test_undo_restores_exactly_and_a_failed_call_changes_nothing(steps):
    with tempfile.TemporaryDirectory() as root, Session(root, "codex") as session:
        lay_out(root, {"a": "\ufeffone\r\n", "b": b"\xff"})
        Path(root, "a").chmod(0o751)
        history = []
        for number, (step, path, other) in enumerate(steps):
            before = snapshot(root)
            session.call(*read_call("codex", path))
            result = session.call(
                *{
                    "write": write_call("codex", path, f"text {number}"),
                    "delete": ("apply_patch", patch(f"*** Delete File: {path}", f"*** Add File: {other}", "+new")),
                    "move": ("apply_patch", patch(f"*** Update File: {path}", f"*** Move to: {other}")),
                }[step]
            )
            if result.changes:
                history.append(before)
            else:
                assert snapshot(root) == before
        for before in reversed(history):
            assert not (undone := session.undo()).is_error, undone.text
            assert snapshot(root) == before
        assert session.undo().is_error


@settings(max_examples=400)
@given(st.sampled_from(NAMESPACES), st.data())
def test_any_arguments_give_a_result(namespace, data):
    with (
        tempfile.TemporaryDirectory() as root,
        Session(root, namespace, tools=["read", "edit", "write", "Grep", "Glob"]) as session,
    ):
        lay_out(root, {"f.txt": "one\ntwo\n", "d/g.txt": ""})
        before = snapshot(root)
        tool = data.draw(st.sampled_from(session.tools()))
        fields = dict.fromkeys(tool["inputSchema"]["properties"], PLAUSIBLE | JSON)
        required = dict.fromkeys(tool["inputSchema"].get("required", ()), PLAUSIBLE)
        optional = {name: values for name, values in fields.items() if name not in required}
        arguments = (
            JSON | st.fixed_dictionaries({}, optional=fields) | st.fixed_dictionaries(required, optional=optional)
        )
        result = session.call(tool["name"], data.draw(arguments))
        assert result.text.encode()
        assert result.envelope["name"] == tool["name"]
        if result.is_error:
            assert snapshot(root) == before


@given(st.text("ab\n\r", max_size=40), st.integers(1, 12), st.integers(1, 12), st.sampled_from([0, 65_520]))
def test_a_window_agrees_with_splitting_the_whole_file(text, offset, limit, padding):
    """The padding moves the text across the edge of a block."""
    text = "x" * padding + text
    lines = text.replace("\r\n", "\n").split("\n")
    with tempfile.TemporaryDirectory() as root, Session(root) as session:
        Path(root, "f").write_bytes(text.encode())
        shown = session.call("Read", {"file_path": "f", "offset": offset, "limit": limit}).text
    if offset > len(lines) or not text:
        assert shown.startswith("<system-reminder>")
    else:
        assert shown == "\n".join(f"{n}\t{line}" for n, line in list(enumerate(lines, 1))[offset - 1 :][:limit])
