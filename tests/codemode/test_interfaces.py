"""Scripts through MCP, the adapters, the command line and a remote backend."""

import asyncio
import json

import pytest
from integrations.framework_hosts import AgentsHost, LangChainHost, PydanticHost
from mcp import Client, types
from support import patch

from toolkind import RemoteBackend
from toolkind.cli.main import main
from toolkind.integrations.mcp import create_server

SCRIPT = f"""await tools.exec_command({{cmd: "echo once >>count"}});
await tools.apply_patch({json.dumps(patch("*** Add File: a.txt", "+a"))});
text("the end");"""
ASKING = {"mode": "ask", "permissions": {"allow": ["Bash"]}}


@pytest.mark.parametrize("revision", ["auto", "legacy"])
def test_an_mcp_client_approves_a_scripts_call(open_session, root, revision):
    async def accept(_, question):
        assert "Allow apply_patch?" in question.message
        return types.ElicitResult(action="accept")

    async def talk():
        server = create_server(open_session("codex_code", **ASKING))
        async with Client(server, mode=revision, elicitation_callback=accept) as client:
            return await client.call_tool("exec", {"input": SCRIPT})

    assert "A a.txt" in asyncio.run(talk()).content[0].text
    assert (root / "count").read_text() == "once\n"


@pytest.mark.parametrize("host_of", [AgentsHost, PydanticHost, LangChainHost])
@pytest.mark.parametrize(("approve", "expected"), [(lambda _: True, "the end"), (None, "needs approval")])
def test_an_adapter_runs_a_script_once(open_session, root, host_of, approve, expected):
    host = host_of(open_session("codex_code", approve=approve, **ASKING))
    host.run([("exec", {"input": SCRIPT})])
    assert expected in host.results[0] and (root / "count").read_text() == "once\n"


def test_the_command_line(root, capsys):
    assert main(["call", "--no-home", "-C", str(root), "--model", "gpt-6", "exec", "text(1 + 1)"]) == 0
    assert capsys.readouterr().out.endswith("Output:\n\n2\n")


def test_a_script_runs_here_and_its_calls_over_there(open_session, root):
    with RemoteBackend(["env"]) as backend:
        session = open_session("codex_code", backend=backend, mode="full-access")
        assert session.call("exec", SCRIPT).text.endswith("the end") and (root / "a.txt").exists()
        session.close()
