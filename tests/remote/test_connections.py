"""Connections that drop, and sessions that compete."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import lay_out, snapshot

from toolkind import BackendLost, RemoteBackend, Session
from toolkind.backend.local import LocalBackend

# Passes on so many bytes of its input, and then kills its ssh.
CUT = """
import os, subprocess, sys
ssh, left = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, bufsize=0), int(sys.argv[1])
while left > 0 and (data := os.read(0, min(left, 65536))):
    left -= ssh.stdin.write(data)
ssh.kill()
"""


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def noting_pid(argv, file):
    """The same command, which first adds its process id to a file."""
    return ["sh", "-c", 'echo $$ >>"$0"; exec "$@"', str(file), *argv]


def hang_up(file):
    for pid in file.read_text().split():
        os.kill(int(pid), signal.SIGKILL)


def test_a_connection_cut_in_the_middle_of_a_write_changes_nothing(ssh, root):
    lay_out(root, {"a.txt": "old\n"})
    before = snapshot(root)
    with (
        RemoteBackend([sys.executable, "-c", CUT, "2000000", *ssh]) as backend,
        Session(root, backend=backend) as session,
    ):
        session.call("Read", {"file_path": "a.txt"})
        with pytest.raises(BackendLost, match="was lost"):
            session.call("Write", {"file_path": "a.txt", "content": "new\n" * 1_000_000})
        assert "old" in session.call("Read", {"file_path": "a.txt"}).text  # over a new connection
    assert snapshot(root) == before


def test_a_commit_that_has_begun_is_finished_without_its_connection(ssh, root):
    lay_out(root, {"a.txt": "old\n", "b.txt": "old\n"})
    pids = root.parent / "pids"
    patch = "".join(f"*** Update File: {name}.txt\n@@\n-old\n+new\n" for name in "ab")
    with RemoteBackend(noting_pid(ssh, pids)) as backend, ThreadPoolExecutor() as pool:
        session = Session(root, "codex", backend=backend)
        with LocalBackend().lock([f"{root}/a.txt"]):
            call = pool.submit(session.call, "apply_patch", f"*** Begin Patch\n{patch}*** End Patch")
            eventually(lambda: len(list(root.glob(".toolkind-*"))) == 2)
            hang_up(pids)
            assert isinstance(call.exception(10), BackendLost)
    eventually(
        lambda: {path.name: path.read_text() for path in root.glob("*.txt")} == {"a.txt": "new\n", "b.txt": "new\n"}
    )
    eventually(lambda: len(os.listdir(root)) == 2)


def test_a_command_ends_with_its_connection(ssh, root):
    pids, child = root.parent / "pids", root / "child"
    with RemoteBackend(noting_pid(ssh, pids), is_sandbox=True) as backend, Session(root, backend=backend) as session:
        threading.Thread(target=lambda: (eventually(child.exists), hang_up(pids))).start()
        with pytest.raises(BackendLost):
            session.call("Bash", {"command": "sleep 60 & echo $! >new; mv new child; wait"})
        eventually(lambda: not is_running(child.read_text().strip()))


@pytest.mark.parametrize(
    ("via", "cause"),
    [
        ("no-such-program HOST", "cannot be started"),
        ("sh -c 'echo Permission denied >&2'", "gave no shell. Permission denied"),
        ("sh -c 'sh </dev/null'", "must pass on its input"),
        (lambda command: 1 / 0, "ZeroDivisionError"),
        (lambda command: "The sandbox has expired", "has expired"),
    ],
)
def test_what_gives_no_shell_says_why(via, cause):
    with pytest.raises(BackendLost, match=cause):
        Session("/", backend=RemoteBackend(via))


EDITOR = """
import json, sys
from toolkind import RemoteBackend, Session
via = json.loads(sys.argv[3])
session = Session(sys.argv[1], backend=via and RemoteBackend(via))
session.call("Read", {"file_path": "list"})
print(flush=True), input()
for number in range(8):
    new = f"{sys.argv[2]}{number} END"
    result = session.call("Edit", {"file_path": "list", "old_string": "END", "new_string": new})
    assert not result.is_error, result.text
"""


@pytest.mark.parametrize(
    "far_sides", [("ssh", "ssh", None), ("busybox", "busybox", "busybox")], ids=["ssh and local", "without flock"]
)
def test_processes_lose_no_edit(far_sides, request, root):

    lay_out(root, {"list": "END"})
    vias = [json.dumps(name and request.getfixturevalue(name)) for name in far_sides]
    commands = [[sys.executable, "-c", EDITOR, root, letter, via] for letter, via in zip("abc", vias, strict=True)]
    editors = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) for command in commands
    ]
    for editor in editors:
        editor.stdout.readline()
    for editor in editors:
        editor.stdin.write(b"\n")
    assert [(editor.communicate(), editor.returncode)[1] for editor in editors] == [0, 0, 0]
    assert len(set((root / "list").read_text().split())) == 25
    assert os.listdir(root) == ["list"]
