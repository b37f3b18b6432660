import io
import json
import threading

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from integrations.framework_hosts import AgentsHost, AsyncLangChainHost, LangChainHost, PydanticHost
from langchain_core.callbacks import BaseCallbackHandler
from langgraph.types import Command
from openai.types.responses import ResponseCustomToolCall
from PIL import Image
from support import edit_call, patch

from toolkind import Services, host_tool
from toolkind.integrations import langchain

FILES = {"app.py": "one\ntwo\n"}


@pytest.fixture(params=[AgentsHost, PydanticHost, LangChainHost, AsyncLangChainHost])
def host_of(request):
    return request.param


def paused_at_an_edit(host_of, open_session, **options):
    host = host_of(open_session("claude", FILES, mode="ask", **options))
    host.run([edit_call(host.session, "app.py", "one", "uno")])
    return host


def with_hook(event, answer):
    """Files whose one hook notes each run in `hook.log` and gives this answer."""
    command = f"echo ran >> hook.log; echo '{json.dumps({'hookSpecificOutput': {'hookEventName': event, **answer}})}'"
    settings = {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}
    return FILES | {".claude/settings.json": json.dumps(settings)}


def test_edit_approve_switch_edit_and_undo(host_of, open_session, root):
    session = open_session(None, FILES, model="gpt-5.5", mode="ask")
    host = host_of(session)
    host.run([("apply_patch", {"input": patch("*** Update File: app.py", "@@", "-one", "+uno")})])
    assert "-one\n+uno\n" in host.questions[0]["preview"]
    assert (root / "app.py").read_text() == "one\ntwo\n"
    host.answer()
    assert (root / "app.py").read_text() == "uno\ntwo\n"

    session.switch(model="claude-sonnet-5")
    host.run([("Edit", {"file_path": "app.py", "old_string": "two", "new_string": "dos"})])
    host.answer()
    assert (root / "app.py").read_text() == "uno\ndos\n"
    assert not host.questions

    session.undo()
    assert (root / "app.py").read_text() == "uno\ntwo\n"


def test_missed_edits_and_bad_arguments_do_not_end_the_run(host_of, open_session, root):
    session = open_session("claude", FILES)
    miss = [edit_call(session, "app.py", "absent", "x")]
    host = host_of(session)
    host.run(miss, miss, miss, [("Edit", {})], [edit_call(session, "app.py", "one", "uno")])
    assert [text.startswith("Error") for text in host.results] == [True, True, True, True, False]
    assert (root / "app.py").read_text() == "uno\ntwo\n"


def test_a_refusal_reaches_the_model(host_of, open_session, root):
    host = paused_at_an_edit(host_of, open_session)
    host.answer(refusal="Keep it in English.")
    assert "Keep it in English." in host.results[0]
    assert (root / "app.py").read_text() == "one\ntwo\n"


def test_an_approval_holds_in_another_process(host_of, open_session, root):
    host = paused_at_an_edit(host_of, open_session).moved_to(open_session(mode="ask"))
    host.answer()
    assert (root / "app.py").read_text() == "uno\ntwo\n"


@pytest.mark.parametrize("moved", [False, True])
def test_an_approval_does_not_cover_a_file_that_changed(host_of, open_session, root, moved):
    host = paused_at_an_edit(host_of, open_session)
    (root / "app.py").write_text("zero\none\n")
    host = host.moved_to(open_session(mode="ask")) if moved else host
    host.answer()
    assert "changed meanwhile" in host.results[0]
    assert (root / "app.py").read_text() == "zero\none\n"


def test_several_questions_of_one_reply_each_get_their_answer(host_of, open_session, root):
    session = open_session("claude", FILES | {"b.py": "b\n"}, mode="ask")
    host = host_of(session)
    host.run([edit_call(session, "app.py", "one", "uno"), edit_call(session, "b.py", "b", "c")])
    assert len(host.questions) == 2
    host.answer()
    assert [(root / name).read_text() for name in ("app.py", "b.py")] == ["uno\ntwo\n", "c\n"]


@pytest.mark.parametrize("allow", [True, False])
def test_the_sessions_own_approver_answers_once_without_a_pause(host_of, open_session, root, allow):
    asked = []
    host = paused_at_an_edit(host_of, open_session, approve=lambda pending: asked.append(pending) or allow)
    assert (host.questions, len(asked)) == ([], 1)
    assert (root / "app.py").read_text().startswith("uno") is allow


@pytest.mark.parametrize("behavior", ["allow", "deny"])
def test_a_permission_hook_answers_without_a_pause(host_of, open_session, root, behavior):
    files = with_hook("PermissionRequest", {"decision": {"behavior": behavior}})
    host = host_of(open_session("claude", files, mode="ask", trust_project=True))
    host.run([edit_call(host.session, "app.py", "one", "uno")])
    assert (host.questions, (root / "hook.log").read_text()) == ([], "ran\n")
    assert (root / "app.py").read_text().startswith("uno") is (behavior == "allow")


@pytest.mark.parametrize("host_of", [PydanticHost, LangChainHost])
def test_an_allowed_call_passes_the_hooks_once(host_of, open_session, root):
    host = host_of(open_session("claude", with_hook("PreToolUse", {}), trust_project=True))
    host.run([edit_call(host.session, "app.py", "one", "uno")])
    assert (root / "hook.log").read_text() == "ran\n"


def test_changes_of_one_reply_keep_their_order(host_of, open_session, root):
    session = open_session("claude", {"n.txt": "v0\n"})
    host_of(session).run([edit_call(session, "n.txt", f"v{step}", f"v{step + 1}") for step in range(9)])
    assert (root / "n.txt").read_text() == "v9\n"


def stepper(steps):
    """A tool that changes things. It gives other calls the chance to start meanwhile, and notes if one does."""
    entered = threading.Condition()

    def step(number: int):
        with entered:
            entered.notify_all()
            steps.append("overlapped" if entered.wait(0.01) else number)

    return host_tool(step, kind="edit")


def test_reads_overlap_each_other_but_no_change(host_of, open_session):
    steps, together = [], threading.Barrier(2, timeout=60)

    def look():
        together.wait()
        return repr(steps)

    host = host_of(open_session(extra_tools=[stepper(steps), host_tool(look, kind="search")]))
    host.run([("step", {"number": 0}), ("look", {}), ("look", {}), ("step", {"number": 4})])
    assert host.results == ["Done.", "[0]", "[0]", "Done."]


@pytest.mark.parametrize("moved", [False, True])
def test_approved_calls_keep_their_order(host_of, open_session, moved):
    steps = []
    options = {"extra_tools": [stepper(steps)], "mode": "ask"}
    host = host_of(open_session(**options))
    host.run([("step", {"number": number}) for number in range(4)])
    (host.moved_to(open_session(**options)) if moved else host).answer()
    assert steps == [0, 1, 2, 3]


def test_the_sessions_approver_gets_two_edits_of_one_file_through(host_of, open_session, root):
    session = open_session("claude", FILES, mode="ask", approve=lambda _: True)
    host_of(session).run([edit_call(session, "app.py", "one", "uno"), edit_call(session, "app.py", "two", "dos")])
    assert (root / "app.py").read_text() == "uno\ndos\n"


def test_langchain_does_not_wait_long_for_a_call_that_another_process_ran(open_session, root):
    session = open_session("claude", FILES, mode="ask")
    host = LangChainHost(session)
    host.run([("Read", {"file_path": "app.py"}), edit_call(session, "app.py", "one", "uno")])
    host.moved_to(open_session(mode="ask")).answer()
    assert (root / "app.py").read_text() == "uno\ntwo\n"


def test_agents_tools_can_serve_a_run_inside_one_of_their_calls(open_session, root):
    async def delegate():
        model = ScriptedModel([[function_call(*edit, call_id="inner")], [assistant_message("done")]])
        return (await agents.Runner.run(host.agent.clone(model=model), "go")).final_output

    host = AgentsHost(open_session("claude", FILES, extra_tools=[host_tool(delegate, kind="task")]))
    edit = edit_call(host.session, "app.py", "one", "uno")
    host.run([("delegate", {})])
    assert (root / "app.py").read_text() == "uno\ntwo\n"


def test_a_secret_is_masked_and_survives_an_approved_edit(host_of, open_session, root):
    value, line = "dummy-9Zq4f9a1c7e2bXy", "API_KEY=[masked:API_KEY]"
    host = host_of(open_session("claude", {".env": f"API_KEY={value}\n"}, mode="ask"))
    reads = [("Read", {"file_path": ".env"}), ("Bash", {"command": "cat .env"})]
    host.run(reads, [edit_call(host.session, ".env", line, f"{line}\nPORT=2")])
    host.answer()
    assert all(line in text for text in host.results[:2]) and value not in repr(host.results)
    assert (root / ".env").read_text() == f"API_KEY={value}\nPORT=2\n"


def test_an_image_reaches_the_model(host_of, open_session):
    picture = io.BytesIO()
    Image.new("RGB", (4, 4), "red").save(picture, "PNG")
    host = host_of(open_session("claude", {"dot.png": picture.getvalue()}))
    host.run([("Read", {"file_path": "dot.png"})])
    assert "image/png" in repr(host.results[0][-1])


def test_agents_freeform_patch(open_session, root):
    host = AgentsHost(open_session("codex", FILES, mode="ask"), freeform=True)
    text = patch("*** Update File: app.py", "@@", "-one", "+uno")
    host.play([[ResponseCustomToolCall(type="custom_tool_call", call_id="c", name="apply_patch", input=text)]])
    assert "+uno" in host.questions[0]["preview"]
    host.answer()
    assert (root / "app.py").read_text() == "uno\ntwo\n"


def test_agents_yes_without_the_question_runs_nothing(open_session, root):
    host = paused_at_an_edit(AgentsHost, open_session)
    host.asked.clear()
    host.answer()
    assert "was not run" in host.results[0]
    assert (root / "app.py").read_text() == "one\ntwo\n"


def test_agents_always_approve_covers_later_calls(open_session, root):
    host = AgentsHost(open_session("claude", FILES, mode="ask"))
    host.run([edit_call(host.session, "app.py", "one", "uno")], [edit_call(host.session, "app.py", "two", "dos")])
    host.answer(always_approve=True)
    assert (root / "app.py").read_text() == "uno\ndos\n"


def test_agents_broken_json_pauses_with_no_question_and_then_fails_plainly(open_session):
    host = AgentsHost(open_session())
    host.play([[function_call("Edit", '{"file_path": ', call_id="c")]])
    assert host.questions == [None]
    host.answer()
    assert host.results[0].startswith("Error")


def test_pydantic_broken_json_spends_no_retries(open_session):
    host = PydanticHost(open_session())
    host.run(*[[("Edit", '{"file_path": ')]] * 3)
    assert [text[:5] for text in host.results] == ["Error"] * 3


def test_pydantic_offers_what_the_session_offers_now(open_session):
    host = PydanticHost(open_session("claude"))
    host.session.switch("codex")
    host.run()
    assert host.offered == [tool["name"] for tool in host.session.tools()]


@pytest.mark.parametrize(
    ("moved", "answer", "text"), [(False, True, "uno"), (True, True, "one"), (False, False, "one")]
)
def test_langchain_plain_yes_counts_only_where_it_was_asked(open_session, root, moved, answer, text):
    host = paused_at_an_edit(LangChainHost, open_session)
    host = host.moved_to(open_session(mode="ask")) if moved else host
    host.go(Command(resume=answer))
    assert (root / "app.py").read_text() == f"{text}\ntwo\n"
    assert host.messages[0].status == ("success" if text == "uno" else "error")


def test_langchain_traces_only_the_models_arguments(open_session):
    traced = []

    class Tracer(BaseCallbackHandler):
        def on_tool_start(self, *_, inputs, **__):
            traced.append(inputs)

    host = LangChainHost(open_session(files=FILES))
    host.invoke = lambda start: host.agent.invoke(start, host.config | {"callbacks": [Tracer()]})
    host.run([("Read", {"file_path": "app.py"})])
    assert traced == [{"file_path": "app.py"}]


def test_langchain_tool_outside_a_graph_cannot_pause(open_session):
    session = open_session("claude", FILES, mode="ask")
    name, arguments = edit_call(session, "app.py", "one", "uno")
    tool = next(tool for tool in langchain.tools(session) if tool.name == name)
    assert "needs approval" in tool.invoke(arguments)


@pytest.mark.parametrize(
    ("host_of", "ending", "written"),
    [
        (PydanticHost, {"finish_reason": "length"}, ["a"]),
        (PydanticHost, {"finish_reason": "content_filter"}, []),
        (PydanticHost, {"provider_details": {"finish_reason": "model_context_window_exceeded"}}, ["a"]),
        (PydanticHost, {"finish_reason": "tool_call", "provider_details": {"finish_reason": "tool_use"}}, ["a", "b"]),
        (LangChainHost, {"response_metadata": {"stop_reason": "max_tokens"}}, ["a"]),
        (LangChainHost, {"response_metadata": {"finish_reason": "SAFETY"}}, []),
        (LangChainHost, {"response_metadata": {"finish_reason": "tool_callstool_calls"}}, ["a", "b"]),
        (AsyncLangChainHost, {"response_metadata": {"status": "incomplete"}}, ["a"]),
    ],
)
def test_the_stop_reason_decides_which_calls_run(host_of, open_session, root, ending, written):
    host = host_of(open_session())
    host.ending = ending
    host.run([("Write", {"file_path": name, "content": "half a fi"}) for name in "ab"])
    assert sorted(path.name for path in root.iterdir()) == written
    assert sum("not run" in text for text in host.results) == 2 - len(written)


def test_slips_in_a_tools_name_do_not_end_the_run(host_of, open_session, root):
    host = host_of(open_session(files=FILES))
    host.run(*[[("edit_file", {})]] * 3, [("Nope", {})], [edit_call(host.session, "app.py", "one", "uno")])
    assert "Edit" in str(host.results[0])
    assert (root / "app.py").read_text() == "uno\ntwo\n"


@pytest.mark.parametrize("refusal", [None, "No."])
def test_a_call_that_pauses_starts_asks_and_finishes_once(host_of, open_session, refusal):
    events = []
    paused_at_an_edit(host_of, open_session, on_event=events.append).answer(refusal)
    assert [type(event).__name__ for event in events] == ["CallStarted", "CallAsked", "CallFinished"]
    assert len({event.call_id for event in events}) == 1 and len(events[0].call_id) < len("call_00000")
    assert events[-1].result.code == (refusal and "not_approved")


def test_subagents_run_side_by_side(host_of, open_session):
    together = threading.Barrier(3, timeout=60)
    host = host_of(open_session(services=Services(subagent=lambda _: f"Met {together.wait()}")))
    host.run([("Agent", {"description": "Look", "prompt": name}) for name in "abc"])
    assert [text[:3] for text in host.results] == ["Met"] * 3


def test_a_replys_results_share_the_budget(host_of, open_session):
    host = host_of(open_session(files={"a.txt": "a line\n" * 700}, result_budget=20_000))
    host.run(*[[("Read", {"file_path": "a.txt"})] * 5] * 2)
    assert all(15_000 < sum(map(len, results)) <= 20_000 for results in (host.results[:5], host.results[5:]))


def test_a_command_can_be_undone(host_of, open_session, root):
    session = open_session("claude", FILES, mode="full-access")
    host_of(session).run([("Bash", {"command": "rm app.py"})])
    assert "-two" in session.diff() and session.undo().text == "Restored app.py."
