import asyncio
import json
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from support import lay_out

from toolkind import __version__
from toolkind.bridge import grok_tools
from toolkind.cli.main import main

REPOSITORY = Path(__file__).parents[2]
POST = {"author": "a", "time": "", "summary": "s [1]", "url_or_id": "7"}
POSTS = '[{"handle": "a", "text": "s [1]", "id": 7}]'


def test_setup_and_runs_tell_the_truth_about_the_login(open_bridge, environment, monkeypatch):
    meta = open_bridge()("setup", ensure=True)["meta"]
    assert (meta["grok_path"], meta["version"], meta["auth_ok"]) == (environment["GROK_PATH"], "grok 9.9", True)

    monkeypatch.delenv("XAI_API_KEY", raising=False)
    del environment["XAI_API_KEY"]
    grok = open_bridge()
    assert grok("setup")["meta"]["auth_ok"] is False
    assert grok("x_search", query="q")["error"]["code"] == "GROK_NOT_LOGGED_IN"


def test_setup_fails_on_a_program_that_does_not_work(open_bridge, environment):
    Path(environment["GROK_PATH"]).write_text("#!/bin/sh\necho no such library >&2; exit 127\n")
    error = open_bridge()("setup")["error"]
    assert error["code"] == "GROK_EXIT_NONZERO" and error["message"].endswith("code 127. no such library")


def test_grok_is_found_on_the_path_or_reported_missing(open_bridge, environment, monkeypatch):
    folder = Path(environment["GROK_PATH"]).parent
    monkeypatch.chdir(folder)
    assert open_bridge(GROK_PATH="", PATH=f"/bin:{folder}")("setup")["ok"]
    for variables in ({"GROK_PATH": "", "PATH": ".:"}, {"GROK_PATH": str(folder / "absent")}):
        assert open_bridge(**variables)("setup")["error"]["code"] == "GROK_NOT_FOUND"


@pytest.mark.parametrize(("arguments", "folder"), [({}, ".grokodex/images"), ({"cwd": "a", "save_dir": "b"}, "a/b")])
def test_images_end_up_in_save_dir_and_replace_nothing(open_bridge, root, arguments, folder):
    grok = open_bridge(files={"a/file": ""})
    paths = [Path(grok("imagine", f"draw {name}", **arguments)["artifacts"][0]["path"]) for name in ("cat", "dog")]
    assert [(path.parent, path.read_text()) for path in paths] == [(root / folder, "cat"), (root / folder, "dog")]
    grok.session.undo()
    assert [path.exists() for path in paths] == [True, False]


def test_no_image_is_a_failure(open_bridge):
    assert "no image" in open_bridge()("imagine", "say I would rather not")["error"]["message"]


@pytest.mark.parametrize(("save_dir", "code"), [("../out", "denied"), ("file", "not_found")])
def test_a_bad_save_dir_is_refused_before_grok_starts(open_bridge, save_dir, code):
    grok = open_bridge(files={"file": ""})
    assert grok.session.call("grok_imagine", {"prompt": "draw cat", "save_dir": save_dir}).code == code
    assert not grok.calls


@pytest.mark.parametrize(
    ("answer", "results"),
    [
        (POSTS, [POST]),
        (f"See [1] and [{{oops: ```json {POSTS} ``` [2]", [POST]),
        (f'{{"notes": [{{"a": 1}}], "posts": {POSTS}}}', [POST]),
        ("Nothing found.", []),
    ],
)
def test_posts_are_found_wherever_the_model_put_them(open_bridge, answer, results):
    assert open_bridge()("x_search", query=f"say {answer}")["results"] == results


def test_search_terms_and_variables_reach_grok(open_bridge):
    grok = open_bridge(GROKODEX_X_SEARCH_MAX_TURNS="2", GROKODEX_X_SEARCH_TOOLS="x_search, web_search")
    meta = grok("x_search", query="q", limit=500, usernames="someone", from_date="2026-01-01")["meta"]
    assert (meta["limit"], meta["usernames"]) == (50, ["someone"])
    assert "from_date: 2026-01-01" in grok.calls[0]["prompt"]
    assert {"--max-turns=2", "--tools=x_search,web_search"} <= set(grok.calls[0]["argv"])


def test_the_command_serves_only_the_bridge_and_always_in_the_envelope(root, environment):
    start = ["-c", "from toolkind.cli.main import main; main()", "mcp", "--grok"]
    full = {"permission_mode": "inherit", "host_sandbox": "danger-full-access"}
    calls = [
        ("grok_run", {"prompt": "say hi", "permission_mode": "read-only"}, None),
        ("grok_run", {"prompt": ""}, "INVALID_ARGS"),
        ("grok_run", {"prompt": "say hi", "cwd": "/"}, "PERMISSION_DENIED"),
        ("grok_run", {"prompt": "say hi", **full}, "PERMISSION_DENIED"),
        *((name, {"command": "touch f"}, "INVALID_ARGS") for name in ("Bash", "run_terminal_cmd")),
    ]

    async def talk():
        async with Client(
            StdioServerParameters(command=sys.executable, args=start, cwd=root, env=environment)
        ) as client:
            return (await client.list_tools()).tools, [await client.call_tool(*call[:2]) for call in calls]

    tools, results = asyncio.run(talk())
    assert [tool.name for tool in tools] == ["grok_setup", "grok_run", "grok_imagine", "grok_x_search"]
    for result, (*_, code) in zip(results, calls, strict=True):
        assert (result.is_error, json.loads(result.content[0].text).get("error", {}).get("code")) == (bool(code), code)


PLAN_MODE = {".claude/settings.json": '{"permissions": {"defaultMode": "plan"}}'}
TASK = "grok_run", {"prompt": "say hi"}


@pytest.mark.parametrize(
    ("files", "options", "full", "call", "mode", "decision"),
    [
        ({}, [], "", TASK, "workspace", "allow"),
        ({}, [], "true", TASK, "full-access", "allow"),
        ({}, ["--mode", "workspace"], "true", TASK, "workspace", "ask"),
        ({}, [], "", ("grok_imagine", {"prompt": "a cat"}), "workspace", "allow"),
        ({}, [], "", ("grok_imagine", {"prompt": "a cat", "save_dir": ".git/hooks"}), "workspace", "ask"),
        ({}, ["--tools", "grok_setup", "-n", "codex"], "", TASK, "workspace", "deny"),
        (PLAN_MODE, [], "true", TASK, "read-only", "deny"),
        ({f"../home/{name}": text for name, text in PLAN_MODE.items()}, [], "", TASK, "workspace", "allow"),
    ],
)
def test_the_command_lifts_no_limit_but_the_question_before_a_call(
    root, environment, monkeypatch, files, options, full, call, mode, decision
):
    def look(session, **_):
        return session.mode, session.prepare(*call).decision

    lay_out(root, files)
    monkeypatch.setenv("HOME", environment["HOME"])
    monkeypatch.setenv("GROKODEX_ALLOW_FULL_ACCESS_INHERIT", full)
    monkeypatch.setattr("toolkind.cli.mcp._serve", look)
    assert main(["mcp", "--grok", "-C", str(root), *options]) == (mode, decision)


def test_the_plugin_has_this_version_and_a_skill_for_each_tool():
    plugin = REPOSITORY / "plugins/grok"
    assert [json.loads(path.read_text())["version"] for path in plugin.glob(".*/plugin.json")] == [__version__] * 2
    for tool in grok_tools():
        assert f"`{tool.name}`" in (plugin / "skills" / tool.name.replace("_", "-") / "SKILL.md").read_text()
