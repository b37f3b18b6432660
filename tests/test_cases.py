"""Plays the cases in fixtures/cases, whose format fixtures/README.md gives."""

import json
import os
import re
from base64 import b64decode
from pathlib import Path

import pytest
from support import lay_out

from toolkind import Session

CASES = [
    json.loads(line)
    for path in sorted(Path(__file__).parents[1].glob("fixtures/cases/*.jsonl"))
    for line in path.read_bytes().splitlines()
]
LONG_AGO = 1_700_000_000


def as_table(entry):
    return {"text": entry} if isinstance(entry, str) else entry


def bytes_of(entry):
    return entry["text"].encode() if "text" in entry else b64decode(entry["base64"])


def put(root, name, entry):
    if entry is None:
        (root / name).unlink()
    elif "dir" in entry:
        (root / name).mkdir(parents=True, exist_ok=True)
    elif "symlink" in entry:
        lay_out(root, {name: Path(entry["symlink"])})
    else:
        lay_out(root, {name: bytes_of(entry)})
        if "mode" in entry:
            (root / name).chmod(int(entry["mode"], 8))


def assert_holds(path, entry):
    if entry is None:
        assert not os.path.lexists(path)
    elif "dir" in entry:
        assert path.is_dir()
    elif "symlink" in entry:
        assert os.readlink(path) == entry["symlink"]
    else:
        assert path.read_bytes() == bytes_of(entry)
        if "mode" in entry:
            assert f"{path.stat().st_mode & 0o777:o}" == entry["mode"]


class Placeholders:
    """Fills in `{root}`, and `{taskN}` for the task ids that results have shown."""

    def __init__(self, root):
        self.root = root
        self.tasks = {}

    def learn(self, text):
        self.tasks |= dict.fromkeys(re.findall("<task-id>(.*?)</task-id>", text))

    def fill(self, text, quote=str):
        text = text.replace("{root}", quote(str(self.root)))
        for number, task in enumerate(self.tasks, 1):
            text = text.replace(f"{{task{number}}}", quote(task))
        return text


def text_of(step, session, placeholders):
    if "instructions" in step:
        return session.instructions()
    if "problems" in step:
        return "\n".join(map(str, session.problems()))
    result = session.call(step["tool"], json.loads(placeholders.fill(json.dumps(step["args"]))))
    assert step.get("error") in (None, result.is_error), result.text
    placeholders.learn(result.text)
    return result.text


def assert_says(text, step, placeholders):
    if "text" in step:
        assert text == placeholders.fill(step["text"])
    if "regex" in step:
        assert re.fullmatch(placeholders.fill(step["regex"], re.escape), text, re.DOTALL), text
    for part in step.get("contains", ()):
        assert placeholders.fill(part) in text
    for part in step.get("lacks", ()):
        assert placeholders.fill(part) not in text


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, root):
    for name, entry in case["files"].items():
        put(root, name, as_table(entry))
    for modified, name in enumerate(case["files"], LONG_AGO):
        os.utime(root / name, (modified, modified), follow_symlinks=False)

    options = dict(case.get("session", {}))
    options["root"] = root / options.get("root", "")
    options["approve"] = (lambda pending: True) if options.get("approve", True) else None
    placeholders = Placeholders(root)
    with Session(namespace=case["namespace"], **options) as session:
        for step in case["steps"]:
            if "write" in step:
                for name, entry in step["write"].items():
                    put(root, name, as_table(entry))
            else:
                assert_says(text_of(step, session, placeholders), step, placeholders)

    for name, entry in case.get("after", {}).items():
        assert_holds(root / name, as_table(entry))
