"""Confined commands through `Session`, beside a bare `bash -c`, and in a large tree beside a small one."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from timing import Row, compare

from toolkind import CommandOptions, Session
from toolkind.backend.process import SandboxChoice

_BARE = "a bare bash -c"
_DENY = {"deny": ["Read(*.pem)"]}


@contextmanager
def _session(sandbox: SandboxChoice = "auto", files: int = 0, hidden: int = 0) -> Iterator[Session]:
    """A session on a git repository, with 20 files to a folder, and a deny rule if any file is to be hidden."""
    with tempfile.TemporaryDirectory() as root:
        subprocess.run(["git", "init", "-q", root], check=True)
        for number in range(files):
            folder = Path(root, str(number // 2000), str(number // 20))
            if number % 20 == 0:
                folder.mkdir(parents=True)
            (folder / f"{number}.{'pem' if number < hidden else 'txt'}").touch()
        with Session(root, commands=CommandOptions(sandbox=sandbox), permissions=_DENY if hidden else None) as session:
            yield session


def _run(session: Session, line: str) -> None:
    result = session.call("Bash", {"command": line})
    assert not result.is_error, result.text


def _beside_bash(session: Session, work: str, line: str, target: float | None) -> Row:
    bare = partial(subprocess.run, ["bash", "-c", line], cwd=session.root, capture_output=True, check=True)
    return compare(f"{work} under {session.sandbox}", _BARE, partial(_run, session, line), bare, target)


def rows() -> Iterator[Row]:
    for sandbox in ("namespaces", "bubblewrap", "landlock"):
        with _session(sandbox) as session:
            if session.sandbox:
                yield _beside_bash(session, "Run `true`", "true", 1 / 3)
    with _session() as session:
        if session.sandbox not in ("namespaces", "bubblewrap"):
            return
        yield _beside_bash(session, "Run `: > made && cd .`", ": > made && cd .", None)
        yield _beside_bash(session, "Print 100 MB", "head -c 100000000 /dev/zero", None)
    with _session(files=400, hidden=400) as session:
        yield _beside_bash(session, "Run `true` with 400 hidden files", "true", 1 / 10)
    with _session(files=200_000, hidden=1) as large, _session(files=20, hidden=1) as small:
        work = "Run `true` with a deny rule in 200,000 files"
        yield compare(work, "the same in 20 files", partial(_run, large, "true"), partial(_run, small, "true"), 0.8)
