"""Codex itself must decide as `policy/codex_guards.py` says, which toolkind's own tests are held to as well."""

import json

import pytest
from policy.codex_guards import HOOKS, PROFILES, TREE, hooks_file, words_in
from support import lay_out

from toolkind import Session

RUN = "exec", "--skip-git-repo-check", "--ephemeral", "--json"


@pytest.fixture(autouse=True)
def _trusted_project(root, home):
    lay_out(root, TREE)
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'[projects."{root}"]\ntrust_level = "trusted"\n')


def outputs(model):
    items = model.requests[-1]["input"]
    return [json.dumps(item["output"]) for item in items if item["type"].endswith("call_output")]


@pytest.mark.parametrize("name", PROFILES)
def test_profiles(codex, model, root, name):
    config, outcomes = PROFILES[name]
    lay_out(root, {".codex/config.toml": config})
    model.script = [("exec_command", {"cmd": line}) for line in outcomes]
    codex(*RUN, "go")
    succeeded = ["exited with code 0" in output for output in outputs(model)]
    assert dict(zip(outcomes, succeeded, strict=True)) == outcomes, outputs(model)


@pytest.mark.parametrize("name", HOOKS)
def test_hooks(codex, model, root, name):
    *_, call, is_made, word = HOOKS[name]
    lay_out(root, {".codex/hooks.json": hooks_file(name)})
    model.script = [call]
    codex(*RUN, "--dangerously-bypass-hook-trust", "go")  # This stands for the user's approval of the test's own hook.
    (output,) = outputs(model)
    assert words_in(output) == [word], output
    assert (root / "made.txt").exists() == is_made


@pytest.mark.parametrize("name", ["exit 2", "Write sees a patch"])
def test_a_hook_gets_the_same_payload_from_both(codex, model, root, name):
    logging = [{"hooks": [{"type": "command", "command": "cat >> ../log; echo >> ../log"}]}]
    lay_out(root, {".codex/hooks.json": json.dumps({"hooks": {"PreToolUse": logging, "PostToolUse": logging}})})
    call = HOOKS[name][3]
    model.script = [call]
    codex(*RUN, "--dangerously-bypass-hook-trust", "go")
    (root / "made.txt").unlink()
    with Session(root, "codex", mode="full-access", trust_project=True) as session:
        session.call(*call)
    payloads = [json.loads(line) for line in (root.parent / "log").read_text().splitlines() if line]
    for theirs, ours in zip(payloads[:2], payloads[2:], strict=True):
        assert theirs.keys() <= ours.keys()
        assert all(theirs[key] == ours[key] for key in ("hook_event_name", "tool_name", "tool_input", "cwd"))
