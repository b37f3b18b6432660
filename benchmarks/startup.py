"""What a new process pays."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import Row, compare

OURS = "import toolkind; toolkind.Session('.', 'codex').tools('openai_responses')"
THEIRS = """
from agents import function_tool

@function_tool
def read_file(path: str, offset: int = 1) -> str:
    '''Read a file.'''

read_file.params_json_schema
"""
FLOOR = "import pydantic; pydantic.create_model('Read', path=str).model_json_schema()"
"""No start can be quicker than this, since parameters are pydantic models."""
PATCH = "*** Begin Patch\n*** Update File: f.txt\n@@\n-old\n+new\n*** End Patch"


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as root:

        def command(program: str, *arguments: str) -> partial[object]:
            path = Path(sys.executable).with_name(program)
            return partial(subprocess.run, [path, *arguments], cwd=root, check=True, capture_output=True)

        reset = partial(Path(root, "f.txt").write_text, "old\n")
        empty = command("python", "-c", "")
        ours, theirs = command("python", "-c", OURS), command("python", "-c", THEIRS)
        yield compare("import and export schemas", "openai-agents", ours, theirs, 6)
        yield compare("pydantic alone, with one model", "empty Python", command("python", "-c", FLOOR), empty, None)
        yield compare(
            "the apply_patch command", "empty Python", command("apply_patch", PATCH), empty, 1 / 4, reset=reset
        )
        for tool, arguments in (
            ("Read", '{"file_path": "f.txt"}'),
            ("Edit", '{"file_path": "f.txt", "old_string": "old", "new_string": "new"}'),
            ("Bash", '{"command": "true"}'),
        ):
            call = command("toolkind", "call", "--no-home", tool, arguments)
            yield compare(
                f"toolkind call {tool}", "empty Python", call, empty, 1 / 12 if tool == "Read" else None, reset=reset
            )
