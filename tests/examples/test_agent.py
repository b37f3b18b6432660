import subprocess
import sys
from pathlib import Path

import pytest
from providers.scripted_api import serving
from support import lay_out, patch

AGENT = Path(__file__).parents[2] / "examples" / "agent.py"


def test_it_stays_under_80_lines():
    assert len(AGENT.read_text().splitlines()) < 80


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
            env={f"{sdk.upper()}_API_KEY": "dummy"},
            capture_output=True,
            text=True,
            timeout=60,
            start_new_session=True,
        )
    assert done.returncode == 0, done.stderr
    assert "+x = 2" in done.stdout + done.stderr and "All done." in done.stdout
    assert "Keep it short." in str(requests[0]) and "The user refused" in str(requests[1])
    assert (root / "app.py").read_text() == "x = 3\n"
