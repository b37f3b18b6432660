"""Draw the manual's terminal pictures from what the programs really print."""

import os
import pty
import re
import subprocess
import sys
import tempfile
import textwrap
from html import escape
from pathlib import Path

IMAGES = Path(__file__).parent.parent / "docs/images"
COLUMNS, CHARACTER_WIDTH, LINE_HEIGHT, MARGIN = 104, 7.9, 18, 14
STYLES = {"1": 'font-weight="bold"', "31": 'fill="#ff8a80"', "32": 'fill="#8fe08f"', "36": 'fill="#7fdbec"'}

PROJECT = {
    "price.py": "def total(prices):\n    return max(prices)\n",
    "AGENTS.md": "Keep functions short.\n",
    ".cursor/rules/python.mdc": "---\nglobs: *.py\n---\nAnnotate every function.\n",
    ".claude/settings.json": '{"permissions": {\n"deny": ["Bash(git push:*)"],\n"ask": ["Shell(npm publish:*)"]}}',
}
APPROVAL = """
from toolkind import Session, ask_in_terminal

with Session(".", mode="ask", approve=ask_in_terminal) as session:
    session.call("Edit", {"file_path": "price.py", "old_string": "max", "new_string": "sum"})
"""


def in_terminal(command: list[str], folder: str) -> str:
    """Gives what the command prints to a terminal. Its input is empty, which answers any question with a no."""
    ours, theirs = pty.openpty()
    variables = {"XDG_STATE_HOME": f"{folder}/state", "PATH": os.environ["PATH"]}
    streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
    subprocess.run(command, cwd=f"{folder}/project", env=variables, check=True, **streams)
    return os.read(ours, 1 << 16).decode().replace("\r\n", "\n").strip()


def picture(output: str) -> str:
    rows = []
    for line in output.split("\n"):
        code = re.match(r"\x1b\[(\d+)m", line)
        style = STYLES.get(code[1], "") if code else ""
        plain = re.sub(r"\x1b\[\d+m", "", line)
        rows += [(style, row) for row in textwrap.wrap(plain, COLUMNS, subsequent_indent="    ") or [""]]
    width, height = round(COLUMNS * CHARACTER_WIDTH) + 2 * MARGIN, len(rows) * LINE_HEIGHT + 2 * MARGIN
    texts = [
        f'<text x="{MARGIN}" y="{MARGIN + number * LINE_HEIGHT - 5}" xml:space="preserve" {style}>{escape(row)}</text>'
        for number, (style, row) in enumerate(rows, 1)
    ]
    size = f'width="{width}" height="{height}"'
    font = 'font-family="monospace" font-size="13" fill="#e6e6e6"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}" {font}>'
    return "\n".join([head, f'<rect {size} rx="6" fill="#1e2229"/>', *texts, "</svg>\n"])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in PROJECT.items():
            path = Path(folder, "project", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        approver = in_terminal([sys.executable, "-c", APPROVAL], folder)
        explained = in_terminal(["toolkind", "explain", "--no-home"], folder).replace(folder, "~")
    (IMAGES / "approver.svg").write_text(picture(approver))
    (IMAGES / "explain.svg").write_text(picture(f"$ toolkind explain --no-home\n{explained}"))


if __name__ == "__main__":
    main()
