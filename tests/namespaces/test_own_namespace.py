"""A namespace that a host defines from public names."""

import pytest

from toolkind import ListTree, Parameters, ReadFile, ReplaceText, RunCommand, Search, Session, Surface, Tool, ToolKind


class Arguments(Parameters):
    path: str = "."
    text: str = ""


def tool(name, kind, action):
    return Tool(name, kind, "Use {read} first. It does its job.", Arguments, action, lambda *_: f"{name} ran")


MINE = Surface(
    "mine",
    [
        tool("show", ToolKind.READ, lambda given: ReadFile(given.path)),
        tool("swap", ToolKind.EDIT, lambda given: ReplaceText(given.path, given.text, "new")),
        tool("hunt", ToolKind.SEARCH, lambda given: Search(given.text, given.path, "content", 10)),
        tool("tree", ToolKind.LIST_DIR, lambda given: ListTree(given.path)),
        tool("task", ToolKind.EXECUTE, lambda given: RunCommand(given.text)),
    ],
)
CALLS = {
    "Read": ("show", {"path": "a.txt"}),
    "Edit": ("swap", {"path": "a.txt", "text": "old"}),
    "Grep": ("hunt", {"text": "old"}),
    "Glob": ("tree", {}),
    "Bash": ("task", {"text": "true"}),
}
FILES = {"a.txt": "old\n"}


@pytest.mark.parametrize("claude_name", CALLS)
def test_lists_rules_and_hooks_cover_its_tools_by_claudes_names(open_session, claude_name):
    name, arguments = CALLS[claude_name]
    assert [tool["name"] for tool in open_session(MINE, FILES, tools=[claude_name]).tools()] == [name]
    assert open_session(MINE, disallowed_tools=[claude_name]).call(name, arguments).code == "unknown_tool"
    assert open_session(MINE, permissions={"deny": [claude_name]}).call(name, arguments).code == "denied"
    hooked = []
    hooks = {"PreToolUse": [{"matcher": claude_name, "hooks": [hooked.append]}]}
    assert open_session(MINE, hooks=hooks).call(name, arguments).text == f"{name} ran"
    assert [call["tool_name"] for call in hooked] == [claude_name]


def test_it_has_rule_files_undo_switch_and_state(open_session, root):
    session = open_session(MINE, {"pkg/a.txt": "old\n", "pkg/AGENTS.md": "Use tabs."})
    assert session.tools()[1]["description"] == "Use show first. It does its job."
    read = session.call("show", {"path": "pkg/a.txt"})
    assert "Use tabs." in read.text and read.envelope["namespace"] == session.namespace == "mine"
    assert "+new" in session.call("swap", {"path": "pkg/a.txt", "text": "old"}).diff
    state = session.state()
    session.switch("claude")
    assert not session.undo().is_error
    with pytest.raises(ValueError, match=r"'mine'\. Pass that namespace again"):
        Session(root, state=state)
    assert open_session(MINE, state=state).namespace == "mine"


@pytest.mark.parametrize(
    ("surface", "message"),
    [
        (Surface("Claude", MINE.tools), "empty or taken"),
        (Surface("twice", [MINE.tools[0]] * 2), "'show' is taken"),
        (Surface("odd", [tool("a b", ToolKind.READ, print)]), "cannot be a tool's name"),
        (Surface("bare", [print]), "is not a Tool"),
    ],
)
def test_a_mistake_in_it_is_named(root, surface, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Session(root, surface)
