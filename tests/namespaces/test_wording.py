import re

import pytest
from descriptions import FOLDER, descriptions
from support import NAMESPACES, lay_out

FILE_KINDS = ("read", "edit", "write", "search", "list", "list_dir")


def descriptions_of(session):
    return {tool["name"]: tool["description"] for tool in session.tools()}


@pytest.mark.parametrize("snapshot", sorted(FOLDER.iterdir()), ids=lambda path: path.stem)
def test_descriptions_are_as_in_the_snapshot(snapshot):
    advice = "If the change is meant, run: python scripts/descriptions.py"
    assert descriptions(snapshot.stem) == snapshot.read_text(encoding="utf-8"), advice


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_file_tools_say_that_they_stay_in_the_workspace(open_session, namespace):
    tools = [tool for tool in open_session(namespace).tools() if tool["_meta"]["toolkind/kind"] in FILE_KINDS]
    assert tools and all("must lie inside" in tool["description"] for tool in tools)


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_no_description_recommends_a_tool_that_is_left_out(open_session, namespace):
    for name in descriptions_of(open_session(namespace)):
        left = descriptions_of(open_session(namespace, disallowed_tools=[name]))
        text = "\n".join(left.values())
        assert name not in left and "a tool of the kind" not in text
        assert not re.search(rf"\b(with|use|to|in|prefer) {name}\.", text), name


def test_a_denied_tool_loses_its_sentence_and_no_narrower_tool_stands_in(open_session):
    assert "To edit them, prefer Edit.\n" in descriptions_of(open_session())["Bash"]
    assert "prefer Read.\n" in descriptions_of(open_session(permissions={"deny": ["Edit"]}))["Bash"]
    left = descriptions_of(open_session(disallowed_tools=["Edit"]))
    assert "NotebookEdit" in left and "Edit" not in left["Write"]


def test_advice_names_only_tools_that_are_offered(open_session):
    files = {"n.ipynb": "{}"}
    edit = {"file_path": "n.ipynb", "old_string": "{}", "new_string": "[]"}
    assert "Change it with NotebookEdit." in open_session(files=files).call("Edit", edit).text
    assert "NotebookEdit" not in open_session(disallowed_tools=["NotebookEdit"]).call("Edit", edit).text


def test_a_parameter_wins_over_a_kind_of_the_same_name(open_session):
    assert "Send the whole plan each time" in descriptions_of(open_session("codex"))["update_plan"]


def test_after_a_cd_a_reply_gives_the_whole_path(open_session, root):
    session = open_session(files={"lib/a.py": "x\n"}, mode="full-access")
    assert session.call("Write", {"file_path": "b.py", "content": ""}).text == "File created successfully at: b.py"
    session.call("Bash", {"command": "cd lib"})
    assert f"{root}/lib/c.py" in session.call("Write", {"file_path": "c.py", "content": ""}).text
    assert f"{root}/lib/a.py" in session.call("Edit", {"file_path": "a.py", "old_string": "x", "new_string": "y"}).text


def test_codex_lists_what_git_holds_only_when_asked(open_session, root):
    lay_out(root, {".git/HEAD": "", ".git/hooks/a": "", "src/a.py": ""})
    session = open_session("codex")
    assert session.call("list_dir", {"dir_path": "."}).text.split("\n")[1:] == [".git/", "src/", "  a.py"]
    assert "HEAD" in session.call("list_dir", {"dir_path": ".git"}).text
