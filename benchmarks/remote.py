"""Warm calls on a far side that is a local pipe away, beside one bare `sh -c` that does the same."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import Row, compare

from toolkind import RemoteBackend, Session

_TEXT = "".join(f"value_{number} = {number}\n" for number in range(200))
_EDIT = {"file_path": "src/0.py", "old_string": "value_7 =", "new_string": "seven ="}
_WORK = (
    ("Remote read", "Read", {"file_path": "src/0.py"}, "cat -n src/0.py"),
    ("Remote search of 50 files", "Grep", {"pattern": "value_7 ", "output_mode": "content"}, "rg -n 'value_7 ' ."),
    ("Remote edit", "Edit", _EDIT, "sed -i 's/value_7 =/seven =/' src/0.py"),
)


def _call(session: Session, tool: str, arguments: dict[str, str]) -> None:
    result = session.call(tool, arguments)
    assert not result.is_error, result.text


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as root, RemoteBackend("env") as far, Session(root, backend=far) as session:
        Path(root, "src").mkdir()
        for number in range(50):
            Path(root, f"src/{number}.py").write_text(_TEXT)
        reset = partial(Path(root, "src/0.py").write_text, _TEXT)
        for work, tool, arguments, line in _WORK:
            if tool != "Grep" or shutil.which("rg"):
                bare = partial(subprocess.run, ["sh", "-c", line], cwd=root, capture_output=True, check=True)
                yield compare(work, "a bare sh -c", partial(_call, session, tool, arguments), bare, None, reset=reset)
