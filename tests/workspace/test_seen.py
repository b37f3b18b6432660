"""No write destroys text that the model has not seen."""

import json

import pytest
from support import NAMESPACES, edit_call, patch, read_call, write_call

ROWS = "".join(f"row {n}\n" for n in range(1, 31))


def read(session, offset, limit, path="a.txt"):
    tool, arguments = read_call(session.namespace, path)
    assert not session.call(tool, arguments | {"offset": offset, "limit": limit}).is_error


def write(session, path="a.txt"):
    return session.call(*write_call(session.namespace, path, "new\n"))


def edit(session, old, new):
    assert not session.call(*edit_call(session, "a.txt", old, new)).is_error


@pytest.mark.parametrize("namespace", NAMESPACES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_reads_add_up_and_the_refusal_names_the_rest(open_session, root, namespace, newline):
    session = open_session(namespace, {"a.txt": ROWS.replace("\n", newline)})
    read(session, 1, 3)
    read(session, 11, 10)
    refusal = write(session)
    assert refusal.code == "not_seen"
    assert "lines 4-10, 21-30" in refusal.text
    assert "delete" in refusal.text.lower()
    read(session, 4, 7)
    read(session, 21, 10)
    assert not write(session).is_error
    assert (root / "a.txt").read_text() == "new\n"


@pytest.mark.parametrize("namespace", ["claude", "codex"])
def test_unseen_lines_follow_the_session_s_edits_and_its_state(open_session, namespace):
    session = open_session(namespace, {"a.txt": ROWS})
    read(session, 1, 15)
    edit(session, "row 12", "one\ntwo\nthree")
    edit(session, "row 25", "row XXV")
    session = open_session(namespace, state=json.loads(json.dumps(session.state())))
    assert "lines 18-32" in write(session).text
    read(session, 18, 15)
    edit(session, "row 30", "last")
    assert not write(session).is_error


def test_an_edit_or_a_move_makes_no_file_known(open_session):
    session = open_session("codex", {"a.txt": ROWS, "known.txt": "k\n"})
    edit(session, "row 12", "twelve")
    assert "lines 1-30" in write(session).text
    read(session, 1, 5, "known.txt")
    moves = "*** Update File: a.txt", "*** Move to: b.txt", "*** Update File: known.txt", "*** Move to: a.txt"
    assert not session.call("apply_patch", patch(*moves)).is_error
    assert write(session, "b.txt").is_error
    assert not write(session).is_error


def test_nor_does_an_earlier_section_of_the_same_patch(open_session, root):
    session = open_session("codex", {"a.txt": ROWS})
    update, add = ("*** Update File: a.txt", "-row 12", "+x"), ("*** Add File: a.txt", "+new")
    assert session.call("apply_patch", patch(*update, *add)).code == "not_seen"
    assert not session.call("apply_patch", patch("*** Delete File: a.txt", *add)).is_error
    assert not session.call(*write_call("codex", "a.txt", "newer\n")).is_error


def test_an_undo_brings_back_what_was_known_before(open_session):
    session = open_session("codex", {"a.txt": ROWS})
    session.call("apply_patch", patch("*** Delete File: a.txt", "*** Add File: a.txt", "+x"))
    session.undo()
    assert write(session).is_error
    read(session, 1, 30)
    edit(session, "row 12", "twelve")
    session.undo()
    assert not write(session).is_error


@pytest.mark.parametrize(("namespace", "line"), [("opencode", "x" * 2001), ("codex", "é" * 251)])
def test_a_line_that_the_read_cuts_is_unseen(open_session, namespace, line):
    session = open_session(namespace, {"a.txt": f"a\n{line}\nb\n", "b.txt": f"a\n{line[1:]}\nb\n"})
    for path in ("a.txt", "b.txt"):
        session.call(*read_call(namespace, path))
    assert "line 2." in write(session).text
    assert not write(session, "b.txt").is_error


def test_the_cells_of_a_notebook_add_up(open_session):
    cells = [{"cell_type": "markdown", "metadata": {}, "source": [f"cell {n}"]} for n in range(3)]
    session = open_session("claude", {"a.ipynb": json.dumps({"cells": cells, "nbformat": 4}, indent=1)})
    read(session, 1, 2, "a.ipynb")
    assert write(session, "a.ipynb").code == "not_seen"
    read(session, 3, 1, "a.ipynb")
    assert not write(session, "a.ipynb").is_error


def run(session, line):
    tool, arguments = {
        "claude": ("Bash", {"command": line}),
        "codex": ("exec_command", {"cmd": line}),
        "opencode": ("bash", {"command": line, "description": "look"}),
        "grok_build": ("run_terminal_command", {"command": line, "description": "look"}),
    }[session.namespace]
    assert not session.call(tool, arguments).is_error


@pytest.mark.parametrize("namespace", ["claude", "codex", "opencode", "grok_build"])
def test_shell_reads_count_for_the_lines_that_their_output_holds(open_session, namespace):
    text = "".join(f"f{n} {{\r\n\tstep();\r\n}}\r\n\r\n" for n in range(10))
    session = open_session(namespace, {"a.txt": text, "big.txt": "".join(f"row {n}\n" for n in range(40_000))})
    run(session, "head -n 2 a.txt")
    run(session, "nl -ba a.txt | sed -n '3,18p'")
    run(session, "tail -n 6 a.txt")
    assert "lines 19-34" in write(session).text
    run(session, "sed -n '19,34p' a.txt")
    assert not write(session).is_error
    run(session, "cat big.txt")
    assert write(session, "big.txt").code == "not_seen"
