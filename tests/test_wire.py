import runpy
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
SCRIPT = runpy.run_path(str(PROJECT / "scripts/check_wire.py"))


def test_every_namespace_has_the_real_programs_schemas():
    command = [sys.executable, PROJECT / "scripts/check_wire.py", PROJECT / "fixtures/wire"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def list_of(item, required=()):
    items = {"type": "object", "properties": item, "required": list(required)}
    return {"type": "object", "properties": {"edits": {"type": "array", "items": items}}}


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        (list_of({"at": {"type": "integer", "description": "Where."}}, ["at"]), []),
        (list_of({"at": {"type": "number"}}, ["at"]), ["edits[].at: type is number, not integer"]),
        (list_of({"at": {"type": "integer"}}), ["edits[].at: required is False, not True"]),
        (list_of({"to": {"type": "integer"}}), ["edits[].at: not offered", "edits[].to: not recorded"]),
        ({"type": "object"}, ["edits: not offered"]),
    ],
)
def test_nested_differences_are_found(ours, expected):
    assert list(SCRIPT["schema_differences"](ours, list_of({"at": {"type": "integer"}}, ["at"]))) == expected


def test_unexplained_and_stale_departures_both_fail():
    faults = list(SCRIPT["check_departures"](["claude Read pages: not offered", "grok_build web_fetch: not recorded"]))
    assert "claude Read pages: not offered" in faults
    assert "stale departure: grok_build* web_search: not recorded" in faults
    assert not any("web_fetch" in fault for fault in faults)


@pytest.mark.parametrize(("namespace", "fails"), [("grok_build", False), ("grok_build_concise", True)])
def test_concise_has_half_the_budget(namespace, fails):
    ours, theirs = {"grep": {"description": "x" * 51}}, {"grep": {"description_chars": 100}}
    assert bool(list(SCRIPT["check_budget"](namespace, ours, theirs))) is fails
