"""What a large settings file costs a new session."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import json5
from timing import Row, compare

from toolkind import Session

SIZE = 60_000


def _config() -> str:
    """Write an `opencode.jsonc` with comments and trailing commas, whose size is in agents and their rules."""
    rules = {f"tool{n} *": ("allow", "ask", "deny")[n % 3] for n in range(60)}
    agent = {"description": "Reviews one part", "prompt": "Read the change, and list its faults. " * 12}
    lines = ["{", f'  "permission": {json.dumps({"bash": rules}, indent=2)},', '  "agent": {']
    while sum(map(len, lines)) < SIZE:
        entry = json.dumps(agent | {"permission": {"edit": "deny", "bash": {"git push *": "deny"}}}, indent=2)
        lines += ["    // This one only reads.", f'    "agent{len(lines)}": {entry},']
    return "\n".join([*lines, "  },", "}"])


def _start(root: Path) -> None:
    with Session(root, "opencode") as session:
        session.tools()
        assert "agent3" in session.instructions()
        assert session.prepare("read", {"filePath": "a.env"}).decision == "ask"


def rows() -> Iterator[Row]:
    text = _config()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "opencode.jsonc").write_text(text)
        (root / "a.env").write_text("A=1\n")
        # The aim is 20 ms on a machine where json5 takes 200 ms.
        work = f"A new session's tools, instructions and first decision, with {SIZE // 1000} KB of opencode.jsonc"
        yield compare(work, "one json5 parse of it", lambda: _start(root), lambda: json5.loads(text), 10)
