"""Starting and ending ripgrep, with a script in its place, and reading its output however it is split up."""

import asyncio
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkind.backend.search import ripgrep_output
from toolkind.backend.search.base import Line, SearchQuery
from toolkind.backend.search.pattern import parse_pattern


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a script on the PATH as `rg`, and gives the file to which it writes its process id."""

    def install(script):
        program, pid_file = tmp_path / "rg", tmp_path / "pid"
        program.write_text(f"#!/bin/sh\necho $$ > {pid_file}\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        return pid_file

    return install


def assert_ended(pid_file):
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid_file.read_text()), 0)


def test_cancelling_ends_it(open_session, stand_in):
    pid_file, session = stand_in("exec sleep 60"), open_session()

    async def cancel():
        call = asyncio.create_task(session.acall("Grep", {"pattern": "x"}))
        while not call.done() and not (pid_file.exists() and pid_file.read_text()):
            await asyncio.sleep(0.01)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call

    asyncio.run(cancel())
    assert_ended(pid_file)


def test_reaching_the_limit_ends_it(open_session, stand_in):
    pid_file = stand_in(r"printf './%s\000' $(seq 200); exec sleep 60")
    assert "truncated" in open_session("opencode").call("glob", {"pattern": "*"}).text
    assert_ended(pid_file)


def test_a_crash_is_an_error_and_not_an_empty_result(open_session, stand_in):
    stand_in("echo out of memory >&2; exit 101")
    result = open_session().call("Grep", {"pattern": "x"})
    assert result.is_error
    assert "out of memory" in result.text


@given(st.integers(1, 400))
def test_output_reads_the_same_in_blocks_of_any_size(size):
    def blocks(text):
        data = text.encode()
        return [data[at : at + size] for at in range(0, len(data), size)]

    output = f"./a\n\nb\x001:{'é€' * 500}\r\n2-\n\n./skip\x001:x\n\n./none\0\n./c\x007:y\n8:y\n9:y\n"
    query = SearchQuery(parse_pattern("x"), 0, 1, False, max_lines=2, width=3)
    assert list(ripgrep_output.lines(blocks(output), lambda path: path != "skip", query)) == [
        ("a\n\nb", [Line(1, True, "é€é", 1000), Line(2, False, "", 0)]),
        ("c", [Line(7, True, "y", 1), Line(8, True, "y", 1)]),
    ]
    assert list(ripgrep_output.counts(blocks("./a\nb\x0012\n./\né\x003\n"), bool)) == [("a\nb", 12), ("\né", 3)]
    assert list(ripgrep_output.paths(blocks("./a\nb\0./é\0"), bool)) == ["a\nb", "é"]
