from pathlib import Path

import pytest

from toolkind.backend.local.backend import LocalBackend

FULL = {"permission_mode": "inherit", "host_sandbox": "danger-full-access"}
ALLOW_FULL = {"GROKODEX_ALLOW_FULL_ACCESS_INHERIT": "true"}
EVERYWHERE = "append inside\nappend ../outside\nappend link/through"


@pytest.mark.parametrize(
    ("arguments", "variables", "effective", "written"),
    [
        ({}, {}, "restricted", {"inside"}),
        ({"host_sandbox": "danger-full-access"}, ALLOW_FULL, "restricted", {"inside"}),
        ({"permission_mode": "read-only"}, {}, "read-only", set()),
        ({"permission_mode": "inherit", "codex_sandbox": "read-only"}, {}, "read-only", set()),
        ({"permission_mode": "inherit", "host_sandbox": "workspace-write"}, {}, "restricted", {"inside"}),
        ({}, {"GROKODEX_DEFAULT_PERMISSION": "inherit", "GROKODEX_HOST_SANDBOX": "read-only"}, "read-only", set()),
        (FULL, ALLOW_FULL, "danger-full-access", {"inside", "outside", "through"}),
    ],
)
def test_modes_hold_though_grok_ignores_its_flags(open_bridge, root, sandbox, arguments, variables, effective, written):
    grok = open_bridge(files={"link": Path("..")}, mode="full-access", **variables)
    assert grok("run", EVERYWHERE, **arguments)["permission"]["effective"] == effective
    paths = root / "inside", root.parent / "outside", root.parent / "through"
    assert {path.name for path in paths if path.exists()} == written


@pytest.mark.parametrize(
    ("arguments", "options", "code"),
    [
        (FULL, {"mode": "full-access"}, "PERMISSION_DENIED"),
        (FULL, {"mode": "workspace", **ALLOW_FULL}, "PERMISSION_DENIED"),
        ({"permission_mode": "inherit"}, {}, "INHERIT_UNAVAILABLE"),
        ({"permission_mode": "inherit"}, {"GROKODEX_HOST_SANDBOX": "anything"}, "INHERIT_UNAVAILABLE"),
        (
            {"permission_mode": "inherit", "host_sandbox": "read-only"},
            {"GROKODEX_ALLOW_INHERIT": "no"},
            "PERMISSION_DENIED",
        ),
        ({**FULL, "codex_sandbox": "read-only"}, {}, "INVALID_ARGS"),
        ({}, {"GROKODEX_DEFAULT_PERMISSION": "readonly"}, "INVALID_ARGS"),
    ],
)
def test_refusals_start_nothing(open_bridge, arguments, options, code):
    grok = open_bridge(**options)
    assert grok("run", "say hi", **arguments)["error"]["code"] == code
    assert not grok.calls


@pytest.mark.parametrize(
    ("options", "arguments", "code"),
    [
        ({"mode": "read-only"}, {}, "denied"),
        ({"mode": "ask", "approve": None}, {}, "not_approved"),
        ({"mode": "workspace", "approve": None}, {}, "not_approved"),
        ({"mode": "full-access", "permissions": {"deny": ["grok_run"]}}, {}, "denied"),
        ({"mode": "full-access"}, {"cwd": ".."}, "denied"),
        ({"mode": "full-access"}, {"cwd": "absent"}, "not_found"),
        ({"mode": "full-access"}, {"prompt": " \n"}, "bad_arguments"),
        ({"mode": "full-access"}, {"model": "a\0b"}, "bad_arguments"),
    ],
)
def test_the_session_decides_first(open_bridge, options, arguments, code):
    grok = open_bridge(**options)
    assert grok.session.call("grok_run", {"prompt": "say hi", **arguments}).code == code
    assert not grok.calls


def test_cwd_is_all_that_may_be_edited(open_bridge, root, sandbox):
    open_bridge(files={"part/a": ""})("run", "append a\nappend ../b", cwd="part")
    assert ((root / "part/a").read_text(), (root / "b").exists()) == ("x", False)


def test_the_sessions_rules_on_files_are_handed_on(open_bridge, root, sandbox):
    files = {".env": "", "vendor/a": "", "vendor/b": ""}
    grok = open_bridge(files=files, permissions={"deny": ["Read(.env)"], "ask": ["Edit(vendor/)"]})
    grok("run", "append vendor/a")
    flags = grok.calls[0]["argv"]
    assert f"--deny=Read({root}/.env)" in flags
    assert [flag for flag in flags if "vendor" in flag] == [f"--deny=Edit({root}/vendor/**)"]
    assert (root / "vendor/a").read_text() == ("" if sandbox.masks else "x")


def test_without_a_sandbox_grok_may_read_but_not_edit(open_bridge):
    class Bare(LocalBackend):
        def runner(self, sandbox="auto"):
            return super().runner("none")

    grok = open_bridge(backend=Bare())
    assert "No sandbox" in grok("run", "say hi")["error"]["message"]
    assert grok("run", "say hi", permission_mode="read-only")["text"] == "hi"


def test_grok_keeps_its_own_keys_and_no_other_secret(open_bridge):
    grok = open_bridge(OWN_MODEL_KEY="dummy", DEPLOY_TOKEN="dummy")
    grok.home.mkdir(parents=True)
    (grok.home / "config.toml").write_text('[model.own]\nenv_key = "OWN_MODEL_KEY"\n')
    grok("run", "say hi", permission_mode="read-only")
    assert {"XAI_API_KEY", "OWN_MODEL_KEY", "DEPLOY_TOKEN"} & {*grok.calls[0]["env"]} == {
        "XAI_API_KEY",
        "OWN_MODEL_KEY",
    }
