"""Commands through `Session`, beside a bare `bash -c`."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial

from timing import Row, compare

from toolkind import CommandOptions, Session

_WORK = (
    ("landlock", "Run `true`", "true", 0.5),
    ("landlock", "Run `echo hello && cd .`", "echo hello && cd .", None),
    ("landlock", "Print 100 MB", "head -c 100000000 /dev/zero", None),
    ("bubblewrap", "Run `true`", "true", None),
)


def _run(session: Session, line: str) -> None:
    result = session.call("Bash", {"command": line})
    assert not result.is_error, result.text


def rows() -> Iterator[Row]:
    for sandbox, work, line, target in _WORK:
        with tempfile.TemporaryDirectory() as root, Session(root, commands=CommandOptions(sandbox=sandbox)) as session:
            if session.sandbox:
                bare = partial(subprocess.run, ["bash", "-c", line], cwd=root, capture_output=True, check=True)
                yield compare(f"{work} under {sandbox}", "a bare bash -c", partial(_run, session, line), bare, target)
