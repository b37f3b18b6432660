"""The vendors' sandbox settings bind scripts, and not only the command lines that can be read."""

import json

import pytest
from command_support import bash, script
from policy.codex_guards import PROFILES, TREE, profile


@pytest.fixture
def masked(confined, sandbox):
    if sandbox == "landlock":
        pytest.skip("Landlock cannot close a path inside the workspace")
    return lambda files: confined("claude", TREE | files, approve=lambda pending: True)


@pytest.mark.parametrize("name", ["the narrower path wins", "nothing is writable without extends"])
def test_a_codex_profile(masked, name):
    config, outcomes = PROFILES[name]
    session = masked({".codex/config.toml": config})
    assert {line: not script(session, line).is_error for line in outcomes} == outcomes


def test_an_exception_does_not_reopen_a_protected_path(masked, root):
    config = profile({".husky": "read", ".husky/open": "write", "docs": "read"})
    session = masked({".codex/config.toml": config, ".husky/open/a": ""})
    assert script(session, "touch .husky/open/b").is_error and not (root / ".husky/open/b").exists()


def test_claudes_lists(confined, sandbox, root, monkeypatch):
    monkeypatch.setenv("PLAIN_NAME", "value")
    lists = {"filesystem": {"denyWrite": ["a.txt"]}, "credentials": {"envVars": [{"name": "PLAIN_NAME"}]}}
    session = confined("claude", TREE | {".claude/settings.json": json.dumps({"sandbox": lists})})
    assert bash(session, "echo ${PLAIN_NAME-unset}").text == "unset"
    is_bound = script(session, "echo new > a.txt").is_error
    assert is_bound == (sandbox != "landlock") == ("not scripts" not in str(session.problems()))
