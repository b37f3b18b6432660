import asyncio
import gc
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import anyio
import pytest
from command_support import eventually, long_sleep, running
from providers.scripted_api import PROVIDERS, reply, texts

from toolkind import Answer, CallAsked, CallOutput, CallStarted, Media, RemoteBackend, Services, host_tool
from toolkind.turn.step import Step

FILES = {"app.py": "one\n"}
READ = "Read", {"file_path": "app.py"}
EDIT = "Edit", {"file_path": "app.py", "old_string": "one", "new_string": "uno"}
SAVED_TURN = Path(__file__).parents[2] / "fixtures" / "turn-1.json"


def write(name):
    return "Write", {"file_path": name, "content": "new\n"}


def bash(command):
    return "Bash", {"command": command}


def subagent(prompt):
    return "Agent", {"description": "Look", "prompt": prompt}


def ran(session, *calls, provider="anthropic"):
    turn = session.turn(reply(provider, *calls), provider)
    turn.run()
    return turn


def saved(turn):
    return json.loads(json.dumps(turn.state()))


def codes(turn):
    return [result.code for result in turn.results.values()]


def finish(turn, answer=True):
    while not turn.done:
        for question in turn.pending:
            turn.answer(question.call_id, answer)
        turn.run()
    return turn


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_question_pauses_the_turn_before_any_later_write(open_session, root, provider):
    options = {"permissions": {"ask": ["Edit(app.py)"]}}
    turn = ran(open_session(files=FILES, **options), write("first"), EDIT, write("later"), READ, provider=provider)
    (question,) = turn.pending
    assert "+uno" in question.preview and not turn.done and codes(turn) == [None]
    assert not (root / "later").exists()
    with pytest.raises(RuntimeError, match="not done"):
        turn.messages()

    (root / "first").unlink()
    later = open_session(**options).resume(saved(turn))
    assert [(each.call_id, each.diff) for each in later.pending] == [(question.call_id, question.diff)]
    first, *_, read = texts(provider, finish(later).messages())
    assert "created" in first and "uno" in read
    assert sorted(path.name for path in root.iterdir()) == ["app.py", "later"]
    assert "+new" in next(iter(later.results.values())).diff


def test_another_process_takes_up_a_turn_that_was_saved_with_its_answer(open_session, root):
    turn = ran(open_session(mode="ask"), bash("echo ran >> log"))
    turn.answer(turn.pending[0].call_id, True)
    program = "import json, sys, toolkind as t; t.Session('.', mode='ask').resume(json.load(sys.stdin)).run()"
    subprocess.run([sys.executable, "-c", program], input=json.dumps(turn.state()), text=True, cwd=root, check=True)
    assert (root / "log").read_text() == "ran\n"


@pytest.mark.parametrize("runs_first", [False, True])
def test_a_yes_after_a_restart_covers_only_what_was_shown_before_it(open_session, root, runs_first):
    state = saved(ran(open_session(files=FILES, mode="ask"), EDIT))
    (root / "app.py").write_text("zero\none\n")
    turn = open_session(mode="ask").resume(state)
    if runs_first:
        turn.run()
    assert codes(finish(turn)) == ["stale"]
    assert (root / "app.py").read_text() == "zero\none\n"


def test_a_refusal_reaches_the_model_and_the_turn_goes_on(open_session):
    turn = finish(ran(open_session(files=FILES, mode="ask"), EDIT, READ), Answer(False, "Keep it English."))
    refusal, read = texts("anthropic", turn.messages())
    assert "Keep it English." in refusal and "one" in read


def test_a_refusing_answer_is_false():
    assert [bool(Answer(False, "No.")), bool(Answer(True))] == [False, True]


def test_a_remembered_yes_covers_the_later_calls(open_session):
    session = open_session(files=FILES, mode="ask")
    turn = session.resume(saved(ran(session, EDIT, write("b"))))
    turn.answer(turn.pending[0].call_id, Answer(True, remember=True))
    turn.run()
    assert codes(turn) == [None, None] and session.prepare(*write("c")).decision == "allow"


def test_a_looser_mode_answers_a_waiting_question(open_session):
    session = open_session(files=FILES, mode="ask")
    turn = ran(session, EDIT)
    session.mode = "workspace"
    turn.run()
    assert codes(turn) == [None]


def test_a_call_that_a_looser_mode_has_let_begin_no_longer_asks(open_session):
    runs = []
    tool = host_tool(lambda: runs.append((turn.pending, saved(turn))) or "Sent.", name="send")
    session = open_session(mode="ask", extra_tools=[tool])
    turn = ran(session, ("send", {}))
    session.mode = "full-access"
    turn.run()
    open_session(mode="full-access", extra_tools=[tool]).resume(runs[0][1]).run()
    assert [questions for questions, _ in runs] == [[]]


def test_a_yes_that_comes_after_the_session_has_closed_runs_nothing(open_session, root):
    session = open_session(mode="ask", approve=lambda _: session.close() or True)
    with pytest.raises(RuntimeError, match="closed"):
        ran(session, write("late"))
    assert not (root / "late").exists()


def test_closing_the_session_starts_no_later_call(open_session, root):
    closing = threading.Thread(target=lambda: session.close())
    session = open_session(mode="full-access", on_event=lambda event: isinstance(event, CallOutput) and closing.start())
    with pytest.raises(RuntimeError, match="closed") as ending:
        ran(session, bash(f"echo up; exec {long_sleep()}"), write("late"))
    closing.join()
    assert len(ending.value.tool_results[0]["content"]) == 2 and not (root / "late").exists()


def test_a_wrong_answer_is_the_hosts_mistake(open_session):
    turn = ran(open_session(files=FILES, mode="ask"), EDIT)
    call_id = turn.pending[0].call_id
    with pytest.raises(ValueError, match=call_id):
        turn.answer("other", True)
    with pytest.raises(TypeError):
        turn.answer(call_id, "no")


@pytest.mark.parametrize("can_be_noted", [True, False])
def test_a_state_that_is_resumed_twice_runs_its_call_once(open_session, monkeypatch, can_be_noted):
    if not can_be_noted:
        monkeypatch.setenv("XDG_STATE_HOME", "/dev/null")
    runs = []
    session = open_session(extra_tools=[host_tool(lambda: runs.append(1), name="pay")])
    state = saved(ran(session, ("pay", {})))
    assert [codes(finish(session.resume(state))) for _ in range(2)] == [[None], ["failed"]]
    assert runs == [1]


def test_a_finished_call_is_freed_without_the_garbage_collector(open_session):
    """Its full collections stall the event loop of a host with many sessions."""
    session = open_session(files=FILES)
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is Step for each in gc.get_objects())
        session.respond(reply("anthropic", READ, EDIT), "anthropic")
        assert sum(type(each) is Step for each in gc.get_objects()) <= before
    finally:
        gc.enable()


def test_a_yes_to_a_second_copy_does_not_overturn_a_refusal(open_session):
    session = open_session(files=FILES, mode="ask")
    state = saved(ran(session, EDIT))
    assert [codes(finish(session.resume(state), answer)) for answer in (False, True)] == [["not_approved"], ["failed"]]


def test_a_later_session_hears_that_a_saved_call_has_run(open_session):
    state = saved(ran(open_session(files=FILES, mode="ask"), EDIT))
    assert [codes(finish(open_session(mode="ask").resume(state))) for _ in range(2)] == [[None], ["failed"]]


def test_sessions_that_resume_one_state_at_once_run_its_call_once(open_session, root):
    state, together = saved(ran(open_session(mode="ask"), bash("echo ran >> log"))), threading.Barrier(4, timeout=60)
    turns = [open_session(mode="ask", approve=lambda _: together.wait() >= 0).resume(state) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda turn: turn.run() or codes(turn), turns))
    assert (outcomes.count(["failed"]), (root / "log").read_text()) == (3, "ran\n")


def test_a_turn_that_is_saved_while_the_approver_waits_runs_its_call_once(open_session, root):
    def approve(_):
        finish(open_session(mode="ask").resume(saved(turn)))
        return True

    turn = open_session(mode="ask", approve=approve).turn(reply("anthropic", bash("echo ran >> log")), "anthropic")
    turn.run()
    assert (codes(turn), (root / "log").read_text()) == (["failed"], "ran\n")


def test_the_notes_of_calls_that_have_run_are_pruned(open_session, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr("toolkind.turn.claims._PRUNING_PREFIX", "")
    session, notes = open_session(mode="ask"), tmp_path / "state/toolkind/calls"
    for name in "abc":
        finish(session.resume(saved(ran(session, write(name)))))
        if name == "a":
            os.utime(next(notes.iterdir()), (0, 0))
    assert len(list(notes.iterdir())) == 2


def test_a_call_that_ends_while_the_turn_is_saved_is_not_run_again(open_session):
    runs, has_started, may_end = [], threading.Event(), threading.Event()

    def pay():
        runs.append(1)
        has_started.set()
        assert may_end.wait(60)

    def end_after_the_first_look(frame, event, _):
        if event == "return" and frame.f_code is Step.result.fget.__code__:
            may_end.set()
            run.result(60)

    options = {"mode": "full-access", "extra_tools": [host_tool(pay)]}
    turn = open_session(**options).turn(reply("anthropic", ("pay", {})), "anthropic")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(turn.run)
        assert has_started.wait(60)
        sys.setprofile(end_after_the_first_look)
        state = saved(turn)
        sys.setprofile(None)
    assert (codes(turn), codes(finish(open_session(**options).resume(state))), runs) == ([None], ["failed"], [1])


def test_a_call_that_was_under_way_when_the_turn_was_saved_is_not_run_again(open_session, root):
    def save_and_stop(event):
        if isinstance(event, CallStarted):
            states.append(saved(turn))
            turn.stop()

    states = []
    turn = open_session(on_event=save_and_stop).turn(reply("anthropic", write("a"), write("b")), "anthropic")
    turn.run()
    later = finish(open_session().resume(states[0]))
    assert "may have had effects" in texts("anthropic", later.messages())[0]
    assert [path.name for path in root.iterdir()] == ["b"]


def test_a_listener_may_answer_at_once(open_session):
    def answer(event):
        if isinstance(event, CallAsked):
            turn.answer(event.call_id, True)

    turn = open_session(files=FILES, mode="ask", on_event=answer).turn(reply("anthropic", EDIT), "anthropic")
    turn.run()
    assert codes(turn) == [None]


def test_a_turn_of_format_1_opens_whole(open_session, root):
    state = json.loads(SAVED_TURN.read_text().replace("TOKEN", open_session(files=FILES).prepare(*EDIT).token))
    turn = open_session(mode="ask").resume(state)
    assert [question.call_id for question in turn.pending] == ["toolu_2"]
    assert turn.results["toolu_1"].media == [Media("image/png", b"png")]
    assert codes(finish(turn)) == [None, None, "bad_arguments"]
    assert (root / "app.py").read_text() == "uno\n"


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"version": 2, "calls": []}, "version 2"),
        ({"version": 1, "calls": [3]}, "damaged"),
        ({"version": 1}, "not the"),
    ],
)
def test_a_bad_state_is_refused(open_session, state, message):
    with pytest.raises(ValueError, match=message):
        open_session().resume(state)


def test_the_meaning_of_bash_is_saved(open_session):
    session = open_session("opencode", mode="full-access")
    session.tools("anthropic", builtin=True)
    restart = reply("anthropic", ("bash", {"restart": True}))
    resumed = finish(open_session("opencode").resume(saved(session.turn(restart, "anthropic"))))
    restored = open_session("opencode", state=session.state()).respond(restart, "anthropic")
    assert texts("anthropic", resumed.messages()) == texts("anthropic", restored) == ["The shell has been restarted."]


def test_the_turn_says_whether_the_model_has_finished(open_session):
    session = open_session()
    finished, paused = reply("anthropic"), reply("anthropic") | {"stop_reason": "pause_turn"}
    turns = [session.turn(each, "anthropic") for each in (finished, paused, reply("anthropic", READ))]
    assert [(turn.done, turn.model_finished) for turn in turns] == [(True, True), (True, False), (False, False)]
    assert (turns[1].stop_reason, turns[1].messages()) == ("pause_turn", [])


def test_a_turn_takes_geminis_chunks(open_session):
    chunks = [reply("gemini", write("a")), reply("gemini", write("b")), reply("gemini")]
    for chunk in chunks[:-1]:
        del chunk["candidates"][0]["finishReason"]
    turn = finish(open_session().turn(chunks, "gemini"))
    assert codes(turn) == [None, None] and len(turn.joined_reply[0]["parts"]) == 3


@pytest.fixture(params=["local", "remote"])
def sleeper(open_session, request):
    """A session, a reply whose second call prints and then sleeps, its command, and an event for the printing."""
    printed, sleep = threading.Event(), long_sleep()
    options = {"mode": "full-access", "on_event": lambda event: isinstance(event, CallOutput) and printed.set()}
    message = reply("anthropic", write("a"), bash(f"echo so far; {sleep}"), write("b"))
    with RemoteBackend(["env"]) if request.param == "remote" else nullcontext() as backend:
        session = open_session(backend=backend, **options)
        yield session, message, sleep, printed
        session.close()


def check_stopped(messages, sleep, root):
    done, stopped, left = texts("anthropic", messages)
    assert "created" in done and stopped.endswith("\nso far\n") and "before it ran" in left
    assert not running(sleep) and not (root / "b").exists()


def test_stop_ends_the_command_and_answers_every_call(sleeper, root):
    session, message, sleep, printed = sleeper
    turn = session.turn(message, "anthropic")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(turn.run)
        assert printed.wait(60)
        turn.stop()
        check_stopped(turn.messages(), sleep, root)
        run.result()
    assert codes(turn) == [None, "cancelled", "cancelled"]


def test_a_listener_may_stop_the_turn(open_session, root):
    session = open_session(mode="full-access", on_event=lambda event: isinstance(event, CallOutput) and turn.stop())
    sleep = long_sleep()
    turn = session.turn(reply("anthropic", write("a"), bash(f"echo so far; {sleep}"), write("b")), "anthropic")
    turn.run()
    check_stopped(turn.messages(), sleep, root)


@pytest.mark.parametrize("library", ["asyncio", "anyio"])
def test_a_cancelled_arespond_gives_tool_results(sleeper, root, library):
    session, message, sleep, printed = sleeper

    async def cancel_when_printed(cancel):
        assert await asyncio.to_thread(printed.wait, 60)
        cancel()

    async def main():
        with anyio.CancelScope() as scope:
            cancel = scope.cancel if library == "anyio" else asyncio.current_task().cancel
            canceller = asyncio.create_task(cancel_when_printed(cancel))
            with pytest.raises(asyncio.CancelledError) as raised:
                await session.arespond(message, "anthropic")
        check_stopped(raised.value.tool_results, sleep, root)
        assert canceller.done()

    asyncio.run(main())


def test_stop_on_the_event_loop_leaves_an_async_listener_every_event(open_session):
    async def main():
        events = asyncio.Queue()
        session = open_session(mode="full-access", on_event=events.put)
        turn = session.turn(reply("anthropic", bash(f"echo so far; {long_sleep()}"), READ), "anthropic")
        run = asyncio.create_task(turn.arun())
        heard = [await events.get(), await events.get()]
        turn.stop()
        assert codes(turn) == ["cancelled"] * 2
        await run
        return heard + [events.get_nowait() for _ in range(events.qsize())]

    names = [type(event).__name__ for event in asyncio.run(main())]
    assert names == ["CallStarted", "CallOutput", "CallFinished", "CallStarted", "CallFinished"]


def test_stopping_a_paused_turn_ends_its_question(open_session, root):
    turn = ran(open_session(files=FILES, mode="ask"), EDIT, READ)
    turn.stop()
    turn.run()
    assert (codes(turn), turn.pending, (root / "app.py").read_text()) == (["cancelled"] * 2, [], "one\n")


def test_stop_cancels_an_async_handler_of_a_plain_run(open_session):
    started = threading.Event()

    async def wait(_):
        started.set()
        await asyncio.Event().wait()

    turn = open_session(services=Services(subagent=wait)).turn(reply("anthropic", subagent("a")), "anthropic")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(turn.run)
        assert started.wait(60)
        turn.stop()
        run.result(60)
    assert codes(turn) == ["cancelled"]


def test_stop_reaches_the_commands_of_a_subagent(open_session):
    sleep, child = long_sleep(), open_session(mode="full-access")
    services = Services(subagent=lambda _: child.respond(reply("anthropic", bash(sleep)), "anthropic") and "Done.")
    turn = open_session(services=services).turn(reply("anthropic", subagent("a")), "anthropic")
    with ThreadPoolExecutor() as pool:
        pool.submit(turn.run)
        assert eventually(lambda: running(sleep), 60)
        turn.stop()
    assert codes(turn) == ["cancelled"] and not running(sleep)


def meeting_subagents(count):
    together = threading.Barrier(count, timeout=60)
    return Services(subagent=lambda assignment: f"{together.wait() >= 0} {assignment.prompt}")


@pytest.mark.parametrize("options", [{}, {"permissions": {"ask": ["Agent"]}, "approve": lambda _: True}])
def test_subagents_run_side_by_side(open_session, options):
    turn = ran(open_session(services=meeting_subagents(4), **options), *map(subagent, "abcd"))
    assert [text[:6] for text in texts("anthropic", turn.messages())] == ["True a", "True b", "True c", "True d"]


def test_subagents_ask_together_and_none_starts_before_an_open_question(open_session):
    turn = ran(open_session(services=meeting_subagents(3), permissions={"ask": ["Agent"]}), *map(subagent, "abc"))
    first, *others = turn.pending
    for question in others:
        turn.answer(question.call_id, True)
    turn.run()
    assert (len(others), turn.results) == (2, {})
    turn.answer(first.call_id, True)
    turn.run()
    assert codes(turn) == [None] * 3


def test_waiting_calls_do_not_starve_the_others(open_session):
    together = threading.Barrier(40, timeout=60)
    session = open_session(extra_tools=[host_tool(lambda: together.wait(), name="meet", kind="read")])

    async def main():
        return await asyncio.gather(*(session.acall("meet", {}) for _ in range(40)))

    assert sorted(int(result.text) for result in asyncio.run(main())) == list(range(40))
