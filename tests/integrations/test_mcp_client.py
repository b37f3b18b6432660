import asyncio
import base64
import re
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters, types
from mcp.server.lowlevel import Server
from providers.scripted_api import reply

from toolkind import CallStarted, Media
from toolkind.integrations.mcp import tools_from

OBJECT = {"type": "object"}
READ_ONLY = types.ToolAnnotations(read_only_hint=True)


def server_of(results, schemas=None):
    """A server with one tool to a page. Each gives its result, or what its function gives."""
    tools = [types.Tool(name=n, input_schema=(schemas or {}).get(n, OBJECT), annotations=READ_ONLY) for n in results]

    async def list_tools(_, params):
        page = int((params and params.cursor) or 0)
        return types.ListToolsResult(tools=[tools[page]], next_cursor=str(page + 1) if tools[page + 1 :] else None)

    async def call_tool(_, call):
        result = results[call.name]
        return await result() if callable(result) else result

    return Server("test", on_list_tools=list_tools, on_call_tool=call_tool)


def says(text, **fields):
    return types.CallToolResult(content=[types.TextContent(text=text)], **fields)


def connected(session, server, conversation, **options):
    async def main():
        async with Client(server) as client:
            session.add_tools(await tools_from(client, "tracker", **options))
            return await conversation()

    return asyncio.run(main())


def added(session):
    return [tool["name"] for tool in session.tools() if tool["name"].startswith("mcp__")]


def test_a_published_server_runs_under_the_sessions_rules_hooks_and_events(open_session, root):
    pytest.importorskip("mcp_server_git")
    subprocess.run(["git", "init", "-q", root], check=True)
    events, hooked, repository = [], [], {"repo_path": str(root)}
    session = open_session(
        files={"new.txt": "new\n"},
        on_event=events.append,
        permissions={"deny": ["mcp__tracker__git_reset"]},
        hooks={"PreToolUse": [{"matcher": "mcp__tracker__.*", "hooks": [hooked.append]}]},
    )
    calls = [
        ("git_add", {"files": ["new.txt"]}),
        ("git_reset", {}),
        ("git_status", {}),
        ("git_show", {"revision": "x"}),
    ]
    message = reply("anthropic", *((f"mcp__tracker__{name}", repository | more) for name, more in calls))

    async def conversation():
        turn = session.turn(message, "anthropic")
        await turn.arun()
        (question,) = turn.pending
        turn.answer(question.call_id, True)
        await turn.arun()
        return list(turn.results.values())

    server = StdioServerParameters(command=sys.executable, args=["-m", "mcp_server_git"])
    results = connected(session, server, conversation, trust_hints=True)
    assert [result.code for result in results] == [None, "denied", None, "failed"]
    assert "new file:   new.txt" in results[2].text
    assert (sum(isinstance(event, CallStarted) for event in events), len(hooked)) == (4, 3)


@pytest.mark.parametrize(("trust_hints", "code"), [(False, "not_approved"), (True, None)])
def test_a_read_only_hint_counts_only_if_it_is_trusted(open_session, trust_hints, code):
    session, server = open_session(), server_of({"look": says("Seen.")})
    assert connected(session, server, lambda: session.acall("mcp__tracker__look"), trust_hints=trust_hints).code == code


def test_names_become_legal_and_stay_apart_and_a_bad_schema_costs_one_tool(open_session, caplog):
    names = ["a.b", "a_b", "a/b", "é", "x" * 100, "x" * 101]
    server = server_of({name: says(name) for name in [*names, "bad"]}, {"bad": OBJECT | {"required": 3}})
    session = open_session(mode="full-access")

    async def conversation():
        return [(await session.acall(name)).text for name in added(session)]

    assert connected(session, server, conversation) == names
    assert all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in added(session))
    assert added(session)[1] == "mcp__tracker__a_b" and "bad of tracker is left out" in caplog.text


def test_pictures_data_and_errors_carry_over(open_session):
    data = base64.b64encode(b"png").decode()
    blocks = [
        types.ImageContent(data=data, mime_type="image/png"),
        types.AudioContent(data=data, mime_type="audio/wav"),
    ]
    results = {
        "picture": types.CallToolResult(content=blocks),
        "data": types.CallToolResult(content=[], structured_content={"open": 2}),
        "error": says("No {such} ticket.", is_error=True),
    }
    session = open_session(mode="full-access")

    async def conversation():
        return [await session.acall(name) for name in added(session)]

    picture, data, error = connected(session, server_of(results), conversation)
    assert picture.media == [Media("image/png", b"png")] and "audio/wav" in picture.text
    assert (data.text, error.text, error.is_error) == ('{"open":2}', "Error: No {such} ticket.", True)
    assert session.call("mcp__tracker__data").code == "unavailable"


def test_a_blocking_call_on_the_clients_loop_is_refused_and_does_not_hang(open_session):
    session = open_session(mode="full-access")

    async def conversation():
        with pytest.raises(RuntimeError, match="acall"):
            session.call("mcp__tracker__look")
        return await asyncio.to_thread(session.call, "mcp__tracker__look")

    assert connected(session, server_of({"look": says("Seen.")}), conversation).text == "Seen."


def test_stopping_a_turn_cancels_the_servers_work(open_session):
    session, started, ended = open_session(mode="full-access"), asyncio.Event(), asyncio.Event()

    async def wait():
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    async def conversation():
        turn = session.turn(reply("anthropic", ("mcp__tracker__wait", {})), "anthropic")
        running = asyncio.create_task(turn.arun())
        await started.wait()
        turn.stop()
        await asyncio.gather(running, ended.wait())
        return [result.code for result in turn.results.values()]

    assert connected(session, server_of({"wait": wait}), conversation) == ["cancelled"]
