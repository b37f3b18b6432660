"""A ready approver for programs that run in a terminal."""

from __future__ import annotations

import os
import re
import sys
import threading
import unicodedata
from typing import TYPE_CHECKING

from toolkind.services import Answer

if TYPE_CHECKING:
    from toolkind.approval import Pending

_RESET, _BOLD = "\x1b[0m", "\x1b[1m"
_COLOURS = {"+": "\x1b[32m", "-": "\x1b[31m", "@": "\x1b[36m"}
_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_PROMPT = "Allow? [y]es, [a]lways in this session, [n]o, or no and a message for the model: "

_one_question_at_a_time = threading.Lock()


def printable(text: str) -> str:
    """Spell out, as in `\\x1b`, each character that could move the cursor, or recolour or reorder what is shown."""

    def spelled(found: re.Match[str]) -> str:
        is_unseen = unicodedata.category(found[0]) in ("Cc", "Cf", "Cs", "Zl", "Zp")
        return ascii(found[0])[1:-1] if is_unseen else found[0]

    return re.sub(r"[^\t\n -~]", spelled, text.replace("\r\n", "\n"))


def coloured(diff: str) -> str:
    """Give a unified diff in ANSI colours, safe to print."""
    lines, left = [], 0
    for line in printable(diff).split("\n"):
        # Within a hunk, `--- a` is a removed line and no header.
        is_header = left <= 0 and line.startswith(("--- ", "+++ "))
        if hunk := _HUNK.match(line):
            left = int(hunk[1] or 1) + int(hunk[2] or 1)
        else:
            left -= {" ": 2, "+": 1, "-": 1}.get(line[:1], 0)
        style = _BOLD if is_header else _COLOURS.get(line[:1])
        lines.append(f"{style}{line}{_RESET}" if style else line)
    return "\n".join(lines)


def ask_in_terminal(pending: Pending) -> Answer:
    """Show the `pending` call on stderr and read the answer from stdin. Anything but a yes is a no."""
    in_colour = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    shown = coloured(pending.preview) if in_colour and pending.diff else printable(pending.preview)
    heading = printable(f"{pending.tool} needs approval: {pending.reason}")
    with _one_question_at_a_time:
        if sys.stdin.isatty():  # What was typed before the question appeared is no answer to it.
            import termios

            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        print(f"\n{shown.rstrip()}\n\n{heading}\n{_PROMPT}", end="", file=sys.stderr, flush=True)
        reply = sys.stdin.readline().strip()
    match reply.lower():
        case "y" | "yes":
            return Answer(True)
        case "a" | "always":
            return Answer(True, remember=True)
    return Answer(False, re.sub(r"(?i)^no?\b[\s,:.]*", "", reply))
