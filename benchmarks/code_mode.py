"""What a script adds to the calls that it makes."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import Row, compare

from toolkind import Session

_MOST_ADDED_SECONDS = 0.005
_READ = 'text(await tools.read_file({file_path: "a.txt"}))'


def _call(session: Session, tool: str, arguments: object, times: int = 1) -> None:
    for _ in range(times):
        result = session.call(tool, arguments)
        assert not result.is_error, result.text


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as root, Session(root, "codex_code") as session:
        Path(root, "a.txt").write_text("a line of text\n" * 200)
        read = partial(_call, session, "read_file", {"file_path": "a.txt"})
        row = compare("a script of one read", "the read alone", partial(_call, session, "exec", _READ), read, None)
        yield row._replace(beside="the read alone, plus 5 ms", theirs=row.theirs + _MOST_ADDED_SECONDS, target=1)
        script = partial(_call, session, "exec", f"for (let i = 0; i < 100; i++) {_READ}")
        yield compare("a script of 100 reads", "the reads alone", script, partial(read, times=100), None)
