"""Anthropic's editor, and the Responses API's apply_patch."""

import json

import pytest
from providers.scripted_api import answers, reply
from support import snapshot

from toolkind import Override, host_tool

EDITOR = "str_replace_based_edit_tool"


def edit(session, command, path="a.txt", **fields):
    return answers(session, "anthropic", (EDITOR, {"command": command, "path": path, **fields}))[0]


def operate(session, **operation):
    (item,) = session.respond(reply("openai_responses", ("apply_patch_call", operation)), "openai_responses")
    return item["status"], item["output"]


def names(session, provider):
    return {tool.get("name", tool.get("type")) for tool in session.tools(provider, builtin=True)}


def test_the_editor_takes_the_place_of_the_tools_for_its_jobs(open_session):
    session = open_session()
    assert EDITOR in names(session, "anthropic")
    assert names(session, "anthropic") & {"Read", "Edit", "Write", "Grep", "NotebookEdit"} == {"Grep", "NotebookEdit"}
    (notebook,) = [tool for tool in session.tools("anthropic", builtin=True) if tool["name"] == "NotebookEdit"]
    assert EDITOR in notebook["description"]


def test_the_builtin_patch_tool_takes_the_place_of_the_edit_tools(open_session):
    tools = open_session("opencode", model="gpt-5.5").tools("openai_responses", builtin=True)
    assert {"type": "apply_patch"} in tools
    assert {tool.get("name") for tool in tools} & {"read", "edit", "write", "apply_patch"} == {"read"}


def test_a_provider_without_builtin_tools_gets_the_usual_ones(open_session):
    assert open_session().tools("gemini", builtin=True) == open_session().tools("gemini")


@pytest.mark.parametrize("options", [{"tools": ["Read", "Grep"]}, {"disallowed_tools": ["Edit", "Write"]}])
def test_builtin_tools_are_no_way_round_the_selection(open_session, root, options):
    session = open_session("claude", {"a.txt": "one\n"}, **options)
    before = snapshot(root)
    assert names(session, "anthropic") & {EDITOR, "Read"} == {"Read"}
    assert "apply_patch" not in names(session, "openai_responses")
    assert edit(session, "view") == "     1\tone"
    assert "denied" in edit(session, "create", "b.txt", file_text="x")
    assert "denied" in edit(session, "str_replace", old_str="one", new_str="two")
    assert "denied" in edit(session, "insert", insert_line=0, insert_text="x")
    assert operate(session, type="delete_file", path="a.txt")[0] == "failed"
    assert snapshot(root) == before


def test_permission_follows_the_command(open_session):
    files = {"a.txt": "one\n", ".env": "secret", ".claude/settings.json": '{"permissions": {"deny": ["Read(.env)"]}}'}
    session = open_session("codex", files, mode="read-only")
    assert "one" in edit(session, "view")
    assert "denied" in edit(session, "view", ".env")
    assert ".env" not in edit(session, "view", ".")
    assert "denied" in edit(session, "insert", insert_line=0, insert_text="x")
    assert "outside the workspace" in edit(session, "view", "..")


def test_hooks_see_builtin_edits_as_they_see_any_other(open_session, root):
    hook = {"matcher": "Edit", "hooks": [{"type": "command", "command": "cat >&2; exit 2"}]}
    files = {"a.txt": "one\n", ".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [hook]}})}
    session = open_session("claude", files, trust_project=True)
    for text in (
        edit(session, "str_replace", old_str="one", new_str="two"),
        edit(session, "insert", insert_line=1, insert_text="two"),
        operate(session, type="update_file", path="a.txt", diff="@@\n-one\n+two\n")[1],
    ):
        seen, _ = json.JSONDecoder().raw_decode(text[text.index("{") :])
        assert seen["tool_input"]["file_path"] == str(root / "a.txt") and "two" in seen["tool_input"]["new_string"]
    assert (root / "a.txt").read_text() == "one\n"


def test_view(open_session):
    session = open_session("claude", {"a.txt": "one\ntwo\nthree\n", "dir/b": "", "big": "x" * 99 + "\n" * 200_000})
    assert edit(session, "view", view_range=[2, 2]) == "     2\ttwo"
    assert edit(session, "view", view_range="[2, -1]") == "     2\ttwo\n     3\tthree"
    assert edit(session, "view", ".") == "a.txt\nbig\ndir/"
    assert edit(session, "view", "dir/b") == "The file is empty."
    assert "Go on with view_range [" in edit(session, "view", "big")
    for bad in ([3, 2], [-2, -1], [1], [9, 10]):
        assert edit(session, "view", view_range=bad).startswith("Error: ")
        assert "view_range" in edit(session, "view", view_range=bad)


def test_create_never_overwrites_blindly_and_its_advice_names_the_editor(open_session, root):
    session = open_session("claude", {"a.txt": "one\r\n"})
    assert f"Read it with {EDITOR}" in edit(session, "create", file_text="two\n")
    edit(session, "view")
    assert "edited" in edit(session, "create", file_text="two\n")
    assert "created" in edit(session, "create", "new/b.txt", file_text="")
    assert (root / "a.txt").read_bytes() == b"two\r\n"


@pytest.mark.parametrize(
    ("before", "line", "text", "after"),
    [
        ("a\nb\n", 0, "x", "x\na\nb\n"),
        ("a\nb\n", 1, "x\ny\n", "a\nx\ny\nb\n"),
        ("a\r\nb\r\n", 2, "x\n", "a\r\nb\r\nx\r\n"),
        ("a\nb", 2, "x\n", "a\nb\nx"),
        ("\ufeffa\n", 0, "x\r\n", "\ufeffx\na\n"),
        ("a\x0cb\nc\n", 1, "", "a\x0cb\n\nc\n"),
        ("", 0, "x", "x\n"),
    ],
)
@pytest.mark.parametrize("field", ["insert_text", "new_str"])
def test_insert(open_session, root, before, line, text, after, field):
    session = open_session("claude", {"a.txt": before})
    assert "edited" in edit(session, "insert", insert_line=line, **{field: text})
    assert (root / "a.txt").read_bytes() == after.encode()
    session.undo()
    assert (root / "a.txt").read_bytes() == before.encode()


def test_insert_refuses_line_numbers_that_another_program_may_have_shifted(open_session, root):
    session = open_session("claude", {"a.txt": "a\nb\n"})
    edit(session, "view")
    (root / "a.txt").write_text("new\na\nb\n")
    assert "has changed" in edit(session, "insert", insert_line=1, insert_text="x")
    edit(session, "view")
    assert "edited" in edit(session, "insert", insert_line=2, insert_text="x")


@pytest.mark.parametrize(
    ("command", "fields", "message"),
    [
        ("undo_edit", {}, "one of view, create, str_replace, insert"),
        ("str_replace", {"old_str": "one"}, "new_str: Field required"),
        ("create", {}, "file_text: Field required"),
        ("insert", {"insert_line": 2, "insert_text": "x"}, "has 1 lines"),
        ("insert", {"insert_line": -1, "insert_text": "x"}, "insert_line"),
    ],
)
def test_the_editors_mistakes_name_their_cause(open_session, root, command, fields, message):
    text = edit(open_session("claude", {"a.txt": "one\n"}), command, **fields)
    assert text.startswith("Error: ") and message in text
    assert (root / "a.txt").read_text() == "one\n"


def test_a_hosts_tool_keeps_its_name(open_session):
    for options in ({"extra_tools": [host_tool(lambda: 1, name=EDITOR)]}, {"overrides": {"Grep": Override(EDITOR)}}):
        with pytest.raises(ValueError, match="is taken"):
            open_session(**options).tools("anthropic", builtin=True)


def test_patch_operations(open_session, root):
    session = open_session("codex")
    assert operate(session, type="create_file", path="d/a.txt", diff="+one\n+two\n")[0] == "completed"
    assert operate(session, type="update_file", path="d/a.txt", diff="@@ one\n+between\n")[0] == "completed"
    assert (root / "d/a.txt").read_text() == "one\nbetween\ntwo\n"
    assert operate(session, type="delete_file", path="d/a.txt")[0] == "completed"
    assert not (root / "d/a.txt").exists()
    assert not session.undo().is_error and (root / "d/a.txt").exists()


@pytest.mark.parametrize(
    "operation",
    [
        {"type": "create_file", "path": "a.txt", "diff": "+blind\n"},
        {"type": "create_file", "path": "b.txt"},
        {"type": "create_file", "path": "../b.txt", "diff": "+x\n"},
        {"type": "create_file", "path": "b.txt", "diff": "+x\n*** Delete File: a.txt\n"},
        {"type": "rename_file", "path": "a.txt"},
        {},
    ],
)
def test_a_bad_operation_fails_and_changes_nothing(open_session, root, operation):
    session = open_session("codex", {"a.txt": "one\n"})
    before = snapshot(root.parent)
    status, text = operate(session, **operation)
    assert status == "failed" and text.startswith("Error: ")
    assert snapshot(root.parent) == before
