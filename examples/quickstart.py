"""Change a copy of Python's `json` package once in each namespace, show the diffs, and undo them all."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from toolkind import CallFinished, Event, Result, Session
from toolkind.terminal import coloured

PATCH = """*** Begin Patch
*** Update File: json/encoder.py
@@
-INFINITY = float('inf')
+INFINITY = float('inf')  # patched the Codex way
*** End Patch"""
SCRIPT = """
const found = await tools.grep_files({pattern: "^import re$", path: "json"});
await tools.apply_patch(`*** Begin Patch
*** Add File: json/USERS.md
+${found.split("\\n").length} modules import re.
*** End Patch`);
"""


def call(session: Session, tool: str, arguments: object) -> Result:
    result = session.call(tool, arguments)
    if result.is_error:
        sys.exit(result.text)
    return result


def show_change(event: Event) -> None:
    """This hears of every call, those inside a script too."""
    if isinstance(event, CallFinished) and (diff := event.result.diff):
        print(f"== {event.tool}\n{event.result.text.rstrip()}\n")
        print(coloured(diff) if sys.stdout.isatty() else diff)


def change_everything(session: Session) -> None:
    session.switch("grok_build")
    old = "import re\n"
    call(
        session, "search_replace", {"file_path": "json/scanner.py", "old_string": old, "new_string": "import os, re\n"}
    )

    session.switch("grok_build_concise")
    call(session, "write", {"file_path": "json/NOTES.md", "content": "A copy to play with.\n"})

    session.switch("grok_build_hashline")
    first_line = call(session, "hashline_read", {"target_file": "json/tool.py", "limit": 1}).text
    edit = {"op": "insert_after", "anchor": first_line.partition("→")[0], "content": "(Edited by anchor.)"}
    call(session, "hashline_edit", {"file_path": "json/tool.py", "edits": [edit]})

    session.switch("codex")
    call(session, "apply_patch", PATCH)

    # Today's GPT models call the same tool from JavaScript. Without the `code` extra, they get "codex" instead.
    session.switch(model="gpt-6")
    if session.namespace == "codex_code":
        call(session, "exec", SCRIPT)

    session.switch("gemini")
    call(session, "write_file", {"file_path": "json/TODO.md", "content": "- Try Gemini's tools.\n"})

    session.switch("opencode")
    call(
        session, "edit", {"filePath": "json/decoder.py", "oldString": "NaN = float", "newString": "NaN: float = float"}
    )

    # This quote has lost its indentation, as a model's often does. The new line gets the file's.
    session.switch("claude")
    old = "self.lineno = lineno\nself.colno = colno"
    new = "self.lineno = lineno\nself.line = lineno\nself.colno = colno"
    call(session, "Edit", {"file_path": "json/decoder.py", "old_string": old, "new_string": new})


def contents(root: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        shutil.copytree(Path(json.__file__).parent, root / "json", ignore=shutil.ignore_patterns("__pycache__"))
        original = contents(root)
        with Session(root, on_event=show_change, checkpoints=Path(folder, "checkpoints")) as session:
            change_everything(session)
            while not (undone := session.undo()).is_error:
                print(undone.text)
        if contents(root) != original:
            sys.exit("Undo left a difference.")
        print("Every byte is as it was.")


if __name__ == "__main__":
    main()
