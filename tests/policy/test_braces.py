"""Braces in permission rules."""

import json

import pytest
from policy.calls import decisions, settings


@pytest.mark.parametrize(
    "pattern",
    ["{secrets,keys}/*.{pem,key}", "{a,{secrets,keys}}/b.{pem, key}", "/{secrets/b.pem,keys/*.key}", "**/b.{key,pem}"],
)
def test_a_restriction_holds_for_each_alternative(open_session, pattern):
    files = dict.fromkeys(("secrets/b.pem", "keys/b.key", "keys/b.txt"), "old\n")
    session = open_session("claude", files | settings(deny=[f"Read({pattern})"]))
    assert decisions(session, *(f"Read {name}" for name in files)) == ["deny", "deny", "allow"]


def test_braces_are_literal_too_and_hold_in_every_kind_of_restriction(open_session):
    deny = ["Edit({a,b}/**)", "Bash(git {push,reset}:*)", "WebFetch(domain:{a,b}.test)"]
    files = settings(deny=deny) | {"opencode.json": json.dumps({"permission": {"edit": {"*.{pem,key}": "deny"}}})}
    requests = ("Write {a,b}/x", "git reset x", "Fetch https://b.test", "Write c.key")
    assert decisions(open_session("claude", files), *requests) == ["deny"] * 4


def test_braces_in_a_grant_give_no_alternatives(open_session):
    session = open_session(mode="ask", permissions={"allow": ["Edit(*.{md,txt})"]})
    assert decisions(session, "Write a.md") == ["ask"] and "literally" in str(session.problems())


def test_a_restriction_with_too_many_alternatives_asks(open_session):
    assert decisions(open_session(permissions={"deny": [f"Read({'{a,b}' * 40})"]}), "Write x") == ["ask"]
