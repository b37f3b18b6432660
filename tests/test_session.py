import asyncio
import json
import os
import subprocess
import sys
import threading

import pytest
from support import patch

from toolkind import Answer, Session

EDIT = ("Edit", {"file_path": "a.txt", "old_string": "one", "new_string": "two"})
WRITE = ("Write", {"file_path": "a.txt", "content": "whole\n"})
FILES = {"a.txt": "one\n"}


def test_prepare_shows_the_diff_and_writes_nothing(open_session, root):
    pending = open_session(files=FILES).prepare(*EDIT)
    assert pending.decision == "allow"
    assert pending.diff == "--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,1 @@\n-one\n+two\n"
    assert (root / "a.txt").read_text() == "one\n"
    assert pending.run().diff == pending.diff


def test_the_diff_is_one_that_git_applies(open_session, root, tmp_path):
    old = "".join(f"line {number}\n" for number in range(12_000)) + "end"
    new = old.replace("line 5\n", "").replace("line 9\n", "nine\n\n").replace("line 11000\n", "x\n") + "ed"
    session = open_session(files={"a.txt": old})
    session.call("Read", {"file_path": "a.txt", "allow_large": True})
    diff = session.prepare("Write", {"file_path": "a.txt", "content": new}).diff
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=root, check=True)
    assert (root / "a.txt").read_text() == new
    assert diff.count("\n") < 40


def test_a_call_that_would_fail_is_a_deny_that_gives_its_error(open_session):
    pending = open_session().prepare(*EDIT)
    assert (pending.decision, pending.run(approved=pending.token).code) == ("deny", "not_found")


def test_a_token_from_another_process_runs_the_call(open_session, root):
    session = open_session(files=FILES, mode="ask")
    script = f"import toolkind; print(toolkind.Session({str(root)!r}, mode='ask').prepare(*{EDIT!r}).token)"
    token = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    assert session.prepare(*EDIT).run().code == "not_approved"
    assert session.prepare(*EDIT).run(approved="0" * 64).code == "stale"
    assert not session.prepare(*EDIT).run(approved=token).is_error


def test_a_file_that_changes_while_someone_is_asked_is_not_written(open_session, root):
    def approve(pending):
        # Another session can write, so no lock is held during the question.
        Session(root).call("Edit", {"file_path": "a.txt", "old_string": "one", "new_string": "one, and more"})
        return True

    assert open_session(files=FILES, mode="ask", approve=approve).call(*EDIT).code == "stale"
    assert (root / "a.txt").read_text() == "one, and more\n"


def test_a_refusal_carries_the_persons_message(open_session):
    result = open_session(files=FILES, mode="ask", approve=lambda _: Answer(False, "Use tabs.")).call(*EDIT)
    assert (result.code, "Use tabs." in result.text) == ("not_approved", True)


def test_an_async_approver_runs_on_the_callers_loop(open_session):
    threads = []

    async def approve(pending):
        threads.append(threading.current_thread())
        return True

    session = open_session(files=FILES, mode="ask", approve=approve)
    assert not asyncio.run(session.acall(*EDIT)).is_error
    assert threads == [threading.current_thread()]
    session.call("Read", {"file_path": "a.txt"})
    assert not session.call(*WRITE).is_error


def test_a_call_that_is_cancelled_while_asking_writes_nothing(open_session, root):
    async def main():
        asked = asyncio.Event()

        async def approve(pending):
            asked.set()
            await asyncio.sleep(60)
            return True

        task = asyncio.create_task(open_session(files=FILES, mode="ask", approve=approve).acall(*EDIT))
        await asked.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert (root / "a.txt").read_text() == "one\n"


def test_undo_refuses_when_a_file_has_changed_since(open_session, root):
    session = open_session("codex")
    session.call("apply_patch", patch("*** Add File: a", "+a", "*** Add File: b", "+b"))
    (root / "b").write_text("mine")
    assert session.undo().code == "stale"
    assert sorted(os.listdir(root)) == ["a", "b"]


def test_the_journal_is_bounded(open_session):
    session = open_session()
    for number in range(210):
        session.call("Write", {"file_path": "a.txt", "content": str(number)})
    assert [session.undo().is_error for _ in range(201)] == [False] * 200 + [True]


def test_state_is_json_without_content_unless_asked(open_session, root):
    first = open_session("opencode", FILES)
    first.call("read", {"filePath": "a.txt"})
    first.call("edit", {"filePath": "a.txt", "oldString": "one", "newString": "a secret"})
    assert "secret" not in json.dumps(first.state())
    plain = open_session(None, state=json.loads(json.dumps(first.state())))
    assert (plain.namespace, plain.prepare(*WRITE).decision, plain.undo().code) == ("opencode", "allow", "not_found")
    open_session(state=json.loads(json.dumps(first.state(journal=True)))).undo()
    assert (root / "a.txt").read_text() == "one\n"


def test_a_journal_from_another_workspace_undoes_nothing(open_session, root, tmp_path):
    first = open_session(files=FILES)
    first.call(*EDIT)
    (tmp_path / "other").mkdir()
    with Session(tmp_path / "other", state=first.state(journal=True)) as second:
        assert second.undo().code == "denied"
    assert (root / "a.txt").read_text() == "two\n"


def test_a_large_file_is_the_same_by_size_and_time(open_session, root):
    session = open_session(files={"a.txt": "line\n" * 300_000})
    session.call("Read", {"file_path": "a.txt", "allow_large": True})
    assert session.prepare(*WRITE).decision == "allow"
    os.utime(root / "a.txt", (1, 1))
    assert session.call(*WRITE).code == "stale"


def test_a_write_leaves_other_hard_links_and_keeps_the_owner(open_session, root):
    session = open_session(files=FILES)
    os.link(root / "a.txt", root / "twin")
    if os.geteuid() == 0:
        os.chown(root / "a.txt", 1234, 1234)
    session.call(*EDIT)
    assert (root / "twin").read_text() == "one\n"
    assert (root / "a.txt").stat()[4:6] == (root / "twin").stat()[4:6]


def test_extra_roots_and_home_are_only_reached_when_given(open_session, tmp_path):
    (tmp_path / "notes.txt").write_text("far")
    for path in ("../notes.txt", "~/notes.txt"):
        assert open_session().call("Read", {"file_path": path}).code == "denied"
        assert open_session(extra_roots=[tmp_path], home=tmp_path).call("Read", {"file_path": path}).text == "1\tfar"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"namespace": "cursor"}, ValueError),
        ({"mode": "yolo"}, ValueError),
        ({"state": {"version": 99}}, ValueError),
        ({"state": ["junk"]}, ValueError),
        ({"encoding": "base64"}, LookupError),
        ({"tools": "Read"}, TypeError),
    ],
)
def test_a_harnesss_mistake_raises(root, options, error):
    with pytest.raises(error):
        Session(root, **options)


def test_a_missing_root_and_a_closed_session_raise(root):
    with pytest.raises(NotADirectoryError):
        Session(root / "missing")
    with Session(root) as session:
        pending = session.prepare(*WRITE)
    for run in (lambda: session.call(*WRITE), pending.run):
        with pytest.raises(RuntimeError, match="closed"):
            run()


def test_claudes_relative_paths_start_where_its_shell_is(open_session, root):
    session = open_session(files={"a.txt": "top\n", "sub/a.txt": "one\n"})
    session.call("Bash", {"command": "cd sub"})
    assert not session.call(*EDIT).is_error
    session.call("Write", {"file_path": "b.txt", "content": "new"})
    assert [(root / name).read_text() for name in ("a.txt", "sub/a.txt", "sub/b.txt")] == ["top\n", "two\n", "new"]
    assert session.call("Grep", {"pattern": "t", "output_mode": "content"}).text == "a.txt:1:two"
    assert session.call("Glob", {"pattern": "a.txt", "path": ".."}).text.split() == [f"{root}/a.txt", "a.txt"]
    session.switch("opencode")
    assert "1: top" in session.call("read", {"filePath": "a.txt"}).text
