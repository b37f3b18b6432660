"""What checkpoints add to a command, beside the snapshots of a shadow git repository.

The trees are copies of the Python files that are installed here, so that their sizes and folders are real.
"""

import itertools
import os
import shutil
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pydantic
from timing import Row, Work, compare

from toolkind import Session

_SIZES = (10_000, 100_000)


def _lay_out(root: Path, count: int) -> None:
    """Each copy gets a line of its own, or git would store only the first."""
    tops = {Path(sysconfig.get_path("stdlib")), Path(pydantic.__file__).parents[1]}
    sources = [path for top in sorted(tops) for path in sorted(top.rglob("*.py")) if path.stat().st_size < 30_000]
    for number, source in zip(range(count), itertools.cycle(sources)):
        path = root / str(number // len(sources)) / source.relative_to(source.anchor)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source.read_bytes() + b"# %d\n" % number)
    os.sync()
    time.sleep(1)  # Git looks again at the files that are as new as its index.


def _seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _run(session: Session, line: str) -> None:
    result = session.call("Bash", {"command": line})
    assert not result.is_error, result.text


def _rows(folder: Path, count: int) -> Iterator[Row]:
    root = folder / "work"
    _lay_out(root, count)
    environment = os.environ | {"GIT_DIR": str(folder / "shadow"), "GIT_WORK_TREE": str(root)}
    shell = partial(subprocess.run, shell=True, cwd=root, env=environment, capture_output=True, check=True)
    shell("git init")
    snapshot = partial(shell, "git add -A && git write-tree")
    write = "echo more >>notes.txt"
    with Session(root, checkpoints=folder / "store") as session, Session(root, checkpoints=False) as plain:
        _run(session, "true")  # The sandbox starts.
        first = _seconds(partial(_run, session, write))
        cut_short = ", cut short by the scan's limit" if session.problems() else ""
        work = f"First covered command, {count:,} files{cut_short}"
        yield Row(work, "git's first snapshot", first, _seconds(snapshot), 10)
        later = partial(_run, session, write)
        yield compare(f"Later covered command, {count:,} files", "a later snapshot", later, snapshot, 1)
        read_only = (partial(_run, each, "true") for each in (session, plain))
        yield compare(f"Read-only command, {count:,} files", "checkpoints=False", *read_only, 0.9)
        assert session.undo().text.startswith("Restored notes.txt.") and (cut_short or not session.problems())


def rows() -> Iterator[Row]:
    for count in _SIZES if shutil.which("git") else ():
        with tempfile.TemporaryDirectory() as folder:
            yield from _rows(Path(folder), count)
