"""A script's calls have the permissions, hooks, approval, events, rule files and undo of any other."""

import json
import re
import threading
from typing import Literal

import pytest
from support import patch

from toolkind import BackendLost, CallAsked, CallStarted, Override, Services, Session, host_tool

ADD = "await tools.apply_patch(%s);"
ADD_A = ADD % json.dumps(patch("*** Add File: a.txt", "+a"))
COUNT = 'await tools.exec_command({cmd: "echo once >>count"});'


def output(result):
    return result.text.partition("Output:\n")[2].strip()


def offered(session):
    return {tool["name"]: tool["description"] for tool in session.tools()}


def test_hooks_and_events_see_each_call_and_undo_takes_it_back(open_session, root):
    hooked, events = [], []
    hooks = {event: [lambda call: hooked.append(call["tool_name"])] for event in ("PreToolUse", "PostToolUse")}
    session = open_session("codex_code", hooks=hooks, on_event=events.append)
    session.call("exec", ADD_A + 'await tools.read_file({file_path: "a.txt"})', call_id="outer")
    assert hooked == ["Write", "Write", "Read", "Read"]
    started = [(event.tool, event.parent_id) for event in events if isinstance(event, CallStarted)]
    assert started == [("exec", None), ("apply_patch", "outer"), ("read_file", "outer")]
    assert not session.undo().is_error and not (root / "a.txt").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "read-only"},
        {"mode": "ask"},
        {"mode": "ask", "approve": lambda _: False},
        {"permissions": {"deny": ["Edit(a.txt)", "Bash"]}},
    ],
)
def test_a_refusal_rejects_that_call_alone(open_session, root, options):
    result = open_session("codex_code", **options).call("exec", f"try {{ {ADD_A} }} catch (e) {{ text(e.message) }}")
    assert not result.is_error and output(result).startswith("apply_patch failed: ")
    assert not (root / "a.txt").exists()


def test_an_allowlist_limits_what_scripts_can_call(open_session):
    session = open_session("codex_code", tools=["Read"])
    assert list(offered(session)) == ["exec", "wait"]
    assert output(session.call("exec", "text(Object.keys(tools))")) == '["read_file","view_image"]'
    assert "apply_patch" not in offered(session)["exec"]
    assert not offered(open_session("codex_code", tools=[]))
    assert open_session("claude").call("exec", "text(1)").code == "unknown_tool"


def test_without_the_engine_or_exec_the_plain_tools_are_offered(open_session, root, monkeypatch):
    assert offered(open_session("codex_code", disallowed_tools=["exec"])) == offered(open_session("codex"))
    monkeypatch.setattr("toolkind.codemode.scripts.find_spec", lambda _: None)
    session = open_session("codex_code")
    assert offered(session) == offered(open_session("codex")) and "`code` extra" in str(session.problems())
    assert open_session(None, model="gpt-6-sol").namespace == "codex"


def test_the_model_gets_no_answer_while_a_person_is_asked(open_session, root):
    asked, answered = threading.Event(), threading.Event()

    def approve(pending):
        asked.set()
        return answered.wait(60)

    session = open_session("codex_code", mode="ask", approve=approve)
    session.call("exec", "yield_control();" + ADD_A + "yield_control();")
    assert asked.wait(60)
    threading.Timer(0.2, answered.set).start()
    session.call("wait", {"cell_id": "1", "yield_time_ms": 0})
    assert answered.is_set()


def test_rule_files_go_to_the_model_and_not_into_the_value(open_session):
    session = open_session("codex_code", {"pkg/AGENTS.md": "Use tabs.", "pkg/a.txt": "one\n"})
    result = session.call("exec", 'text((await tools.read_file({file_path: "pkg/a.txt"})).length)')
    assert output(result).startswith("7\n") and "Use tabs." in result.text


@pytest.mark.parametrize(("printed", "may_overwrite"), [("r", True), ("r.output", True), ("r.output.length", False)])
def test_a_read_counts_as_seen_only_if_it_was_printed(open_session, printed, may_overwrite):
    session = open_session("codex_code", {"a.txt": 'one\n"two"\n'}, mode="full-access")
    session.call("exec", f'const r = await tools.exec_command({{cmd: "cat a.txt"}}); text({printed})')
    assert session.call("exec", ADD_A).is_error is not may_overwrite


def test_a_hosts_tools_are_declared_and_give_their_values(open_session):
    def stock(name: str, unit: Literal["kg", "t"] = "kg", sizes: dict[str, int] | None = None):
        """Look up the stock."""
        return {"name": name, "left": 3}

    tools = [host_tool(stock, kind="read"), host_tool(lambda: "hi", name="mcp__demo__get-sum", read_only=True)]
    overrides = {"read_file": Override("cat")}
    session = open_session("codex_code", extra_tools=tools, overrides=overrides, services=Services(subagent=str))
    declared = 'stock(args: { name: string; sizes?: { [key: string]: number; }; unit?: "kg" | "t"; }): Promise<unknown>'
    assert declared in offered(session)["exec"] and "### `cat`" in offered(session)["exec"]
    source = "text((await tools.stock({name: 'tea'})).left); text(await tools.mcp__demo__get_sum())"
    assert output(session.call("exec", source)) == '3\n{"content":[{"type":"text","text":"hi"}],"isError":false}'


def test_what_is_meant_for_the_harness_is_raised_through_a_script(open_session, root):
    def lost():
        raise BackendLost("gone")

    session = open_session("codex_code", extra_tools=[host_tool(lost, read_only=True)])
    with pytest.raises(BackendLost):
        session.call("exec", "try { await tools.lost() } catch {}" + ADD_A)
    assert not (root / "a.txt").exists()


@pytest.mark.parametrize("answer", [True, False])
def test_a_turn_that_must_wait_ends_the_script_and_never_runs_it_again(open_session, root, answer):
    events = []
    options = {"mode": "ask", "permissions": {"allow": ["Bash"]}, "on_event": events.append}
    source = COUNT + 'text("counted");' + ADD_A + COUNT
    reply = {"output": [{"type": "custom_tool_call", "call_id": "c1", "name": "exec", "input": source}]}
    turn = open_session("codex_code", **options).turn(reply, "openai_responses")
    turn.run()
    (pending,) = turn.pending
    assert (pending.call_id, pending.tool) == ("c1", "apply_patch") and "+a" in pending.diff
    assert [event.call_id for event in events if isinstance(event, CallAsked)] == ["c1"]

    with Session(root, "codex_code", **options) as elsewhere:
        resumed = elsewhere.resume(json.loads(json.dumps(turn.state())))
        resumed.answer("c1", answer)
        resumed.run()
    (message,) = resumed.messages()
    assert message["type"] == "custom_tool_call_output" and "counted" in message["output"]
    assert ("Success" if answer else "refused") in message["output"]
    assert (root / "a.txt").exists() is answer and (root / "count").read_text() == "once\n"


def test_a_script_gets_no_secret_that_it_could_disguise(open_session):
    session = open_session("codex_code", {".env": "API_KEY=abcdefghijklmnop\n"}, approve=lambda _: True)
    source = 'text([...(await tools.exec_command({cmd: "cat .env"})).output].reverse().join(""))'
    assert "YEK_IPA" in (text := session.call("exec", source).text) and "ponmlkjihg" not in text


def test_the_stack_of_a_failed_call_has_only_the_scripts_line(open_session):
    result = open_session("codex_code").call("exec", '\n\nawait tools.read_file({file_path: "none"})')
    assert re.findall(r"<input>:(\d+)", result.text) == ["3"]


def test_a_scripts_result_has_the_changes_of_its_calls_even_if_it_fails(open_session):
    events = []
    session = open_session("codex_code", mode="full-access", on_event=events.append)
    result = session.call("exec", ADD_A + 'await tools.exec_command({cmd: "echo b >>a.txt"}); throw 1')
    assert [(change.name, change.before, change.after) for change in result.changes] == [("a.txt", None, b"a\nb\n")]
    assert "+a\n+b" in result.diff
    assert (events[-1].tool, events[-1].result.changes) == ("exec", [])
    assert session.call("exec", "text(1)").changes == []
