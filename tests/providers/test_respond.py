import asyncio
import threading
from functools import partial

import pytest
from providers.api_rules import RULES
from providers.scripted_api import PROVIDERS, answers, reply, texts
from support import patch

from toolkind import BackendLost, Media, host_tool

READ = ("Read", {"file_path": "a.txt"})


def write(name, content="new"):
    return "Write", {"file_path": name, "content": content}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_call_gets_one_result_in_order(open_session, provider):
    session = open_session("claude", {"a.txt": "one\n"})
    edit = ("Edit", {"file_path": "a.txt", "old_string": "one", "new_string": "two"})
    seen = answers(session, provider, READ, ("Nope", {}), ("Read", '{"file_path": "a'), (None, None), edit, READ)
    assert [text.startswith("Error: ") for text in seen] == [False, True, True, True, False, False]
    assert "one" in seen[0] and "two" in seen[-1]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_reply_without_calls_gives_nothing_to_append(open_session, provider):
    assert open_session().respond(reply(provider), provider) == []


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_call_that_was_cut_off_never_runs_though_it_looks_whole(open_session, root, provider):
    whole, cut = answers(open_session(), provider, write("a.txt"), write("b.txt", "half a fi"), cut_off=True)
    assert "created" in whole and cut.startswith("Error: The reply stopped")
    assert [path.name for path in root.iterdir()] == ["a.txt"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_another_providers_reply_is_an_error_and_not_an_end_of_the_run(open_session, provider):
    wrong = [reply(other, READ) for other in PROVIDERS if other != provider]
    for value in (*wrong, None, "text", iter([])):
        with pytest.raises(ValueError, match=f"is no {provider} reply"):
            open_session().respond(value, provider)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_crash_in_a_hosts_tool_is_logged_and_costs_no_result(open_session, caplog, provider):
    session = open_session(extra_tools=[host_tool(lambda: {}["gone"], name="bug", kind="search")])
    first, *crashes, last = answers(session, provider, write("a"), ("bug", {}), ("bug", {}), write("b"))
    assert "created" in first and "created" in last
    assert [text.startswith("Error: ") and "KeyError('gone')" in text for text in crashes] == [True, True]
    assert [record.exc_info[0] for record in caplog.records] == [KeyError, KeyError]


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(("source", "error"), [("approver", EOFError), ("tool", BackendLost), ("tool", SystemExit)])
def test_what_ends_a_run_is_raised_with_a_result_for_each_call(open_session, root, provider, source, error):
    def stop():
        raise error

    session = open_session(extra_tools=[host_tool(stop)], approve=lambda _: source == "tool" or stop())
    with pytest.raises(error) as raised:
        answers(session, provider, write("a"), ("stop", {}), write("b"))
    done, broken, left = texts(provider, raised.value.tool_results)
    assert "created" in done and "before this call" in left
    assert ("during this call" if source == "tool" else "before this call") in broken  # An unapproved call never began.
    assert [path.name for path in root.iterdir()] == ["a"]


def test_calls_with_repeated_or_missing_ids_each_get_a_result(open_session):
    response = reply("openai_chat", write("a"), write("b"), write("c"))
    first, second, third = response["choices"][0]["message"]["tool_calls"]
    first["id"] = second["id"] = "same"
    del third["id"]
    results = open_session().respond(response, "openai_chat")
    assert [result["tool_call_id"] for result in results] == ["same", "same", "call_2"]
    assert all("created" in text for text in texts("openai_chat", results))


def test_the_message_alone_will_do(open_session):
    session = open_session("claude", {"a.txt": "one\n"})
    messages = {
        "openai_chat": reply("openai_chat", READ)["choices"][0]["message"],
        "openai_responses": reply("openai_responses", READ)["output"],
        "anthropic": {"role": "assistant", "content": reply("anthropic", READ)["content"]},
        "gemini": reply("gemini", READ)["candidates"][0]["content"],
        "bedrock": reply("bedrock", READ)["output"]["message"],
    }
    for provider, message in messages.items():
        assert "one" in texts(provider, session.respond(message, provider))[0]
        for other in messages.keys() - {provider}:
            with pytest.raises(ValueError, match=f"is no {other} reply"):
                session.respond(message, other)


def test_what_the_server_ran_itself_gets_no_result(open_session, root):
    hosted = {"type": "shell_call", "action": {"commands": ["touch made"]}}
    replies = {
        "openai_responses": {
            "output": [
                {"type": "web_search_call", "id": "1"},
                {"type": "mcp_call", "id": "2", "name": "Write", "arguments": "{}"},
                {**hosted, "call_id": "3", "environment": {"type": "container_reference", "container_id": "c"}},
                {**hosted, "call_id": "4"},
                {"type": "shell_call_output", "call_id": "4", "output": []},
            ]
        },
        "anthropic": {"content": [{"type": "server_tool_use", "id": "1", "name": "web_search", "input": {}}]},
        "gemini": {"candidates": [{"content": {"parts": [{"toolCall": {"id": "1"}}, {"executableCode": {}}]}}]},
        "bedrock": {"content": [{"toolUse": {"toolUseId": "1", "name": "nova_grounding", "type": "server_tool_use"}}]},
    }
    for provider, response in replies.items():
        assert open_session(mode="full-access").respond(response, provider) == []
    assert not list(root.iterdir())


def test_gemini_gets_the_id_back_if_it_gave_one(open_session):
    call = {"function_call": {"id": "7", "name": "read", "args": {"file_path": "a.txt"}}}
    (message,) = open_session("claude", {"a.txt": "x"}).respond({"role": "model", "parts": [call]}, "gemini")
    assert message["parts"] == [{"function_response": {"id": "7", "name": "read", "response": {"output": "1\tx"}}}]


def test_chat_takes_a_custom_call(open_session, root):
    call = {"id": "1", "type": "custom", "custom": {"name": "apply_patch", "input": patch("*** Add File: a", "+x")}}
    open_session("codex").respond({"role": "assistant", "tool_calls": [call]}, "openai_chat")
    assert (root / "a").read_text() == "x\n"


def test_chat_sends_pictures_after_all_tool_messages_and_no_text_is_blank(open_session):
    picture = host_tool(lambda: Media("image/png", b"png"), name="picture", kind="read")
    silent = host_tool(lambda: " \n", name="silent", kind="read")
    session = open_session(extra_tools=[picture, silent])
    response = reply("openai_chat", ("picture", {}), ("silent", {}))
    results = session.respond(response, "openai_chat")
    assert [message["role"] for message in results] == ["tool", "tool", "user"]
    assert texts("openai_chat", results) == ["(see the image)", "(no output)"]
    RULES["openai_chat"]({"tools": [], "messages": [response["choices"][0]["message"], *results]})


def test_read_only_calls_overlap_and_the_others_keep_their_order(open_session):
    together, events, caller = threading.Barrier(3, timeout=60), [], threading.current_thread()

    def look(label: str):
        together.wait()
        events.append("look")
        return label

    def change(label: str):
        assert threading.current_thread() is caller  # so no later call can have started
        events.append(label)
        return label

    session = open_session(extra_tools=[host_tool(look, kind="search"), host_tool(change)], mode="full-access")
    names = ["look"] * 3 + ["change"] * 2 + ["look"] * 3
    labels = [str(number) for number in range(8)]
    assert answers(session, "anthropic", *((n, {"label": x}) for n, x in zip(names, labels, strict=True))) == labels
    assert events == ["look"] * 3 + ["3", "4"] + ["look"] * 3


def meeting():
    """A read-only tool, two calls of which wait for each other. First and last in a reply, they span the others."""
    return host_tool(partial(threading.Barrier(2).wait, timeout=60), name="meet", kind="search")


def test_a_rule_follows_the_first_read_that_brings_it_even_among_overlapping_calls(open_session):
    files = {"src/AGENTS.md": "Use tabs.", "src/big.txt": "line\n" * 400_000, "src/small.txt": "x"}
    session = open_session("claude", files, extra_tools=[meeting()])
    reads = [("Read", {"file_path": "src/big.txt", "offset": 399_999}), ("Read", {"file_path": "src/small.txt"})]
    for _ in range(5):
        seen = answers(session, "openai_chat", ("meet", {}), *reads, ("meet", {}))
        assert ["Use tabs." in text for text in seen] == [False, True, False, False]
        session.forget_rules()


def test_overlapping_calls_ask_one_at_a_time_in_order(open_session):
    events = []

    def look(number: int):
        events.append(f"ran {number}")

    def approve(pending):
        events.append(f"asked {pending.arguments['number']}")
        return True

    files = {".claude/settings.json": '{"permissions": {"ask": ["look"]}}'}
    session = open_session("claude", files, extra_tools=[host_tool(look, kind="search"), meeting()], approve=approve)
    answers(session, "gemini", ("meet", {}), *(("look", {"number": number}) for number in range(3)), ("meet", {}))
    assert events == [f"{step} {number}" for number in range(3) for step in ("asked", "ran")]


def test_cancelling_stops_the_calls_under_way_and_runs_no_later_one(open_session, root):
    started, stopped = asyncio.Semaphore(0), asyncio.Semaphore(0)

    async def wait():
        started.release()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.release()

    async def main():
        session = open_session(extra_tools=[host_tool(wait, kind="search")])
        response = reply("bedrock", ("wait", {}), ("wait", {}), write("a"))
        task = asyncio.create_task(session.arespond(response, "bedrock"))
        await asyncio.gather(started.acquire(), started.acquire())
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await asyncio.gather(stopped.acquire(), stopped.acquire())
        assert "created" in texts("bedrock", await session.arespond(reply("bedrock", write("b")), "bedrock"))[0]

    asyncio.run(asyncio.wait_for(main(), 60))
    assert [path.name for path in root.iterdir()] == ["b"]
