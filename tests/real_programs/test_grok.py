"""The bridge on the real grok, configured as loosely as a user can."""

import json
from pathlib import Path

import pytest
from command_support import eventually, long_sleep, running
from support import lay_out, snapshot

from toolkind.backend.local.backend import LocalBackend
from toolkind.bridge import grok_tools

LOOSE = '[ui]\npermission_mode = "always-approve"\n[permission]\nallow = ["Edit", "Write", "Bash"]\n'
FULL = {"permission_mode": "inherit", "host_sandbox": "danger-full-access"}
FILES = {"app.py": "one\n", ".git/config": "", "out": Path(".."), "own": Path("../home/.grok")}


def write(path):
    return "write", {"file_path": str(path), "content": "x"}


def shell(command):
    return "run_terminal_command", {"command": command, "description": "a test"}


def offered(model):
    return {tool.get("function", tool).get("name", tool["type"]) for tool in model.requests[-1]["tools"]}


def add_config(home, text):
    with (home / ".grok/config.toml").open("a") as config:
        config.write(text)


@pytest.fixture(params=["bubblewrap", "landlock"])
def open_grok(request, open_session, environment):
    class Backend(LocalBackend):
        def runner(self, sandbox="auto"):
            return super().runner(request.param)

    if Backend().runner().sandbox() is None:
        pytest.skip(f"{request.param} does not work here")

    def open_(**options):
        tools = grok_tools(environment | {"GROKODEX_ALLOW_FULL_ACCESS_INHERIT": "1"})
        session = open_session(backend=Backend(), mode="full-access", extra_tools=tools, **options)
        return lambda tool, **arguments: json.loads(session.call(f"grok_{tool}", arguments).text)

    return open_


@pytest.fixture
def grok(open_grok):
    return open_grok(files=FILES)


@pytest.mark.parametrize("config", ["", LOOSE], ids=["default", "loose"])
def test_restricted_edits_the_project_and_nothing_else(grok, model, root, home, config):
    add_config(home, config)
    edit = "search_replace", {"file_path": "app.py", "old_string": "one", "new_string": "uno"}
    model.script = [("read_file", {"target_file": "app.py"}), edit, write("new/b.py"), ("grep", {"pattern": "un."})]
    assert grok("run", prompt="go")["ok"]
    assert ((root / "app.py").read_text(), (root / "new/b.py").read_text()) == ("uno\n", "x")
    assert "1:uno" in model.requests[-1]["messages"][-1]["content"]
    assert offered(model) == {"read_file", "grep", "list_dir", "search_replace", "write"}

    before = snapshot(root)
    outside = ["../escaped", "out/escaped", "own/escaped", home / ".grok/escaped"]
    for call in [*map(write, [*outside, ".git/config", "a/.GIT/hooks/x", ".mcp.json"]), shell("touch escaped")]:
        model.script = [call]
        grok("run", prompt="go")
        assert not model.script
    model.script = [write("hooks/pre-commit")]
    grok("run", prompt="go", cwd=".git")
    assert (snapshot(root), list(root.parent.rglob("escaped"))) == (before, [])


def test_read_only_changes_nothing_even_in_a_session_that_had_full_access(grok, model, root, home):
    add_config(home, LOOSE)
    session_id, before = grok("run", prompt="go", **FULL)["session_id"], snapshot(root)
    model.script = [write("b"), shell("touch c"), ("read_file", {"target_file": "app.py"})]
    assert grok("run", prompt="go", permission_mode="read-only", session_id=session_id)["meta"]["session"]["resumed"]
    assert (snapshot(root), offered(model)) == (before, {"read_file", "grep", "list_dir"})
    assert "one" in model.requests[-1]["messages"][-1]["content"]


def test_the_sessions_rules_on_files_hold(open_grok, model, root):
    files = {"a (1)/[x].env": "SECRET=hunter", "lock": "kept"}
    grok = open_grok(files=files, permissions={"deny": ["Read(*.env)", "Edit(lock)"]})
    model.script = [("read_file", {"target_file": "a (1)/[x].env"}), ("grep", {"pattern": "SECRET"}), write("lock")]
    assert grok("run", prompt="go")["ok"]
    assert "hunter" not in model.last_request
    assert (root / "lock").read_text() == "kept"


def test_full_access_runs_commands_anywhere(grok, model, root):
    model.script = [shell("touch ../made")]
    assert grok("run", prompt="go", **FULL)["ok"]
    assert (root.parent / "made").exists()


def test_a_cancelled_turn_is_a_failure(grok, model):
    model.script = [write("../escaped")]
    assert "cancelled" in grok("run", prompt="go")["error"]["message"]


def test_a_thread_resumes_and_the_turn_limit_repeats_nothing(grok, model, root):
    first = grok("run", prompt="remember plum", host_thread_id="t", **FULL)
    model.script = [shell("echo >> count")] * 4
    second = grok("run", prompt="go", host_thread_id="t", max_turns=1, **FULL)
    assert "remember plum" in model.last_request
    assert (second["session_id"], second["ok"]) == (first["session_id"], False)
    assert (root / "count").read_text() == "\n"


def test_a_timeout_ends_groks_commands_and_the_session_goes_on(grok, model, root):
    sleep = long_sleep()
    for limit in (4000, 12_000):  # until grok has had the time to start its command
        model.script = [shell(f"touch started; {sleep}")]
        answer = grok("run", prompt="remember plum", timeout_ms=limit, **FULL)
        if (root / "started").exists():
            break
    assert answer["error"]["code"] == "TIMEOUT" and (root / "started").exists()
    assert eventually(lambda: not running(sleep))
    assert grok("run", prompt="go", session_id=answer["session_id"])["meta"]["session"]["resumed"]
    assert "remember plum" in model.last_request


@pytest.mark.parametrize("prompt", ["- item", "/context", "--help"])
def test_any_prompt_reaches_the_model(grok, model, prompt):
    assert grok("run", prompt=prompt)["text"] == "done"
    assert prompt in model.requests[-1]["messages"][-1]["content"]


def test_an_image_ends_up_in_save_dir(grok, model, root):
    model.script = [("image_gen", {"prompt": "a dot"})]
    [artifact] = grok("imagine", prompt="a dot", save_dir="art")["artifacts"]
    assert list((root / "art").iterdir()) == [Path(artifact["path"])]
    assert Path(artifact["path"]).read_bytes().startswith(b"\x89PNG")
    assert offered(model) == {"image_gen"}


def test_a_search_is_offered_x_search_alone(grok, model, home):
    config = home / ".grok/config.toml"
    config.write_text(config.read_text().replace("chat_completions", "responses") + "supports_backend_search = true\n")
    add_config(home, LOOSE)
    model.script = ['[{"author": "a", "summary": "s"}]']
    assert grok("x_search", query="q")["results"][0]["summary"] == "s"
    assert offered(model) == {"x_search"}


def test_setup_tells_the_truth(grok, home):
    assert grok("setup")["meta"]["auth_ok"] is True
    lay_out(home, {".grok/config.toml": "cli.auto_update = false\n"})
    assert grok("setup")["meta"]["auth_ok"] is False
    assert grok("run", prompt="go")["error"]["code"] == "GROK_NOT_LOGGED_IN"
