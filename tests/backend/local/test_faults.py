"""Kills, full disks, crowds and long sessions."""

import errno
import gc
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support import NAMESPACES, edit_call, lay_out, patch, read_call, snapshot, write_call

from toolkind import Session

THREE_FILES = patch(
    *("*** Update File: a.txt", "@@", "-a", "+A", "*** Delete File: b.txt"),
    *("*** Add File: new/c.txt", "+c", "*** Update File: d.txt", "@@", "-d", "+" + "D" * 5000),
)

# Forked from one warm interpreter, so that each kill falls among writes and not into an import.
KILLER = """
import os, random, signal, sys, time
from toolkind import Session

root, body = sys.argv[1], "filler line\\n" * 40_000
session = Session(root, "codex")
flip = lambda old, new: "*** Begin Patch\\n" + "".join(
    f"*** Update File: {name}\\n@@\\n-{old}\\n+{new}\\n" for name in "ab") + "*** End Patch"
seen, timing = set(), random.Random(1)
for _ in range(200):
    for name in "ab":
        with open(f"{root}/{name}", "w") as file:
            file.write(f"old\\n{body}")
    session.prepare("apply_patch", flip("old", "new"))
    ready, tell = os.pipe()
    if (child := os.fork()) == 0:
        os.write(tell, b".")
        while True:
            session.call("apply_patch", flip("old", "new"))
            session.call("apply_patch", flip("new", "old"))
    os.read(ready, 1)
    time.sleep(timing.uniform(0, 0.015))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    os.close(ready), os.close(tell)
    for name in "ab":
        with open(f"{root}/{name}") as file:
            first, rest = file.readline(), file.read()
        assert rest == body, "a damaged file"
        seen.add(first)
print(sorted(seen))
"""

EDITOR = """
import sys
from toolkind import Session

with Session(sys.argv[1]) as session:
    print("ready", flush=True)
    sys.stdin.read()
    for n in range(int(sys.argv[2]), 1000, 10):
        result = session.call("Edit", {"file_path": "f", "old_string": f"<todo {n}>", "new_string": f"<done {n}>"})
        assert not result.is_error, result.text
"""


def test_200_kills_leave_every_file_wholly_old_or_wholly_new(root):
    assert subprocess.check_output([sys.executable, "-c", KILLER, root], text=True) == "['new\\n', 'old\\n']\n"


def test_running_out_of_space_in_the_middle_of_a_patch_changes_nothing(open_session, root):
    session = open_session("codex", {"a.txt": "a\n", "b.txt": "b\n", "d.txt": "d\n"})
    before, limits = snapshot(root), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        result = session.call("apply_patch", THREE_FILES)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.code, "d.txt" in result.text, snapshot(root)) == ("io", True, before)


def test_a_full_disk_in_the_middle_of_a_patch_changes_nothing(root):
    mount = ["mount", "-t", "tmpfs", "-o", "size=24k", "full", root]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    try:
        lay_out(root, {"a.txt": "a\n", "b.txt": "b\n", "d.txt": "d\n"})
        before = snapshot(root)
        with Session(root, "codex") as session:
            assert "d.txt: No space left" in session.call("apply_patch", THREE_FILES).text
        assert snapshot(root) == before
    finally:
        subprocess.run(["umount", root], check=True)


@pytest.mark.parametrize("hard_links", [True, False])
@pytest.mark.parametrize("failing", ["a.txt", "c.txt", "d.txt"])
def test_a_failed_rename_in_the_middle_of_a_patch_changes_nothing(open_session, root, monkeypatch, failing, hard_links):
    def refuse(*_, **__):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    session = open_session("codex", {"a.txt": "a\n", "b.txt": "b\n", "d.txt": "d\n"})
    before, rename = snapshot(root), os.replace
    monkeypatch.setattr(os, "replace", lambda old, new: refuse() if new.endswith(failing) else rename(old, new))
    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    result = session.call("apply_patch", THREE_FILES)
    assert (result.code, failing in result.text, snapshot(root)) == ("io", True, before)
    assert session.undo().code == "not_found"


def test_1000_edits_from_8_threads_and_2_processes_all_land(root):
    lay_out(root, {"sub/f": "".join(f"<todo {n}>\n" for n in range(1000))})
    editor = [sys.executable, "-c", EDITOR, root / "sub"]
    processes = [subprocess.Popen([*editor, first], stdin=subprocess.PIPE, stdout=subprocess.PIPE) for first in "89"]

    def edit(first):
        with Session(root, ["claude", "codex", "opencode", "grok_build"][first % 4]) as session:
            calls = (edit_call(session, "sub/f", f"<todo {n}>", f"<done {n}>") for n in range(first, 1000, 10))
            return [result.text for call in calls if (result := session.call(*call)).is_error]

    for process in processes:
        with process.stdout:
            assert process.stdout.readline() == b"ready\n"  # so that all ten overlap
    for process in processes:
        process.stdin.close()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(edit, range(8))) == [[]] * 8
    assert [process.wait() for process in processes] == [0, 0]
    assert (root / "sub/f").read_text() == "".join(f"<done {n}>\n" for n in range(1000))


def test_10000_calls_leak_nothing(open_session, root, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr("toolkind.records.MAX_CALLS", 200)  # So it is full before the measuring starts.
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    session = open_session(files={"f": "state 0\n", ".cursor/rules/r.mdc": "---\nglobs: f\n---\nBe brief."})

    def work(rounds):
        for n in rounds:
            session.switch(namespace := NAMESPACES[n // 50 % 6])
            assert not session.call(*read_call(namespace, "f")).is_error
            assert not session.call(*edit_call(session, "f", f"state {n}", f"state {n + 1}")).is_error
            assert session.call(*edit_call(session, "f", "absent", "x")).is_error
            assert not session.call(*write_call(namespace, "g", f"{n}\n")).is_error
            if n % 25 == 0:
                session.switch("claude")
                assert session.call("Bash", {"command": "echo hi"}).text == "hi"
                assert not session.call("Grep", {"pattern": "state"}).is_error

    def in_use():
        gc.collect()
        children = psutil.Process().children(recursive=True)
        files = len(snapshot(tmp_path))
        return len(os.listdir("/dev/fd")), threading.active_count(), len(children), files

    tracemalloc.start()
    work(range(300))
    before, memory = in_use(), tracemalloc.get_traced_memory()[0]
    work(range(300, 2800))
    after, growth = in_use(), tracemalloc.get_traced_memory()[0] - memory
    tracemalloc.stop()
    assert all(now <= earlier for now, earlier in zip(after, before, strict=True)), (before, after)
    assert growth < 100_000
    session.close()
    assert os.listdir(tmp_path / "tmp") == []
