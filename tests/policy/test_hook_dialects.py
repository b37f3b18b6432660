"""Each vendor's hooks get that vendor's payload, whichever namespace the call came through."""

import json

import pytest
from policy.calls import call_of, decisions, pending
from policy.codex_guards import HOOKS, TREE, answer, hooks_file, specific, words_in
from support import NAMESPACES, lay_out

from toolkind import Session, host_tool

FILES = {"a.txt": "old\n", "b.txt": "old\n"}
LOG = "cat >> payloads.jsonl"


def codex(event, command):
    return {".codex/hooks.json": json.dumps({"hooks": {event: [{"hooks": [{"command": command}]}]}})}


def cursor(*events, **entry):
    return {".cursor/hooks.json": json.dumps({"version": 1, "hooks": dict.fromkeys(events, (entry,))})}


def gemini(event, matcher="", **entry):
    hooks = {event: [{"matcher": matcher, "hooks": [{"name": "guard", "type": "command", **entry}]}]}
    return {".gemini/settings.json": json.dumps({"hooks": hooks})}


@pytest.fixture
def payloads(open_session, root):
    def run(namespace, files, *requests, **options):
        session = open_session(namespace, FILES | files, mode="full-access", trust_project=True, **options)
        calls = [call_of(session, request) for request in requests]
        (root / "payloads.jsonl").write_text("")  # Making an edit's call may have taken a read.
        for call in calls:
            assert not session.call(*call).is_error
        return [json.loads(line) for line in (root / "payloads.jsonl").read_text().splitlines()]

    return run


@pytest.mark.parametrize("name", HOOKS)
def test_codex_hooks(open_session, root, name):
    *_, call, is_made, word = HOOKS[name]
    session = open_session(
        "codex", TREE | {".codex/hooks.json": hooks_file(name)}, mode="full-access", trust_project=True
    )
    assert words_in(session.call(*call).text) == [word]
    assert (root / "made.txt").exists() == is_made


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_codex_sees_any_change_as_a_patch(payloads, namespace):
    edit, write, bash = payloads(namespace, codex("PreToolUse", LOG), "Edit a.txt", "Write d/n.txt", "echo hi")
    assert edit["tool_input"]["command"].strip().split("\n")[1:-1] == ["*** Update File: a.txt", "@@", "-old", "+new"]
    assert "*** Add File: d/n.txt\n+new\n" in write["tool_input"]["command"] and write["tool_name"] == "apply_patch"
    assert (bash["tool_name"], bash["tool_input"]) == ("Bash", {"command": "echo hi"}) and bash["turn_id"]


def test_a_codex_hook_rewrites_a_patch(open_session, root):
    text = "*** Begin Patch\n*** Add File: other.txt\n+x\n*** End Patch"
    files = codex("PreToolUse", specific(permissionDecision="allow", updatedInput={"command": text}))
    assert (
        not open_session("claude", files, trust_project=True).call("Write", {"file_path": "n", "content": ""}).is_error
    )
    assert (root / "other.txt").exists() and not (root / "n").exists()


@pytest.mark.parametrize(
    "files",
    [
        codex("PreToolUse", specific(permissionDecision="allow")),
        cursor("beforeShellExecution", command=answer(permission="allow")),
        gemini("BeforeTool", command=answer(decision="allow")),
    ],
)
def test_another_vendors_allow_grants_nothing(open_session, files):
    assert decisions(open_session("claude", files, mode="ask", trust_project=True), "make") == ["ask"]


def test_each_vendors_switch_stops_only_its_own_hooks(open_session):
    files = codex("PreToolUse", "exit 2") | {".claude/settings.json": '{"disableAllHooks": true}'}
    assert decisions(open_session("claude", files, trust_project=True), "ls") == ["deny"]
    files = {".codex/config.toml": "features.hooks = false"}
    assert decisions(open_session("claude", files, trust_project=True), "ls") == ["allow"]


@pytest.mark.parametrize("namespace", ["claude", "codex"])
def test_cursors_payloads(payloads, root, namespace):
    events = ("beforeShellExecution", "beforeReadFile", "preToolUse", "afterFileEdit", "afterShellExecution")
    seen = payloads(namespace, cursor(*events, command=LOG), "Read b.txt", "Edit a.txt", "echo hi")
    read, _, write, edited, shell, _, ran = seen
    assert (read["hook_event_name"], read["file_path"], read["content"]) == (events[1], f"{root}/b.txt", "old\n")
    assert (write["tool_name"], write["tool_input"]) == ("Write", {"file_path": f"{root}/a.txt", "content": "new\n"})
    assert edited["edits"][0]["new_string"].strip() == "new" and edited["workspace_roots"] == [str(root)]
    assert (shell["command"], shell["cwd"]) == ("echo hi", str(root)) and "hi" in ran["output"]


def test_cursor_sees_an_mcp_tool_by_its_own_name(payloads):
    tool = host_tool(lambda: "done", name="mcp__kit__put", description="Put it.")
    files = cursor("beforeMCPExecution", "preToolUse", command=LOG)
    own, general = payloads("claude", files, "mcp__kit__put", extra_tools=[tool])
    assert (own["tool_name"], own["tool_input"], general["tool_name"]) == ("put", "{}", "MCP:put")


def test_a_cursor_hook_asks_with_both_messages_and_rewrites(open_session):
    files = cursor(
        "beforeShellExecution", command=answer(permission="ask", user_message="Sure?", agent_message="Wait.")
    )
    assert "Wait. Sure?" in pending(open_session("codex", files, trust_project=True), "ls").reason
    files = cursor("preToolUse", command=answer(permission="allow", updated_input={"command": "pwd"}), matcher="Shell")
    assert pending(open_session("codex", files, trust_project=True), "ls").command == "pwd"


def test_cursors_hooks_run_in_the_folder_that_they_came_from_and_their_scripts_are_protected(root):
    guard = 'echo "$CURSOR_PROJECT_DIR" >&2; exit 2'
    home = root.parent / "home"
    lay_out(home, cursor("beforeReadFile", command="sh guard.sh") | {".cursor/guard.sh": guard})
    lay_out(root, cursor("beforeShellExecution", command="sh pkg/guard.sh") | {"pkg/guard.sh": guard, ".git/HEAD": ""})
    with Session(root / "pkg", home=home, trust_project=True) as session:
        assert pending(session, "Read guard.sh").reason.endswith(f"refused it: {root}/pkg")
        assert pending(session, "ls").reason.endswith(f"refused it: {root}")
        assert (
            "protected"
            in session.prepare(
                "Edit", {"file_path": "guard.sh", "old_string": "2", "new_string": "0", "replace_all": True}
            ).reason
        )


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_geminis_payloads(payloads, namespace):
    seen = payloads(namespace, gemini("AfterTool", command=LOG), "Read b.txt", "Edit a.txt", "Write n.txt", "echo hi")
    assert [each["tool_name"] for each in seen] == ["read_file", "replace", "write_file", "run_shell_command"]
    assert seen[1]["tool_input"]["file_path"].endswith("a.txt") and seen[1]["tool_input"]["new_string"].strip() == "new"
    assert seen[3]["hook_event_name"] == "AfterTool" and "hi" in seen[3]["tool_response"]["llmContent"]


@pytest.mark.parametrize("namespace", ["claude", "opencode"])
def test_a_gemini_hooks_input_is_merged(open_session, root, namespace):
    files = gemini("BeforeTool", "write_.*", command=specific("BeforeTool", tool_input={"content": "other\n"}))
    session = open_session(namespace, files, trust_project=True)
    assert not session.call(*call_of(session, "Write n.txt")).is_error
    assert (root / "n.txt").read_text() == "other\n"


def test_geminis_own_tool_is_shown_as_it_was_called_and_is_rewritten(open_session, root):
    files = gemini("BeforeTool", command=f"{LOG}; " + specific("BeforeTool", tool_input={"new_string": "other"}))
    arguments = {"file_path": "a.txt", "old_string": "old", "new_string": "new", "instruction": "Renew it."}
    assert not open_session("gemini", FILES | files, trust_project=True).call("replace", arguments).is_error
    assert json.loads((root / "payloads.jsonl").read_text().split("\n")[0])["tool_input"].items() >= arguments.items()
    assert (root / "a.txt").read_text() == "other\n"


def test_geminis_timeout_is_in_milliseconds_and_its_later_denial_hides_the_result(open_session):
    session = open_session("claude", FILES | gemini("BeforeTool", command="sleep 60", timeout=50), trust_project=True)
    assert "timed out after 0.05 s" in pending(session, "ls").reason
    files = gemini("AfterTool", "read_file", command='echo "$WHY" >&2; exit 2', env={"WHY": "Private."})
    assert open_session("claude", files, trust_project=True).call("Read", {"file_path": "a.txt"}).text == "Private."


def test_a_hook_gets_the_providers_call_id(open_session):
    seen = []
    open_session(hooks={"PreToolUse": [seen.append]}).call("Bash", {"command": "ls"}, call_id="toolu_7")
    assert seen[0]["tool_use_id"] == "toolu_7"
