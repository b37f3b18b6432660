"""A state that a release saved opens whole in every later one. The files in fixtures/ are never made anew."""

import json
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_format_1(open_session, root):
    state = json.loads((FIXTURES / "state-1.json").read_text().replace("{root}", str(root)))
    files = {
        "a.txt": "zero\none\ntwo\n",
        "sub/b.txt": "bee\n",
        ".env": "hidden\n",
        ".cursor/rules/t.mdc": "---\nglobs: *.txt\n---\nShort lines.\n",
    }
    session = open_session(None, files, state=state, mode="ask")
    assert (session.namespace, [todo.content for todo in session.todos]) == ("claude", ["Count"])
    assert (session.planning, Path(session.plan_path).read_text()) == (True, "Go on.\n")
    session.planning = False

    assert session.call("Bash", {"command": "pwd"}).text == f"{root}/sub"
    assert session.call("Read", {"file_path": f"{root}/.env"}).code == "denied"
    assert "Short lines." not in session.call("Read", {"file_path": f"{root}/sub/b.txt"}).text
    assert session.prepare("Write", {"file_path": f"{root}/a.txt", "content": "seen, and granted"}).decision == "allow"

    session.switch("grok_build_hashline")
    edit = {"op": "replace", "anchor": "2:dqe:dsb", "content": "2"}
    assert "-two\n+2\n" in session.prepare("hashline_edit", {"file_path": "a.txt", "edits": [edit]}).diff
    assert not session.undo().is_error
    assert (root / "a.txt").read_text() == "one\ntwo\n"
