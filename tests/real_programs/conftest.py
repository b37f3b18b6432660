"""The real programs, each with a home of its own, a dummy key and a scripted model. `./run` sets the stage."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from real_programs.scripted_model import ScriptedModel
from support import lay_out

CODEX_CONFIG = """\
model = "gpt-5.5"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
web_search = "disabled"
mcp_optional_startup_grace_ms = 20000
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
[features]
api_key_model_discovery = false
apps = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
unbounded_connection_retries = false
shell_snapshot = false
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
request_max_retries = 0
stream_max_retries = 0
"""
GROK_CONFIG = """\
cli.auto_update = false
models.default = "mock"
[features]
telemetry = false
feedback = false
remote_fetch = false
managed_config = false
[model.mock]
model = "mock-model"
base_url = "{url}/v1"
api_key = "dummy"
api_backend = "chat_completions"
context_window = 1000000
"""
# These are set here because Codex hands few variables on to a server.
GROK_STARTER = """\
#!/bin/sh
export GROK_DISABLE_AUTOUPDATER=1 GROK_TELEMETRY_ENABLED=0
export GROK_XAI_API_BASE_URL={url}/vendor GROK_CLI_CHAT_PROXY_BASE_URL={url}/vendor
exec "{programs}/grok" "$@"
"""


@pytest.fixture(autouse=True)
def programs():
    if "TOOLKIND_REAL_PROGRAMS" not in os.environ:
        pytest.skip("needs the real programs: see tests/real_programs/run")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("The real programs run only where loopback is the whole network: use tests/real_programs/run.")
    return Path(os.environ["TOOLKIND_REAL_PROGRAMS"])


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model
        model.shutdown()


@pytest.fixture
def home(root, model):
    files = {".codex/config.toml": CODEX_CONFIG, ".grok/config.toml": GROK_CONFIG}
    lay_out(root.parent / "home", {name: text.format(url=model.url) for name, text in files.items()})
    return root.parent / "home"


@pytest.fixture
def environment(programs, home, model):
    """All that a program is given."""
    (home.parent / "tmp").mkdir()
    lay_out(home, {"bin/grok": GROK_STARTER.format(url=model.url, programs=programs)})
    (home / "bin/grok").chmod(0o755)
    switched_on = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_ERROR_REPORTING"
    switched_on += " DISABLE_AUTOUPDATER CLAUDE_CODE_DISABLE_AUTO_MEMORY"
    return dict.fromkeys(switched_on.split(), "1") | {
        "PATH": f"{Path(sys.executable).parent}:{home}/bin:/usr/bin:/bin",
        "HOME": str(home),
        "SHELL": "/bin/bash",
        "TMPDIR": str(home.parent / "tmp"),
        "MOCK_KEY": "dummy",
        "CODEX_HOME": str(home / ".codex"),
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_TMPDIR": str(home.parent / "tmp"),
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "ENABLE_TOOL_SEARCH": "false",
    }


def _runner(program, root, environment):
    def run(*arguments):
        options = {"cwd": root, "env": environment, "stdin": subprocess.DEVNULL, "timeout": 120}
        done = subprocess.run([program, *arguments], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def codex(programs, root, environment):
    return _runner(next(programs.glob("node_modules/@openai/codex-*/vendor/*/bin/codex")), root, environment)


@pytest.fixture
def claude(programs, root, environment):
    return _runner(next(programs.glob("node_modules/@anthropic-ai/claude-code-*/claude")), root, environment)
