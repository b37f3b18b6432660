import asyncio
import io
import json
import os
import signal
import subprocess
import sys
from functools import partial

import pytest
from command_support import eventually, long_sleep, running
from mcp import Client, MCPError, StdioServerParameters, types
from PIL import Image
from support import NAMESPACES, edit_call, lay_out

from toolkind import host_tool
from toolkind.cli.main import main
from toolkind.integrations.mcp import create_server

FILES = {"app.py": "one\ntwo\n"}
EDIT = "Edit", {"file_path": "app.py", "old_string": "one", "new_string": "uno"}
COMMAND = [sys.executable, "-c", "from toolkind.cli.main import main; raise SystemExit(main())", "mcp", "--no-home"]
YES = {"approval": types.ElicitResult(action="accept")}

both_revisions = pytest.mark.parametrize("mode", ["auto", "legacy"])


def talk(server, conversation, mode="auto", answer=None):
    """`answer` is the person: given the question's text, it gives the action."""

    async def elicit(_, question):
        return types.ElicitResult(action=answer(question.message))

    async def run():
        async with Client(server, mode=mode, elicitation_callback=answer and elicit) as client:
            assert client.protocol_version == {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
            return await conversation(client)

    return asyncio.run(run())


def call(session, request, **options):
    return talk(create_server(session), lambda client: client.call_tool(*request), **options)


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_each_namespace_is_listed_and_edits(open_session, root, namespace):
    session = open_session(namespace, FILES)
    listed = talk(create_server(session), lambda client: client.list_tools()).tools
    for tool, definition in zip(listed, session.definitions(), strict=True):
        assert (tool.name, tool.input_schema) == (definition.name, definition.schema)
        hints = tool.annotations
        assert hints.read_only_hint is definition.tool.is_read_only
        assert None not in (hints.destructive_hint, hints.idempotent_hint, hints.open_world_hint)

    name, arguments = edit_call(session, "app.py", "one", "uno")
    result = call(session, (name, {"input": arguments} if isinstance(arguments, str) else arguments))
    assert (root / "app.py").read_text() == "uno\ntwo\n"
    assert (result.is_error, result.structured_content) == (False, None)
    assert "+uno" in result.meta["toolkind/diff"]


@both_revisions
@pytest.mark.parametrize("action", ["accept", "decline", "cancel"])
def test_the_person_sees_the_diff_and_decides(open_session, root, mode, action):
    shown = []
    result = call(
        open_session(files=FILES, mode="ask"), EDIT, mode=mode, answer=lambda text: shown.append(text) or action
    )
    assert ["-one\n+uno\n" in text for text in shown] == [True]
    assert result.is_error is (action != "accept")
    assert (root / "app.py").read_text() == ("uno\ntwo\n" if action == "accept" else "one\ntwo\n")


@both_revisions
def test_a_yes_does_not_cover_a_file_that_changed(open_session, root, mode):
    def save_then_accept(_):
        (root / "app.py").write_text("zero\none\n")
        return "accept"

    result = call(open_session(files=FILES, mode="ask"), EDIT, mode=mode, answer=save_then_accept)
    assert "changed meanwhile" in result.content[0].text
    assert (root / "app.py").read_text() == "zero\none\n"


@both_revisions
def test_a_client_that_cannot_ask_gets_a_refusal(open_session, root, mode):
    result = call(open_session(files=FILES, mode="ask"), EDIT, mode=mode)
    assert result.is_error and "needs approval" in result.content[0].text
    assert (root / "app.py").read_text() == "one\ntwo\n"


def test_a_yes_counts_only_for_a_question_that_was_put(open_session, root):
    session = open_session(files=FILES, mode="ask")

    async def conversation(client):
        def send(request, **options):
            return client.session.call_tool(*request, allow_input_required=True, **options)

        asked = await send(EDIT, input_responses=YES)
        assert isinstance(asked, types.InputRequiredResult)
        other = "Edit", EDIT[1] | {"new_string": "eins"}
        for request, state in [(EDIT, session.prepare(*EDIT).token), (other, asked.request_state)]:
            with pytest.raises(MCPError, match="requestState"):
                await send(request, input_responses=YES, request_state=state)
        assert (await send(EDIT, request_state=asked.request_state)).is_error

    talk(create_server(session), conversation, answer=lambda _: "decline")
    assert (root / "app.py").read_text() == "one\ntwo\n"


def test_a_yes_that_is_sent_twice_runs_its_command_once(open_session, root):
    async def conversation(client):
        send = partial(client.session.call_tool, "Bash", {"command": "echo once >> count"}, allow_input_required=True)
        state = (await send()).request_state
        await send(input_responses=YES, request_state=state)
        with pytest.raises(MCPError, match="answered already"):
            await send(input_responses=YES, request_state=state)

    talk(create_server(open_session(mode="ask")), conversation, answer=lambda _: "decline")
    assert (root / "count").read_text() == "once\n"


@pytest.mark.parametrize("request_", [("Edit", None), ("Nothing", {}), ("Read", {"file_path": "absent"}), ("bug", {})])
def test_a_failure_is_plain_in_the_text(open_session, request_):
    result = call(open_session(extra_tools=[host_tool(lambda: 1 / 0, name="bug", kind="read")]), request_)
    assert result.is_error and result.content[0].text.startswith("Error")


def test_a_huge_diff_is_not_sent(open_session):
    result = call(open_session(), ("Write", {"file_path": "a.txt", "content": "line\n" * 200_000}))
    assert not result.is_error and "toolkind/diff" not in result.meta


def test_an_image_is_a_block(open_session):
    picture = io.BytesIO()
    Image.new("RGB", (4, 4), "red").save(picture, "PNG")
    result = call(open_session(files={"dot.png": picture.getvalue()}), ("Read", {"file_path": "dot.png"}))
    assert (result.content[-1].type, result.content[-1].mime_type) == ("image", "image/png")


def test_the_command_serves_over_stdio(root):
    lay_out(root, FILES | {"AGENTS.md": "Count in Spanish.\n"})
    server = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "--mode", "ask"], cwd=root, env=dict(os.environ)
    )

    async def conversation(client):
        await client.call_tool(*EDIT)
        return client.instructions

    assert "Count in Spanish." in talk(server, conversation, answer=lambda _: "accept")
    assert (root / "app.py").read_text() == "uno\ntwo\n"


@pytest.mark.parametrize("signalled", [False, True])
def test_a_signal_or_the_clients_leaving_ends_the_server_and_its_commands(root, signalled):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    sleep = long_sleep()
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "Bash", "arguments": {"command": sleep}}},
    ]
    command = [*COMMAND, "--mode", "full-access"]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0", **request}) + "\n" for request in requests)
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        assert eventually(lambda: running(sleep), 60)
        if signalled:
            server.terminate()
        else:
            server.stdout.close()
            server.stdin.close()
        assert server.wait(60) == (128 + signal.SIGTERM if signalled else 0)
    assert eventually(lambda: not running(sleep))


def test_without_the_extra_the_command_says_how_to_get_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert main(["mcp"]) == 2
    assert "pip install '.[mcp]'" in capsys.readouterr().err


@both_revisions
def test_a_call_that_asks_starts_and_finishes_once(open_session, mode):
    events = []
    call(open_session(files=FILES, mode="ask", on_event=events.append), EDIT, mode=mode, answer=lambda _: "accept")
    assert [type(event).__name__ for event in events] == ["CallStarted", "CallAsked", "CallFinished"]
    assert len({event.call_id for event in events}) == 1


@both_revisions
def test_a_long_command_sends_progress(open_session, root, mode):
    async def progress(_seconds, _total, message):
        if message == "working":
            (root / "heard").touch()

    arguments = {"command": "echo working; until [ -e heard ]; do sleep 0.05; done", "timeout": 60_000}
    server = create_server(open_session(mode="full-access"))
    assert not talk(server, lambda client: client.call_tool("Bash", arguments, None, progress), mode).is_error


def test_the_first_result_has_the_instructions_that_a_client_may_have_cut(open_session):
    rules = [f"Règle {number} holds." for number in range(400)]

    async def conversation(client):
        first, second = [await client.call_tool("Read", {"file_path": "app.py"}) for _ in range(2)]
        return client.instructions.encode()[:2048].decode(errors="ignore") + first.content[1].text, second

    heard, second = talk(create_server(open_session(files=FILES), instructions="\n".join(rules)), conversation)
    assert all(rule in heard for rule in rules) and len(second.content) == 1


def test_the_user_takes_back_what_a_served_command_removed(root, tmp_path):
    lay_out(root, FILES)
    store = ["--checkpoints", str(tmp_path / "store")]
    server = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "--mode", "full-access", *store], cwd=root, env=dict(os.environ)
    )
    talk(server, lambda client: client.call_tool("Bash", {"command": "rm app.py"}))
    assert not (root / "app.py").exists()
    assert main(["restore", "-C", str(root), "--no-home", *store]) == 0 and (root / "app.py").exists()
