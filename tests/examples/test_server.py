import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from command_support import long_sleep, running
from providers.scripted_api import serving

SERVER = Path(__file__).parents[2] / "examples" / "server.py"


@contextmanager
def server(api, url, folder):
    """Gives a client of chat 1. The server is killed at the end, with no chance to save anything."""
    command = [sys.executable, SERVER, "claude-x", "--api", api, "--base-url", url, "--folder", folder, "--port", "0"]
    variables = {"ANTHROPIC_API_KEY": "dummy", "OPENAI_API_KEY": "dummy", "XDG_STATE_HOME": str(folder / "state")}
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            address = next(found[0] for line in child.stderr if (found := re.search(r"http://[\d.:]+", line)))
            with httpx.Client(base_url=f"{address}/1", timeout=60, trust_env=False) as client:
                yield client
        finally:
            child.kill()


def events(client, action, **body):
    with client.stream("POST", action, json=body) as response:
        assert response.status_code == 200, response.read()
        yield from map(json.loads, response.iter_lines())


def test_it_uses_no_private_name():
    assert not re.search(r"\._[a-z]|from toolkind\.", SERVER.read_text())


@pytest.mark.parametrize("api", ["anthropic", "openai_chat"])
def test_it_streams_keeps_an_approval_across_a_restart_stops_and_rewinds(root, api):
    sleep, workspace = long_sleep(), root / "1"
    write = "Write", {"file_path": "hello.py", "content": "print('hello')\n"}
    command = "Bash", {"command": f"touch made; echo started; {sleep}"}
    with serving(api, [[write, command], [], []]) as (url, requests):
        with server(api, url, root) as client:
            *_, question = events(client, "message", text="Write hello.py, and run it.")
        assert question["type"] == "CallAsked" and "+print('hello')" in question["preview"]
        assert not any(workspace.iterdir())

        with server(api, url, root) as client:
            *_, written, _, question = events(client, "answer", call_id=question["call_id"], allow=True)
            assert "+print('hello')" in written["diff"] and sleep in question["preview"]

            running_command = events(client, "answer", call_id=question["call_id"], allow=True)
            assert next(running_command)["text"] == "started\n"
            client.post("stop", json={}).raise_for_status()
            (stopped,) = running_command
            assert stopped["error"] == "cancelled" and not running(sleep)
            assert client.post("answer", json={"call_id": question["call_id"], "allow": True}).status_code == 400

            # The scripted API refuses a history in which a call lacks its result.
            assert [event["type"] for event in events(client, "message", text="Never mind.")] == ["text"]
            assert "output so far:\\nstarted" in json.dumps(requests[1])
            assert sorted(path.name for path in workspace.iterdir()) == ["hello.py", "made"]

            for _ in range(2):
                client.post("rewind", json={}).raise_for_status()
            assert not any(workspace.iterdir())
            assert list(events(client, "message", text="Hello.")) and "Never mind." not in json.dumps(requests[2])
