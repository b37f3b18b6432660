import asyncio

import pytest
from command_support import bash, long_sleep, running
from providers.scripted_api import answers, reply

from toolkind import CallFinished, CallOutput, ToolKind, host_tool

EDIT = "Edit", {"file_path": "app.py", "old_string": "one", "new_string": "uno"}


@pytest.fixture
def events():
    return []


def names(events):
    return [type(event).__name__.removeprefix("Call") for event in events]


def test_every_call_of_a_reply_starts_and_finishes_under_the_providers_id(open_session, events):
    session = open_session(files={"app.py": "one\n"}, on_event=events.append, permissions={"deny": ["Bash"]})
    calls = EDIT, ("Bash", {"command": "ls"}), ("Nope", {}), ("Read", '{"file'), EDIT
    message = reply("anthropic", *calls, cut_off=True)
    session.respond(message, "anthropic")
    assert names(events) == ["Started", "Finished"] * 5
    assert [event.call_id for event in events] == [block["id"] for block in message["content"][1:] for _ in "sf"]
    assert (events[0].tool, events[0].kind, events[0].arguments) == ("Edit", ToolKind.EDIT, EDIT[1])
    codes = [event.result.code for event in events[1::2]]
    assert codes == [None, "denied", "unknown_tool", "bad_arguments", "bad_arguments"]
    assert "+uno" in events[1].result.diff


def test_a_call_that_waits_for_a_person_starts_once(open_session, events):
    session = open_session(files={"app.py": "one\n"}, mode="ask", on_event=events.append)
    turn = session.turn(reply("anthropic", EDIT), "anthropic")
    turn.run()
    assert names(events) == ["Started", "Asked"] and "+uno" in events[1].pending.preview
    turn.answer(events[1].call_id, True)
    turn.run()
    assert names(events) == ["Started", "Asked", "Finished"]


def test_a_preview_is_no_call_until_it_runs(open_session, events):
    pending = open_session(files={"app.py": "one\n"}, on_event=events.append).prepare(*EDIT, call_id="mine")
    assert events == []
    pending.run()
    assert [event.call_id for event in events] == ["mine", "mine"]


def test_a_commands_output_comes_between_its_start_and_its_end(open_session, events):
    result = bash(open_session(mode="full-access", on_event=events.append), "echo é; exit 3")
    assert names(events) == ["Started", "Output", "Finished"]
    assert (events[1].text, events[2].result, result.exit_code) == ("é\n", result, 3)


def test_a_tasks_output_goes_to_the_call_that_waits_for_it(open_session, events):
    session = open_session("codex", mode="full-access", on_event=events.append)
    started = session.call("exec_command", {"cmd": "read word; echo got $word", "tty": True, "yield_time_ms": 250})
    typed = {"session_id": started.outcome.number, "chars": "it\n", "yield_time_ms": 30_000}
    assert (started.exit_code, session.call("write_stdin", typed, call_id="typing").exit_code) == (None, 0)
    assert "got it" in "".join(e.text for e in events if isinstance(e, CallOutput) and e.call_id == "typing")


def test_a_listener_that_raises_spoils_neither_the_call_nor_another_listener(open_session, events, caplog):
    result = bash(open_session(mode="full-access", on_event=[lambda _: 1 / 0, events.append]), "echo hi")
    assert (result.text, len(events), len(caplog.records)) == ("hi", 3, 3)


def test_an_async_listener_runs_on_the_callers_loop(open_session):
    async def main():
        queue = asyncio.Queue()
        async with open_session(mode="full-access", on_event=queue.put) as session:
            await session.acall("Bash", {"command": "echo hi"})
        return [queue.get_nowait() for _ in range(queue.qsize())]

    assert names(asyncio.run(main())) == ["Started", "Output", "Finished"]


def test_a_call_that_raises_has_finished_too(open_session, events):
    session = open_session(extra_tools=[host_tool(lambda: 1 / 0, name="bug", kind="read")], on_event=events.append)
    with pytest.raises(ZeroDivisionError):
        session.call("bug", {})
    assert isinstance(events[-1], CallFinished) and events[-1].result.is_error


def test_hooks_get_the_call_id(open_session):
    payloads = []
    session = open_session(files={"app.py": "one\n"}, hooks={"PreToolUse": [payloads.append]})
    session.call(*EDIT, call_id="toolu_7")
    assert payloads[0]["tool_use_id"] == "toolu_7"


def test_the_host_lists_and_stops_background_commands(open_session):
    session, sleep = open_session(mode="full-access"), long_sleep()
    bash(session, sleep, run_in_background=True)
    (task,) = session.tasks
    assert task.command == sleep and session.stop_task(task.id)
    assert not running(sleep) and session.tasks == [] and not session.stop_task("unknown")
    assert [notice.task_id for notice in session.notices()] == [task.id]


def test_forgetting_gives_rules_again_and_asks_for_a_new_read(open_session):
    session = open_session(files={"src/AGENTS.md": "Use tabs.", "src/a.py": "one\n"})
    read, write = ("Read", {"file_path": "src/a.py"}), ("Write", {"file_path": "src/a.py", "content": "two\n"})
    session.call(*read)
    session.forget()
    refused, again, written = answers(session, "anthropic", write, read, write)
    assert refused.startswith("Error") and "Use tabs." in again and not written.startswith("Error")


def test_the_mode_can_be_set(open_session):
    session = open_session(files={"app.py": "one\n"})
    session.mode = "read-only"
    assert session.call(*EDIT).code == "denied"
    with pytest.raises(ValueError, match="Unknown mode"):
        session.mode = "yolo"


def test_spans_tell_of_each_call_and_quote_no_file(open_session):
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    from toolkind.integrations.otel import spans

    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    session = open_session(files={"app.py": "one secret\n"}, on_event=spans(provider))
    with provider.get_tracer("host").start_as_current_span("agent"):
        asyncio.run(session.arespond(reply("anthropic", EDIT, EDIT), "anthropic"))
    edited, missed, parent = exporter.get_finished_spans()
    assert (edited.name, edited.parent.span_id) == ("execute_tool Edit", parent.context.span_id)
    assert parent.start_time <= edited.start_time < edited.end_time and edited.attributes["gen_ai.tool.call.id"]
    assert (missed.status.is_ok, missed.attributes["error.type"]) == (False, "no_match")
    assert "secret" not in edited.to_json() + missed.to_json()
