"""Connections that drop, and sessions that compete."""

import gc
import itertools
import json
import math
import os
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from command_support import eventually
from support import lay_out, snapshot

from toolkind import BackendLost, RemoteBackend, Session
from toolkind.backend.process import Spec
from toolkind.backend.remote.pipes import Pipes
from toolkind.backend.search.base import Scope

# Passes on so many bytes of its input, and then kills its ssh.
CUT = """
import os, subprocess, sys
ssh, left = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, bufsize=0), int(sys.argv[1])
while left > 0 and (data := os.read(0, min(left, 65536))):
    left -= ssh.stdin.write(data)
ssh.kill()
"""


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
    slow_mv = f'#!/bin/sh\nuntil [ -e {root.parent}/go ]; do sleep 0.01; done\nexec {shutil.which("mv")} "$@"'
    lay_out(root.parent, {"bin/mv": slow_mv})
    (root.parent / "bin/mv").chmod(0o755)
    via = noting_pid([*ssh, "env", f"PATH={root.parent}/bin:/usr/bin:/bin"], pids)
    with RemoteBackend(via) as backend, ThreadPoolExecutor() as pool:
        session = Session(root, "codex", backend=backend)
        call = pool.submit(session.call, "apply_patch", f"*** Begin Patch\n{patch}*** End Patch")
        assert eventually(lambda: len(list(root.glob(".toolkind-*"))) == 3)
        hang_up(pids)
        assert isinstance(call.exception(10), BackendLost)
        (root.parent / "go").touch()
    assert eventually(
        lambda: {path.name: path.read_text() for path in root.glob("*.txt")} == {"a.txt": "new\n", "b.txt": "new\n"}
    )
    assert eventually(lambda: len(os.listdir(root)) == 2)


def test_a_command_ends_with_its_connection(ssh, root):
    pids, child = root.parent / "pids", root / "child"
    with RemoteBackend(noting_pid(ssh, pids), is_sandbox=True) as backend, Session(root, backend=backend) as session:
        threading.Thread(target=lambda: eventually(child.exists) and hang_up(pids)).start()
        with pytest.raises(BackendLost):
            session.call("Bash", {"command": "sleep 60 & echo $! >new; mv new child; wait"})
        assert eventually(lambda: not is_running(child.read_text().strip()))


def test_a_session_goes_on_after_a_loss_at_any_point(open_session, root, monkeypatch):
    run, trips_left = Pipes.run, math.inf

    def run_until_lost(transport, script):
        nonlocal trips_left
        if (trips_left := trips_left - 1) < 0:
            raise BackendLost("Cut.")
        return run(transport, script)

    monkeypatch.setattr(Pipes, "run", run_until_lost)
    with RemoteBackend("env") as backend:
        session = open_session("claude", {"a": "text"}, backend=backend)
        session.call("Read", {"file_path": "a"})
        for trips in itertools.count():
            rules = json.dumps({"permissions": {"deny": [f"Read(key{trips})"]}})
            lay_out(root, {".claude/settings.json": rules, f"key{trips}": "", "CLAUDE.md": f"Version {trips}."})
            trips_left = trips
            with suppress(BackendLost):
                session.call("Read", {"file_path": "a"})
                assert trips_left >= 0, "The loss was not raised."
                break
            trips_left = math.inf
            assert session.call("Read", {"file_path": f"key{trips}"}).code == "denied"
            assert f"Version {trips}." in session.instructions()
        trips_left = math.inf
    assert trips > 1


def test_closing_leaves_no_process_on_either_side(ssh, root):
    pids, child = root.parent / "pids", root / "child"
    with RemoteBackend(noting_pid(ssh, pids)) as backend:
        backend.spawn(Spec(["sh", "-c", "sleep 60 & echo $! >new; mv new child; wait"], str(root)))
        assert eventually(lambda: backend.stat(str(child)))
    assert [is_running(pid) for pid in pids.read_text().split()] == [False, False]
    assert not is_running(child.read_text().strip())


# Each takes its arguments as the real program does.
STAND_INS = {
    "ssh HOST": 'shift; echo "Last login: today"; echo Warning >&2; printf "no line feed"; exec sh -c "$*"',
    "docker exec -i NAME": '[ "$1 $2" = "exec -i" ] && shift 3 && exec "$@"',
    "kubectl exec -i POD --": 'echo Defaulted container >&2; [ "$4" = -- ] && shift 4 && exec "$@"',
}


@pytest.mark.parametrize("via", STAND_INS)
def test_each_command_is_one_argument(via, root, monkeypatch):
    program = root.parent / "bin" / via.split()[0]
    lay_out(program.parent, {program.name: f"#!/bin/sh\n{STAND_INS[via]}\n"})
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    text = "a'; touch made; '$(touch made)\n`touch made`.txt"
    with RemoteBackend(via) as backend, Session(root, backend=backend) as session:
        session.call("Write", {"file_path": text, "content": text})
    assert {path.name: path.read_text() for path in root.iterdir()} == {text: text}


def test_a_terminal_is_refused():
    with pytest.raises(BackendLost, match="gave a terminal"):
        RemoteBackend([sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])"]).stat("/")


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


@pytest.mark.parametrize("far_sides", [("ssh", "ssh", None), ("busybox",) * 3], ids=["ssh and local", "without flock"])
def test_separate_backends_lose_no_edit(far_sides, request, open_session, root):
    backends = [name and RemoteBackend(request.getfixturevalue(name)) for name in far_sides]
    sessions = [open_session("claude", {"list": "END"}, backend=backend) for backend in backends]
    start = threading.Barrier(len(sessions))

    def edit(session, letter):
        session.call("Read", {"file_path": "list"})
        start.wait(30)
        for number in range(5):
            new = f"{letter}{number} END"
            result = session.call("Edit", {"file_path": "list", "old_string": "END", "new_string": new})
            assert not result.is_error, result.text

    with ThreadPoolExecutor(len(sessions)) as pool:
        list(pool.map(edit, sessions, "abc"))
    assert len(set((root / "list").read_text().split())) == 16
    assert os.listdir(root) == ["list"]


@pytest.mark.skipif(not shutil.which("rg"), reason="the far side needs ripgrep")
def test_a_search_ends_though_the_far_side_ignores_sigterm(open_session):
    with RemoteBackend(["sh", "-c", 'trap "" TERM; exec "$@"', "sh"]) as backend:
        session = open_session(files={"a.txt": "needle\n"}, backend=backend)
        assert session.call("Grep", {"pattern": "needle"}).text.endswith("a.txt")


@pytest.mark.skipif(not shutil.which("rg"), reason="the far side needs ripgrep")
def test_a_listing_that_is_dropped_as_it_ends_takes_nothing_of_the_next_request(root):
    lay_out(root, {"a.txt": ""})
    with RemoteBackend("env") as backend:
        for _ in range(100):
            entries = backend.search("utf-8").tree(Scope(str(root), math.inf, lambda _: None), None)
            assert next(entries) == ("a.txt", "file")
            entries.close()
            assert backend.stat(str(root)).type == "folder"


@pytest.mark.skipif(not shutil.which("rg"), reason="the far side needs ripgrep")
def test_a_backend_that_is_dropped_after_a_search_hangs_up(root):
    pids = root.parent / "pids"
    backend = RemoteBackend(noting_pid([], pids))
    scope = Scope(str(root), math.inf, backend.stat)
    assert list(backend.search("utf-8").files(scope)) == []
    del backend, scope
    gc.collect()
    assert not is_running(pids.read_text().strip())
