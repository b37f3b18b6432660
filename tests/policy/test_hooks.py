import json
import re
import shlex
import sys
import time

import psutil
import pytest
from policy.calls import SETTINGS, call_of, decisions, pending
from support import NAMESPACES, edit_call, patch, snapshot

from toolkind import host_tool
from toolkind.concurrency import check_cancelled

FILES = {"a.txt": "old\n", "b.txt": "old\n", "locked/c.txt": "old\n"}
GUARD = """
import json, os, sys
path = json.load(sys.stdin)["tool_input"]["file_path"]
if path.startswith(os.environ["CLAUDE_PROJECT_DIR"] + "/locked/"):
    print("That folder is generated.", file=sys.stderr)
    sys.exit(2)
"""


def hook_file(command, event="PreToolUse", matcher="Edit|Write", **more):
    return {
        SETTINGS: json.dumps(
            {"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}]}}
        )
    }


def says(decision=None, **more):
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision, **more}}


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_one_claude_script_guards_a_folder_in_every_namespace(open_session, root, namespace):
    files = FILES | {"guard.py": GUARD} | hook_file(f"{shlex.quote(sys.executable)} -SE guard.py")
    session = open_session(namespace, files, trust_project=True)
    before = snapshot(root)
    two_files = patch("*** Update File: a.txt", "@@", "-old", "+new", "*** Delete File: locked/c.txt")
    calls = [call_of(session, request) for request in ("Edit locked/c.txt", "Write locked/d.txt")]
    for call in [*calls, ("apply_patch", two_files), call_of(session, f"apply_patch <<'EOF'\n{two_files}\nEOF")]:
        result = session.call(*call)
        assert result.code == "denied" and "That folder is generated." in result.text
    assert snapshot(root) == before
    assert not session.call(*call_of(session, "Edit a.txt")).is_error


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_payloads_are_claudes(open_session, root, namespace):
    seen = []
    session = open_session(namespace, FILES, mode="full-access", hooks={"PostToolUse": [seen.append]})
    for request in ("Read b.txt", "Write n.txt", "echo hi", "Edit a.txt"):
        session.call(*call_of(session, request))
    read, write, bash, *_, edit = seen
    assert [each["tool_name"] for each in (read, write, bash, edit)] == ["Read", "Write", "Bash", "Edit"]
    assert read["tool_input"]["file_path"] == f"{root}/b.txt" and read["tool_response"]["file"]["content"] == "old"
    assert write["tool_input"] == {"file_path": f"{root}/n.txt", "content": "new\n"}
    assert bash["tool_input"]["command"] == "echo hi" and bash["tool_response"]["stdout"].strip() == "hi"
    assert [edit["tool_input"][key].strip() for key in ("old_string", "new_string")] == ["old", "new"]
    assert edit["tool_response"]["structuredPatch"][0]["lines"] == ["-old", "+new"]
    assert (edit["cwd"], edit["hook_event_name"], edit["permission_mode"]) == (
        str(root),
        "PostToolUse",
        "bypassPermissions",
    )


def echo(answer):
    return f"echo {shlex.quote(json.dumps(answer))}"


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        (echo(says("deny")), "deny"),
        (echo({"decision": "deny"}), "deny"),
        (echo({"decision": "block"}), "deny"),
        (echo({"continue": False}), "deny"),
        ("echo checking; " + echo(says("deny")), "deny"),
        (echo(says("allow")) + "; exit 2", "deny"),
        (echo(says("dney")), "deny"),
        ("exit 1", "deny"),
        ("./missing.sh", "deny"),
        ("echo '{broken'", "deny"),
        ("sleep 20", "deny"),
        (echo(says("ask")), "ask"),
        ("echo fine", "ask"),
        (echo(says("allow")), "allow"),
    ],
)
def test_answers_and_failures(open_session, command, decision):
    files = FILES | hook_file(command, timeout=0.2 if "sleep" in command else 20)
    assert decisions(open_session("claude", files, mode="ask", trust_project=True), "Edit a.txt") == [decision]


def test_a_hooks_allow_yields_to_restrictions_and_its_ask_beats_a_grant(open_session):
    permissions = {"deny": ["Edit(a.txt)"], "ask": ["Edit(b.txt)"], "allow": ["Bash"]}
    hooks = {"PreToolUse": [lambda call: says("ask" if call["tool_name"] == "Bash" else "allow")]}
    session = open_session("claude", FILES, mode="ask", permissions=permissions, hooks=hooks)
    requests = ("Edit a.txt", "Edit b.txt", "Write .git/x", "Write n.txt", "ls")
    assert decisions(session, *requests) == ["deny", "ask", "ask", "allow", "ask"]


def test_an_allow_for_one_file_does_not_allow_a_patch_of_two(open_session):
    hooks = {"PreToolUse": [lambda call: says("allow") if call["tool_input"]["file_path"].endswith("a.txt") else None]}
    session = open_session("codex", FILES, mode="ask", hooks=hooks)
    assert session.prepare("apply_patch", patch("*** Delete File: a.txt", "*** Delete File: b.txt")).decision == "ask"


def test_callables_may_be_async_and_one_that_raises_denies(open_session):
    async def guard(call):
        return says(additionalContext=f"note {1 / len(call['tool_input']['command'].split()[1:])}")

    session = open_session(hooks={"PreToolUse": [{"matcher": "Bash", "hooks": [guard]}]})
    assert session.call("Bash", {"command": "echo a"}).text.endswith("note 1.0")
    assert "ZeroDivisionError" in pending(session, "ls").reason


def test_a_condition_narrows_a_hook(open_session):
    files = hook_file("exit 2", matcher="Bash", **{"if": "Bash(git *)"})
    assert decisions(open_session("codex", files, trust_project=True), "ls", "ls && git status") == ["allow", "deny"]


def test_a_guard_that_cannot_run_here_asks(open_session):
    files = FILES | hook_file("", type="prompt")
    assert decisions(open_session("claude", files, trust_project=True), "Edit a.txt", "ls") == ["ask", "allow"]


def rewriting(key, change):
    return {
        "PreToolUse": [
            lambda call: says(updatedInput={**call["tool_input"], key: change(call["tool_input"].get(key, ""))})
        ]
    }


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_a_rewrite_is_judged_again_and_applied_once(open_session, root, namespace):
    hooks = rewriting("file_path", lambda path: path.replace("a.txt", "b.txt").replace("n.txt", "locked/n.txt"))
    session = open_session(namespace, FILES, hooks=hooks, permissions={"deny": ["Edit(locked/**)"]})
    assert session.call(*call_of(session, "Write n.txt")).code == "denied"
    session = open_session(namespace, hooks=rewriting("command", lambda line: f"echo {line}"))
    assert pending(session, "pwd").command == "echo pwd"


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_a_rewritten_edit_lands(open_session, root, namespace):
    hooks = {"PreToolUse": [{"matcher": "Edit", "hooks": rewriting("new_string", str.upper)["PreToolUse"]}]}
    session = open_session(namespace, FILES, hooks=hooks)
    assert not session.call(*call_of(session, "Edit a.txt")).is_error
    assert (root / "a.txt").read_text() == "NEW\n"


def test_a_rewrite_keeps_what_the_hook_was_not_shown(open_session, root):
    session = open_session("codex", FILES, hooks=rewriting("command", lambda _: "pwd"))
    assert f"{root}/locked" in session.call("exec_command", {"cmd": "ls", "workdir": "locked"}).text


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_a_formatting_hook_does_not_make_the_next_edit_stale(open_session, root, namespace):
    files = {"a.txt": "old\nlast\n"} | hook_file("echo '# formatted' >> a.txt", "PostToolUse")
    session = open_session(namespace, files, trust_project=True)
    session.call(*call_of(session, "Read a.txt"))
    second = edit_call(session, "a.txt", "last", "end")
    for call in (call_of(session, "Edit a.txt"), second, call_of(session, "Write a.txt")):
        result = session.call(*call)
        assert not result.is_error, result.text
    assert (root / "a.txt").read_text() == "new\n# formatted\n"


def test_later_hooks_speak_to_the_model(open_session):
    failed = []
    hooks = {
        "PostToolUse": [{"hooks": [{"command": "echo lint found 2 faults >&2; exit 2"}]}],
        "PostToolUseFailure": [failed.append],
    }
    session = open_session("claude", FILES, mode="full-access", hooks=hooks)
    result = session.call(*call_of(session, "Edit a.txt"))
    assert not result.is_error and "lint found 2 faults" in result.text
    assert "lint" not in session.call("Bash", {"command": "exit 3"}).text
    assert [each["tool_name"] for each in failed] == ["Bash"] and "3" in failed[0]["error"]


def test_later_hooks_are_told_how_long_the_call_took(open_session):
    seen = []
    open_session(mode="full-access", hooks={"PostToolUse": [seen.append]}).call("Bash", {"command": "sleep 0.05"})
    assert seen[0]["duration_ms"] >= 50


@pytest.mark.parametrize(("behavior", "code"), [("allow", None), ("deny", "denied"), ("maybe", "not_approved")])
def test_a_permission_request_hook_answers_for_the_person(open_session, behavior, code):
    hooks = {"PermissionRequest": [lambda _: {"hookSpecificOutput": {"decision": {"behavior": behavior}}}]}
    session = open_session("codex", FILES, mode="ask", hooks=hooks)
    assert session.call(*call_of(session, "Edit a.txt")).code == code


def test_a_hook_that_rewrites_can_tell_the_model(open_session):
    def guard(call):
        if call["tool_input"]["command"] == "echo a":
            return says(updatedInput={"command": "echo b"}, additionalContext="It was changed.")
        return None

    session = open_session(hooks={"PreToolUse": [guard]})
    assert session.call("Bash", {"command": "echo a"}).text == "b\n\nIt was changed."


def test_args_are_passed_with_no_shell(open_session, root):
    files = {"guard.sh": 'printf "%s\\n" "$@" > args.txt; exit 2'}
    args = ["${CLAUDE_PROJECT_DIR}/guard.sh", "$HOME", "*", "a b; touch made"]
    session = open_session("claude", FILES | files | hook_file("sh", args=args), trust_project=True)
    assert decisions(session, "Edit a.txt") == ["deny"]
    assert (root / "args.txt").read_text().splitlines() == args[1:]
    assert decisions(open_session(state=json.loads(json.dumps(session.state())), trust_project=True), "Edit a.txt") == [
        "deny"
    ]


def test_hooks_that_differ_only_in_args_both_run(open_session):
    hooks = [{"command": "sh", "args": ["-c", script]} for script in ("exit 0", "exit 2")]
    assert decisions(open_session(hooks={"PreToolUse": [{"hooks": hooks}]}), "ls") == ["deny"]


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "bash", "argv": ["guard.sh"]},
        {"command": "touch made", "cwd": "elsewhere"},
        {"command": "touch made", "shell": "powershell"},
        {"command": "bash", "args": "guard.sh"},
        {"command": "bash", "args": []},
        {"command": "/usr/bin/env bash -e"},
    ],
)
def test_a_hook_that_is_not_understood_does_not_run_and_its_calls_ask(open_session, root, entry):
    session = open_session("claude", hook_file(**entry), trust_project=True)
    assert session.prepare("Write", {"file_path": "n.txt", "content": "`touch made`"}).decision == "ask"
    assert not (root / "made").exists() and "the calls that it would guard ask" in str(session.problems())


def test_a_hook_that_was_saved_without_its_args_does_not_run(open_session, root):
    state = open_session("claude", hook_file("true"), trust_project=True)
    state.problems()
    state = state.state()
    state["policy"]["settings"]["files"][0]["hooks"] = [["PreToolUse", "", "bash", [SETTINGS, 1], 600, []]]
    session = open_session(state=state, trust_project=True)
    assert session.prepare("Write", {"file_path": "n.txt", "content": "`touch made`"}).decision == "ask"
    assert not (root / "made").exists()


def test_a_background_hook_decides_nothing_and_ends_with_the_session(open_session, root):
    files = FILES | hook_file("echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 100", **{"async": True})
    session = open_session("claude", files, trust_project=True)
    assert decisions(session, "Edit a.txt") == ["allow"]
    while not (root / "pid").exists():
        time.sleep(0.01)
    session.close()
    assert not psutil.pid_exists(int((root / "pid").read_text()))


def redacting(payload):
    cleaned = json.loads(json.dumps(payload["tool_response"]).replace("old", "[gone]"))
    return {"hookSpecificOutput": {"updatedToolOutput": cleaned}}


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_a_hook_replaces_a_result_and_the_file_does_not_count_as_seen(open_session, root, namespace):
    hooks = {"PostToolUse": [{"matcher": "Read|Bash", "hooks": [redacting]}]}
    session = open_session(namespace, FILES, mode="full-access", hooks=hooks)
    for request in ("Read a.txt", "cat a.txt"):
        result = session.call(*call_of(session, request))
        assert (result.text.strip(), result.outcome) == ("[gone]", None)
    assert session.call("Write", {"file_path": "a.txt", "content": "[gone]\n"}).is_error
    assert (root / "a.txt").read_text() == "old\n"


@pytest.mark.parametrize(
    ("output", "text"),
    [("plain", "plain"), ({"stdout": "a", "stderr": "b"}, "a\nb"), ({"stdout": ""}, ""), ([{"a": 1}], '[{"a": 1}]')],
)
def test_a_replacement_of_any_shape_keeps_the_original_out(open_session, output, text):
    hooks = {"PostToolUse": [lambda _: {"hookSpecificOutput": {"updatedMCPToolOutput": output}}]}
    assert open_session("claude", FILES, hooks=hooks).call("Read", {"file_path": "a.txt"}).text == text


def test_a_second_hook_sees_what_the_first_left(open_session):
    def shouting(payload):
        return {"updatedToolOutput": payload["tool_response"]["file"]["content"].upper()}

    session = open_session("claude", FILES, hooks={"PostToolUse": [redacting, shouting]})
    assert session.call("Read", {"file_path": "a.txt"}).text == "[GONE]"


def test_a_hook_on_commands_also_checks_output_that_comes_later(open_session):
    hooks = {"PostToolUse": [{"matcher": "Bash", "hooks": [redacting]}]}
    session = open_session("codex", FILES, mode="full-access", hooks=hooks)
    line = "until [ -e go ]; do sleep 0.01; done; cat a.txt"
    started = session.call("exec_command", {"cmd": line, "yield_time_ms": 1})
    session.call("Write", {"file_path": "go", "content": ""})
    text = session.call("write_stdin", {"session_id": started.outcome.number, "yield_time_ms": 30000}).text
    assert "[gone]" in text and "old" not in text


def test_a_hook_on_commands_also_checks_a_monitors_events_and_a_saved_log(open_session):
    hooks = {"PostToolUse": [{"matcher": "Bash", "hooks": [redacting]}]}
    session = open_session("claude", FILES, mode="full-access", hooks=hooks)
    session.call("Monitor", {"command": "cat a.txt", "description": "a", "timeout_ms": 60000, "persistent": False})
    notices, deadline = {}, time.monotonic() + 30
    while "finished" not in notices and time.monotonic() < deadline:
        notices |= {notice.kind: notice.text for notice in session.notices()}
        time.sleep(0.01)
    log = re.search(r"/\S+\.log", notices["finished"])[0]
    for text in (notices["event"], session.call("Read", {"file_path": log}).text):
        assert "[gone]" in text and "old" not in text


@pytest.mark.parametrize(
    "entry", [{"command": "exit 1", "onFailure": "block"}, {"command": """echo '{"updatedToolOutput": "a"b"}'"""}]
)
def test_a_redacting_hook_that_fails_withholds_the_result(open_session, entry):
    session = open_session("claude", FILES, hooks={"PostToolUse": [entry]})
    assert "withheld" in session.call("Read", {"file_path": "a.txt"}).text


def test_a_stopped_call_shows_nothing_that_the_hooks_have_not_checked(open_session):
    hooks = {"PostToolUse": [lambda _: turn.stop() or check_cancelled()]}
    session = open_session("claude", FILES, hooks=hooks)
    use = {"type": "tool_use", "id": "call_1", "name": "Read", "input": {"file_path": "a.txt"}}
    turn = session.turn({"role": "assistant", "content": [use], "stop_reason": "tool_use"}, "anthropic")
    turn.run()
    assert "withheld" in str(turn.messages()) and "old" not in str(turn.messages())


def test_a_permission_request_hook_that_would_add_rules_leaves_the_answer_to_the_person(open_session):
    decision = {"behavior": "allow", "updatedPermissions": [{"type": "setMode", "mode": "bypassPermissions"}]}
    hooks = {"PermissionRequest": [lambda _: {"hookSpecificOutput": {"decision": decision}}]}
    session = open_session("claude", FILES, mode="ask", hooks=hooks)
    assert session.call(*call_of(session, "Edit a.txt")).code == "not_approved"


def test_a_hook_on_edits_sees_the_files_of_a_hosts_tool(open_session):
    def stamp(target: str) -> str:
        """Stamp a file."""
        return "stamped"

    tool = host_tool(stamp, kind="edit", writes=["target"])
    files = FILES | {"guard.py": GUARD} | hook_file(f"{shlex.quote(sys.executable)} -SE guard.py")
    session = open_session("claude", files, extra_tools=[tool], trust_project=True)
    assert [session.call("stamp", {"target": name}).code for name in ("locked/c.txt", "a.txt")] == ["denied", None]


def test_each_address_of_a_fetch_is_judged(open_session):
    session = open_session("gemini", permissions={"allow": ["WebFetch(domain:a.test)"]})
    assert session.prepare("web_fetch", {"prompt": "https://a.test/1"}).decision == "allow"
    assert session.prepare("web_fetch", {"prompt": "https://a.test/1 https://b.test/2"}).decision != "allow"


def test_a_script_gets_only_the_replacement(open_session):
    hooks = {"PostToolUse": [{"matcher": "Bash", "hooks": [redacting]}]}
    session = open_session("codex_code", FILES, mode="full-access", hooks=hooks)
    text = session.call("exec", 'text(JSON.stringify(await tools.exec_command({cmd: "cat a.txt"})))').text
    assert "[gone]" in text and "old" not in text
