"""Playing the scenarios in fixtures/, on any backend that can see this machine's files."""

import tomllib
from pathlib import Path

import pytest
from support import lay_out, snapshot

from toolkind import Session

SCENARIOS = [
    pytest.param(scenario, id=scenario["name"])
    for path in sorted(Path(__file__).parent.parent.glob("fixtures/*.toml"))
    for scenario in tomllib.loads(path.read_text("utf-8"))["scenario"]
]


def _build(folder, files):
    for name, entry in files.items():
        entry = {"text": entry} if isinstance(entry, str) else entry
        content = Path(entry["link"]) if "link" in entry else entry.get("text", bytes.fromhex(entry.get("hex", "")))
        lay_out(folder, {name: content})
        if "mode" in entry:
            (folder / name).chmod(int(entry["mode"], 8))
    return snapshot(folder)


def play(scenario, root, **options):
    """Make the calls and check what they leave. Then undo them all, and check that too."""
    before = _build(root, scenario["before"])
    with Session(root, scenario["namespace"], **options) as session:
        changing_calls = 0
        for call in scenario["calls"]:
            result = session.call(call["tool"], call["arguments"])
            assert result.code == call.get("error"), result.text
            assert result.text == call.get("text", result.text)
            assert call.get("shows", "") in result.text
            changing_calls += bool(result.changes)
        assert snapshot(root) == _build(root.parent / "expected", scenario.get("after", scenario["before"]))
        for _ in range(changing_calls):
            assert not (undone := session.undo()).is_error, undone.text
    assert snapshot(root) == before
