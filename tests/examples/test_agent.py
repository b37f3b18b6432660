import os
import subprocess
import sys
from pathlib import Path

import pytest
from providers.scripted_api import serving
from support import lay_out, patch

AGENT = Path(__file__).parents[2] / "examples" / "agent.py"


def test_it_stays_under_90_lines():
    assert len(AGENT.read_text().splitlines()) < 90


@pytest.mark.parametrize(
    ("api", "sdk", "model"), [("openai_chat", "openai", "gpt-5.5"), ("anthropic", "anthropic", "claude-x")]
)
def test_it_asks_before_each_change(root, api, sdk, model):
    def edit(new):
        if api == "anthropic":
            return "Edit", {"file_path": "app.py", "old_string": "x = 1", "new_string": new}
        return "apply_patch", {"input": patch("*** Update File: app.py", "-x = 1", f"+{new}")}

    pytest.importorskip(sdk)
    lay_out(root, {"app.py": "x = 1\n", "AGENTS.md": "Keep it short."})
    with serving(api, [[edit("x = 2")], [edit("x = 3")]]) as (url, requests):
        done = subprocess.run(
            [sys.executable, AGENT, model, "--api", api, "--base-url", url, "--root", root],
            input="Change x.\nn\ny\n",
            env={f"{sdk.upper()}_API_KEY": "dummy", "XDG_STATE_HOME": os.environ["XDG_STATE_HOME"]},
            capture_output=True,
            text=True,
            timeout=60,
            start_new_session=True,
        )
    assert done.returncode == 0, done.stderr
    assert "+x = 2" in done.stdout + done.stderr and "All done." in done.stdout
    assert "Keep it short." in str(requests[0]) and "The user refused" in str(requests[1])
    assert (root / "app.py").read_text() == "x = 3\n"


def test_one_conversation_goes_through_three_sdks(root):
    for sdk in ("anthropic", "openai", "google.genai"):
        pytest.importorskip(sdk)
    lay_out(root, {"app.py": "x = 1\n"})
    edit = "Edit", {"file_path": "app.py", "old_string": "1", "new_string": "2"}
    patched = "apply_patch", {"input": patch("*** Update File: app.py", "-x = 2", "+x = 3")}
    replaced = "replace", {"file_path": "app.py", "old_string": "3", "new_string": "4"}
    typed = ["Two.", "y", "/model gpt-5.5", "Three.", "y", "/model gemini-3-pro", "Four.", "y", "/undo", "/diff", "Ok."]
    with (
        serving("anthropic", [[edit]]) as (claude_url, _),
        serving("openai_chat", [[patched]]) as (gpt_url, gpt_requests),
        serving("gemini", [[replaced], []]) as (gemini_url, gemini_requests),
    ):
        urls = {"ANTHROPIC_BASE_URL": claude_url, "OPENAI_BASE_URL": gpt_url, "GOOGLE_GEMINI_BASE_URL": gemini_url}
        keys = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), "dummy")
        done = subprocess.run(
            [sys.executable, AGENT, "claude-x", "--root", root],
            input="\n".join(typed),
            env={**urls, **keys, "XDG_STATE_HOME": os.environ["XDG_STATE_HOME"]},
            capture_output=True,
            text=True,
            timeout=110,
            start_new_session=True,
        )
    assert done.returncode == 0, done.stderr
    gpt_calls = [call for message in gpt_requests[0]["messages"] for call in message.get("tool_calls", ())]
    assert [call["function"]["name"] for call in gpt_calls] == ["apply_patch"]
    parts = [part for content in gemini_requests[-1]["contents"] for part in content["parts"]]
    assert [part["functionCall"]["name"] for part in parts if "functionCall" in part] == ["replace"] * 3
    assert "I undid a change" in parts[-1]["text"] and "-x = 1\n+x = 3" in done.stdout
    assert (root / "app.py").read_text() == "x = 3\n"
