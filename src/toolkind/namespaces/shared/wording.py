"""Phrases, number formats and the patch language. A namespace can use these without loading any action."""

from collections.abc import Sequence

IN_WORKSPACE = "Paths must lie inside the workspace."
REGEX = "ripgrep regex (no look-around; escape ( [ {{ to match them)"
NARROW = "Narrow the path or the pattern."

PATCH_LANGUAGE = """\
Add, change, move or delete files with one patch. It applies wholly or not at all.

*** Begin Patch
*** Add File: notes/new.md
+every line of a new file starts with +
*** Delete File: old.txt
*** Update File: src/app.py
*** Move to: src/main.py
@@ def start():
     unchanged line
-    removed line
+    added line
*** End Patch

`Move to` is optional. Each hunk opens with `@@`, alone or followed by a whole line from above the change, such as \
its def or class line. Begin each line of a hunk with a space, - or +. Give about three unchanged lines on each side, \
and no line numbers: each hunk should fit one place only, so keep them in file order. Put `*** End of File` after a \
hunk that must fit at the very end. Paths are relative to the workspace, and must lie inside it. `Add File` replaces \
an existing file only if you have read all of it, or after a `Delete File` for it."""

# The grammar holds a model to that language while it writes, and is in LLGuidance's dialect of Lark.
# Each terminal is a whole line, so the lexer never looks past a line's end.
PATCH_GRAMMAR = r"""start: BEGIN section+ END
section: ADD_FILE NEW_LINE* | DELETE_FILE | UPDATE_FILE (MOVE_TO hunks? | hunks)
hunks: HUNK_START* body (HUNK_START+ body)* END_OF_FILE?
body: (OLD_LINE | NEW_LINE)+

BEGIN: "*** Begin Patch\n"
END: "*** End Patch" "\n"?
ADD_FILE: "*** Add File: " PATH
DELETE_FILE: "*** Delete File: " PATH
UPDATE_FILE: "*** Update File: " PATH
MOVE_TO: "*** Move to: " PATH
END_OF_FILE: "*** End of File\n"
HUNK_START: "@@\n" | "@@ " REST
OLD_LINE: (" " | "-") REST
NEW_LINE: "+" REST
PATH: /\S/ REST
REST: /[^\n]*\n/
"""


def numbered(lines: Sequence[str], first: int, form: str, width: int, cut_mark: str) -> str:
    """Put each line and its number into `form`, such as `"%d: %s"`. A line longer than `width` is cut and marked."""
    if max(map(len, lines), default=0) > width:
        lines = [line[:width] + cut_mark if len(line) > width else line for line in lines]
    return "\n".join(map(form.__mod__, enumerate(lines, first)))


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
