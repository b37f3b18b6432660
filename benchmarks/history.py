"""Translating a long history, in which the model read, edited and searched the standard library's files."""

import shutil
import sysconfig
from collections.abc import Iterator
from functools import partial
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Row, compare

from toolkind import Session

MESSAGES = 1000
STDLIB = Path(sysconfig.get_path("stdlib"))
MODULES = ("bisect.py", "copy.py", "fnmatch.py", "glob.py", "queue.py", "shlex.py")
MARK = "# revision {}\n"


def converse(session: Session, messages: int) -> list[dict]:
    """Each reply makes one call, and a third of the calls are edits."""
    history: list[dict] = [{"role": "user", "content": "Tidy up."}]
    for name in MODULES:
        shutil.copy(STDLIB / name, session.root)
        with Path(session.root, name).open("a") as file:
            file.write(MARK.format(0))
    for number, name in zip(count(), cycle(MODULES)):
        if len(history) >= messages:
            break
        old, new = (MARK.format(number // len(MODULES) + step) for step in (0, 1))
        calls = {
            "Read": {"file_path": name, "offset": 10, "limit": 40},
            "Edit": {"file_path": name, "old_string": old, "new_string": new},
            "Grep": {"pattern": "^def ", "path": name, "output_mode": "content"},
        }
        for tool, arguments in calls.items():
            call = {"type": "tool_use", "id": f"toolu_{len(history)}", "name": tool, "input": arguments}
            reply = {"role": "assistant", "content": [{"type": "text", "text": "Next."}, call]}
            history += [reply, *session.respond(reply, "anthropic")]
    return history


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as root, Session(root, "claude") as session:
        history = converse(session, 10 * MESSAGES)
        session.switch("codex")
        short, long = (
            partial(session.translate, part, "anthropic", "openai_responses")
            for part in (history[: MESSAGES + 1], history)
        )
        assert sum(item.get("name") == "apply_patch" for item in long()) == len(history) // 6
        row = compare(f"`translate`, {10 * MESSAGES:,} messages", f"{MESSAGES:,} messages", long, short, None)
        yield Row(f"`translate`, {MESSAGES:,} messages", "a second", row.theirs, 1, 1)
        yield row._replace(beside="ten seconds", theirs=10, target=1)
