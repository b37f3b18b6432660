import pytest
from support import NAMESPACES, read_call, snapshot, write_call

from toolkind import Namespace, ToolKind
from toolkind.aliases import ALIASES, claude_names
from toolkind.namespaces import surface

LIVE = [tool for namespace in Namespace for tool in surface(namespace).tools]


def offered(session):
    return {tool["name"] for tool in session.tools()}


def test_the_alias_table_names_only_live_tools():
    assert len(ALIASES) == 33
    listed = {name for alias in ALIASES.values() for name in (*alias.tools, *alias.companions)}
    assert listed - {tool.name for tool in LIVE} == {"str_replace_based_edit_tool"}  # It is built into an API.


def test_each_tool_has_the_kind_of_one_of_its_aliases():
    alike = {ToolKind.LIST_DIR: ToolKind.LIST, ToolKind.WAIT_TASKS_ACTION: ToolKind.BACKGROUND_TASK_ACTION}
    for tool in LIVE:
        if names := claude_names(tool.name):
            assert alike.get(tool.kind, tool.kind) in {ALIASES[name].kind for name in names}, tool.name


@pytest.mark.parametrize(
    ("namespace", "tools", "expected"),
    [
        ("claude", ["Read", "MultiEdit"], {"Read", "Edit"}),
        ("codex", ["Read", "Grep", "Edit"], {"read_file", "view_image", "grep_files", "apply_patch"}),
        ("codex", ["read_file"], {"read_file"}),
        ("grok_build_hashline", ["read_file", "LS"], {"hashline_read", "list_dir"}),
        ("grok_build", [ToolKind.SEARCH, "GrokBuild:write"], {"grep", "write"}),
        ("opencode", ["Edit"], {"edit"}),
        ("opencode", ["apply_patch"], {"apply_patch"}),
        ("claude", [], set()),
    ],
)
def test_exactly_the_tools_that_were_named(open_session, namespace, tools, expected):
    assert offered(open_session(namespace, tools=tools)) == expected


@pytest.mark.parametrize("namespace", NAMESPACES)
@pytest.mark.parametrize("limit", [{"tools": ["Read", "codebase"]}, {"disallowed_tools": ["Write", "edit", "bash"]}])
def test_a_tool_that_is_left_out_has_no_other_spelling(open_session, root, namespace, limit):
    session = open_session(namespace, {"a.txt": "kept"}, mode="full-access", **limit)
    before = snapshot(root)
    calls = [write_call(other, "b.txt", "x") for other in NAMESPACES]
    calls += [(tool, {"command": "touch c", "description": "d"}) for tool in ("BASH", "exec_command", "monitor")]
    assert {session.call(*call).code for call in calls} == {"unknown_tool"}
    assert snapshot(root) == before
    assert "kept" in session.call(*read_call("claude", "a.txt")).text


def test_an_unknown_name_is_reported(open_session):
    (problem,) = open_session(tools=["Read", "codebase"]).problems()
    assert "codebase" in problem.message


def test_alternatives_are_not_offered_together(open_session):
    changing = {"edit", "write", "apply_patch"}
    assert offered(open_session("opencode")) & changing == {"edit", "write"}
    assert offered(open_session("opencode", model="gpt-5.5")) & changing == {"apply_patch"}
    assert offered(open_session("opencode", tools=["*", "apply_patch"])) & changing == {"apply_patch"}


def test_an_agent_cannot_widen_the_hosts_scope_under_another_name(open_session, root):
    files = {".claude/agents/a.md": "---\nname: a\ndescription: d\ntools: search_replace(*.txt)\n---\n", "a.txt": "x"}
    session = open_session(files=files, tools=["Edit(docs/**)"], agent="a")
    assert session.call("Edit", {"file_path": "a.txt", "old_string": "x", "new_string": "y"}).is_error
    assert (root / "a.txt").read_text() == "x"
