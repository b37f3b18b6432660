import json

import pytest
from support import NAMESPACES, patch, read_call, write_call

FILES = {"a.txt": "one\ntwo\nthree\n"}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Read", {"file_path": "a.txt", "offset": "2", "limit": 1.0}),
        ("read", {"FilePath": "a.txt", "Offset": " 2.0 ", "limit": 1, "pages": None, "colour": "red"}),
        ("functions.Read", {"file path": "a.txt", "offset": 2, "limit": 1}),
        ("Read", {"file_path": "a.txt", "offset": "\x1d2", "limit": 1}),
        ("Read", json.dumps(json.dumps({"target_file": "a.txt", "offset": 2, "head_limit": 1}))),
    ],
)
def test_what_has_one_meaning_is_mended_and_reported(open_session, tool, arguments):
    result = open_session(files=FILES).call(tool, arguments)
    assert result.text == "2\ttwo"
    assert result.repairs


def test_a_clean_call_reports_no_repair(open_session):
    assert open_session(files=FILES).call("Read", '{"file_path": "a.txt", "limit": null}').repairs == []


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("Read", {"file_path": "a.txt", "offset": 1.5}, "offset"),
        ("Read", {"file_path": "a.txt", "limit": True}, "limit"),
        ("Read", {"file_path": "a.txt", "offset": 1e300}, "offset"),
        ("TaskCreate", '{"subject": "a", "description": "b", "metadata": {"size": NaN}}', "size"),
        ("Read", {"path": "a.txt", "filePath": "b.txt"}, "file_path"),
        ("Write", {"file_path": "b.txt"}, "content"),
        ("Write", {"file_path": "b.txt", "content": None}, "content"),
        ("Write", {"file_path": "b.txt", "content": {"a": 1}}, "content"),
        ("Write", {"file_path": "b.txt", "content": "\ud83d"}, "content"),
        ("Edit", {"file_path": "a.txt", "old_string": "o", "new_string": "", "replace_all": "some"}, "replace_all"),
        ("Read", '{"file_path": "a.tx', "JSON"),
        ("Read", "[" * 100_000, "JSON"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_anything_else_names_the_field(open_session, tool, arguments, named):
    result = open_session(files=FILES).call(tool, arguments)
    assert (result.code, named in result.text) == ("bad_arguments", True)


def test_text_is_never_parsed(open_session, root):
    open_session().call("Write", {"file_path": "a.json", "content": '["1",  true]'})
    assert (root / "a.json").read_text() == '["1",  true]'


@pytest.mark.parametrize("namespace", ["codex", "opencode"])
@pytest.mark.parametrize(
    "wrap", [str, json.dumps, lambda text: {"diff": text}, lambda text: json.dumps({"patch": text})]
)
def test_a_patch_comes_in_any_wrapping(open_session, root, namespace, wrap):
    open_session(namespace).call("apply_patch", wrap(patch("*** Add File: b.txt", "+{b}")))
    assert (root / "b.txt").read_text() == "{b}\n"


def test_a_list_comes_as_json_or_as_its_one_item(open_session, root):
    edit = {"Op": "Insert_After", "anchor": "EOF", "content": "more"}
    session = open_session("grok_build_hashline", {"a.txt": ""})
    for edits in (edit, json.dumps(edit), json.dumps([edit])):
        session.call("hashline_edit", {"file_path": "a.txt", "edits": edits})
    assert (root / "a.txt").read_text() == "more\n" * 3


@pytest.mark.parametrize("spoken", NAMESPACES)
@pytest.mark.parametrize("namespace", NAMESPACES)
def test_a_call_in_another_namespaces_spelling_is_understood(open_session, root, namespace, spoken):
    session = open_session(namespace, FILES)
    assert "three" in session.call(*read_call(spoken, "a.txt")).text
    assert not session.call(*write_call(spoken, "a.txt", "new\n")).is_error
    assert (root / "a.txt").read_text() == "new\n"


def test_a_namesake_does_not_swallow_what_only_the_remembered_tool_takes(open_session):
    found = open_session("opencode", FILES).call("Grep", {"pattern": "TWO", "-i": True, "output_mode": "content"})
    assert found.text == "a.txt:2:two"

    session = open_session("grok_build")
    session.call("todo_write", {"todos": [{"id": "1", "content": "peel"}, {"id": "2", "content": "bake"}]})
    session.switch("claude")
    session.call("todo_write", {"todos": [{"id": "1", "content": "peel", "status": "completed"}]})
    assert [(todo.content, todo.status) for todo in session.todos] == [("peel", "completed"), ("bake", "pending")]


@pytest.mark.parametrize("key", ["workdir", "cwd"])
@pytest.mark.parametrize("tool", ["Bash", "bash", "exec_command", "run_terminal_command", "run_terminal_cmd"])
def test_every_shell_runs_in_the_folder_that_the_call_names(open_session, root, tool, key):
    session = open_session("claude", {"build/old.o": "", "old.o": ""}, mode="full-access")
    assert not session.call(tool, {"command": "rm old.o", key: "build"}).is_error
    assert [path.relative_to(root).as_posix() for path in root.rglob("old.o")] == ["old.o"]


def test_an_unknown_tool_names_the_nearest(open_session):
    result = open_session("grok_build").call("search_and_replace", {})
    assert (result.code, "Did you mean search_replace?" in result.text) == ("unknown_tool", True)


def test_advice_uses_the_sessions_own_names(open_session):
    result = open_session("opencode", FILES).call("edit", {"filePath": "a.txt", "oldString": "e", "newString": "{x}"})
    assert "replaceAll" in result.text
    assert "Nothing was written." in result.text
