"""A patch that is interrupted anywhere, in any way, leaves all old or all new."""

import asyncio
import fcntl
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import lay_out, patch, snapshot

from toolkind import BackendLost, RemoteBackend, Session
from toolkind.backend.remote import backend

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

FILES = {"a": "a\n", "gone": "gone\n", "sub/moved": "only copy\n", "link": Path("a"), "z": "z\n"}
SECTIONS = [
    ["*** Update File: a", "@@", "-a", "+A"],
    ["*** Delete File: gone", "*** Add File: gone/now/folder", "+new"],
    ["*** Update File: sub/moved", "*** Move to: new/place"],
    ["*** Delete File: link"],
    ["*** Update File: z", "@@", "-z", "+Z"],
]
PATCH = patch(*itertools.chain(*SECTIONS))
STEPS = ("open", "write", "pwrite", "link", "symlink", "replace", "unlink", "mkdir", "rmdir", "fchmod", "ftruncate")
needs_root = pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("unshare"), reason="mounting needs root")
both_backends = pytest.mark.parametrize("via", [None, "env"], ids=["local", "remote"])


@pytest.fixture(autouse=True)
def records(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state/toolkind/writes"


def fresh(root):
    shutil.rmtree(root)
    lay_out(root, FILES)
    return snapshot(root)


def apply(root, text=PATCH, via=None):
    with Session(root, "codex", backend=via and RemoteBackend(via)) as session:
        return session.call("apply_patch", text)


def reopen(root, via=None):
    with Session(root, backend=via and RemoteBackend(via)) as session:
        return " ".join(problem.message for problem in session.problems() if "earlier session" in problem.message)


def interrupt_at(point, interrupt, monkeypatch, steps=STEPS):
    """Each step has two points, just before and just after it. The list that is given fills when the point is met."""
    points, met = itertools.count(), []

    def pass_point():
        if next(points) == point:
            met.append(point)
            interrupt()

    def wrap(real):
        def step(*arguments, **options):
            pass_point()
            result = real(*arguments, **options)
            pass_point()
            return result

        return step

    for name in steps:
        monkeypatch.setattr(os, name, wrap(getattr(os, name)))
    return met


def ctrl_c():
    raise KeyboardInterrupt


def in_child(work):
    """The signal that ended it, or 0."""
    if (child := os.fork()) == 0:
        try:
            work()
        finally:
            os._exit(0)
    return -os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def killed_at(point, root, monkeypatch, text=PATCH, steps=STEPS, number=signal.SIGKILL, run=apply):
    def work():
        interrupt_at(point, lambda: os.kill(os.getpid(), number), monkeypatch, steps)
        run(root, text)

    return in_child(work)


@pytest.fixture(params=[1, 2])
def shuffled(request, root):
    """A patch with its sections in a seeded order, and the two states in which it may leave the workspace."""
    text = patch(*itertools.chain(*random.Random(request.param).sample(SECTIONS, len(SECTIONS))))
    old = fresh(root)
    assert not apply(root, text).is_error
    return text, [old, snapshot(root)]


def test_an_exception_at_each_step(root, shuffled):
    text, states = shuffled
    seen = set()
    for point in itertools.count():
        fresh(root)
        with Session(root, "codex") as session, pytest.MonkeyPatch.context() as monkeypatch:
            met = interrupt_at(point, ctrl_c, monkeypatch)
            try:
                session.call("apply_patch", text)
            except KeyboardInterrupt:
                seen.add(states.index(snapshot(root)))
        if not met:
            break
    assert seen == {0, 1}


def test_a_kill_at_each_step(root, shuffled, monkeypatch, records):
    text, states = shuffled
    seen = set()
    for point in itertools.count():
        fresh(root)
        if not killed_at(point, root, monkeypatch, text):
            break
        was_torn = snapshot(root) not in states
        assert reopen(root) or not was_torn
        seen.add((was_torn, states.index(snapshot(root))))
    assert seen == {(False, 0), (True, 0), (True, 1), (False, 1)}
    assert reopen(root) == ""


def test_a_kill_at_each_step_of_the_recovery(root, monkeypatch):
    for point in itertools.count():
        old = fresh(root)
        assert killed_at(5, root, monkeypatch, steps=["replace"])
        was_killed = killed_at(point, root, monkeypatch, None, ["replace", "unlink", "rmdir"], run=reopen)
        reopen(root)
        assert snapshot(root) == old
        if not was_killed:
            break


@pytest.fixture
def far_steps(tmp_path):
    """`far_steps(n, script)` gives a `via` whose shell runs the script just after its nth change to a folder."""

    def via(point, script):
        folder = tmp_path / "bin"
        folder.mkdir(exist_ok=True)
        (folder / "count").write_text("0\n")
        for name in ("mv", "rm", "mkdir"):
            lines = ["#!/bin/sh", f'{shutil.which(name)} "$@" || exit', f"read n <{folder}/count"]
            lines += [f"echo $((n + 1)) >{folder}/count", f"if [ $n = {point} ]; then {script}; fi"]
            (folder / name).write_text("\n".join(lines))
            (folder / name).chmod(0o755)
        return ["env", f"PATH={folder}:{os.environ['PATH']}"]

    return via


def test_a_kill_on_the_far_side_at_each_step(root, far_steps, records):
    old = fresh(root)
    apply(root)
    states, seen = [old, snapshot(root)], set()
    for point in itertools.count():
        fresh(root)
        try:
            assert not apply(root, via=far_steps(point, "kill -9 0")).is_error
            break
        except BackendLost:
            for record in records.iterdir():
                with record.open("rb") as file:
                    if file.read(1) == b"[":  # The killed programs may still hold the lock of their record.
                        fcntl.flock(file, fcntl.LOCK_EX)
            reopen(root, "env" if point % 2 else None)
            seen.add(states.index(snapshot(root)))
    assert seen == {0, 1}


@pytest.mark.parametrize("in_worker", [False, True])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_fatal_signal_waits_for_the_write(root, shuffled, monkeypatch, number, in_worker):
    def run(root, text):
        signal.signal(number, signal.SIG_DFL)
        asyncio.run(Session(root, "codex").acall("apply_patch", text)) if in_worker else apply(root, text)

    text, (_, new) = shuffled
    fresh(root)
    assert killed_at(1, root, monkeypatch, text, ["replace"], number, run) == number
    assert snapshot(root) == new


def test_after_ctrl_c_the_patch_is_whole_and_can_be_undone(open_session, root, monkeypatch):
    session, old = open_session("codex", FILES), snapshot(root)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    interrupt_at(1, lambda: signal.raise_signal(signal.SIGINT), monkeypatch, ["replace"])
    with pytest.raises(KeyboardInterrupt):
        session.call("apply_patch", PATCH)
    signal.signal(signal.SIGINT, earlier)
    assert (root / "z").read_text() == "Z\n"
    assert not session.undo().is_error and snapshot(root) == old


def test_the_interpreter_waits_for_a_write_in_a_daemon_thread(root):
    program = """
import os, sys, threading, time, toolkind
begun, replace = threading.Event(), os.replace
os.replace = lambda *paths: (replace(*paths), begun.set(), time.sleep(0.05))
call = toolkind.Session(sys.argv[1], "codex").call
threading.Thread(target=call, args=("apply_patch", sys.argv[2]), daemon=True).start()
begun.wait()
"""
    fresh(root)
    subprocess.run([sys.executable, "-c", program, root, PATCH], check=True)
    assert (root / "z").read_text() == "Z\n" and not list(root.rglob(".toolkind-*"))


def test_recovery_keeps_a_file_that_has_changed_since(root, monkeypatch):
    old = fresh(root)
    killed_at(5, root, monkeypatch, steps=["replace"])
    (root / "a").write_text("the user's\n")
    assert "stay as they are: a." in reopen(root)
    assert snapshot(root) == old | {"a": (b"the user's\n", old["a"][1])}


def test_recovery_puts_back_no_content_that_was_tampered_with(root, monkeypatch):
    fresh(root)
    killed_at(5, root, monkeypatch, steps=["replace"])
    next(root.glob(".toolkind-*-0-old.tmp")).write_text("forged\n")
    assert "partly applied" in reopen(root)
    assert (root / "a").read_text() == "A\n"


def test_a_live_writer_is_left_alone_and_its_files_are_never_found(open_session, root, monkeypatch):
    def look_meanwhile():
        before = snapshot(root)
        listing = "import sys, toolkind; print(toolkind.Session(sys.argv[1]).call('Glob', {'pattern': '*'}).text)"
        found.append(subprocess.check_output([sys.executable, "-c", listing, root], text=True))
        found.append(reopen(root, "env"))
        assert snapshot(root) == before

    found = []
    session = open_session("codex", FILES)
    interrupt_at(1, look_meanwhile, monkeypatch, ["replace"])
    assert not session.call("apply_patch", PATCH).is_error
    assert "moved" in found[0] and ".toolkind-" not in found[0] and found[1] == ""


def test_file_tools_cannot_reach_the_records(tmp_path, records):
    with Session(tmp_path) as session:
        assert session.call("Write", {"file_path": str(records / "forged"), "content": "x"}).code == "denied"


@both_backends
def test_a_rollback_keeps_what_another_program_saved(root, monkeypatch, far_steps, records, via):
    old, script = fresh(root), f"echo user | tee -a {root}/a {root}/z >/dev/null"
    records.mkdir(parents=True)
    interrupt_at(1, lambda: os.system(script), monkeypatch, ["replace"])
    result = apply(root, via=via and far_steps(0, script))
    assert (result.code, "except in a:" in result.text, "Nothing was written" in result.text) == ("stale", True, False)
    assert snapshot(root) == old | {"a": (b"A\nuser\n", old["a"][1]), "z": (b"z\nuser\n", old["z"][1])}


@both_backends
def test_the_wait_for_a_lock_ends_with_time_and_on_cancellation(open_session, root, monkeypatch, via):
    session = open_session(backend=via and RemoteBackend(via))
    write = "Write", {"file_path": "a", "content": "x"}
    folder = os.open(root, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    monkeypatch.setattr("toolkind.backend.locking.LOCK_SECONDS", 600)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(session.acall(*write), 0.1))
    monkeypatch.setattr("toolkind.backend.locking.LOCK_SECONDS", 0.1)
    result = session.call(*write)
    os.close(folder)
    assert (result.code, str(root) in result.text) == ("timeout", True)
    assert not (root / "a").exists()


@needs_root
@both_backends
def test_files_that_cannot_be_renamed_over_are_written_in_place(root, records, via):
    program = """
import os, subprocess, sys, toolkind
os.chdir(sys.argv[1])
subprocess.run("mount --bind ../host a; mount --bind -r ro ro; mount --bind ../other ro/b", shell=True, check=True)
backend = toolkind.RemoteBackend("env") if sys.argv[2] else None
with toolkind.Session(".", "codex", backend=backend) as session:
    result = session.call("apply_patch", sys.argv[3])
    assert (open("../host").read(), open("../other").read()) == ("1\\n", "longer\\n"), result.text
    assert not session.undo().is_error
"""
    lay_out(root, {"a": "", "ro/b": "", "../host": "one\n", "../other": "two\n"})
    text = patch("*** Update File: a", "@@", "-one", "+1", "*** Update File: ro/b", "@@", "-two", "+longer")
    subprocess.run(["unshare", "-m", sys.executable, "-c", program, root, via or "", text], check=True)
    assert (root / "../host").read_text() == "one\n" and not list(root.parent.rglob(".toolkind-*"))


def test_a_kill_while_a_file_is_written_in_place_loses_nothing(root, monkeypatch):
    def busy(*_):
        raise OSError(16, "Device or resource busy")

    monkeypatch.setattr(os, "replace", busy)
    lay_out(root, {"a": "a long line\n"})
    assert killed_at(0, root, monkeypatch, patch("*** Update File: a", "@@", "-a long line", "+x"), ["ftruncate"])
    assert (root / "a").read_text() == "x\nlong line\n"
    assert "rolled back" in reopen(root)
    assert (root / "a").read_text() == "a long line\n"


@both_backends
def test_a_patch_may_span_more_folders_than_can_be_locked(root, monkeypatch, via):
    monkeypatch.setattr("toolkind.backend.local.locking.MAX_LOCKED_FOLDERS", 2)
    monkeypatch.setattr("toolkind.backend.remote.commit.MAX_LOCKED_FOLDERS", 2)
    lay_out(root, {f"{name}/f": "old\n" for name in "abcd"})
    assert not apply(root, patch(*(f"*** Update File: {name}/f\n@@\n-old\n+new" for name in "abcd")), via).is_error
    assert [path.read_text() for path in root.glob("*/*")] == ["new\n"] * 4


def test_a_forked_child_that_closes_the_session_leaves_the_parent_alone(open_session):
    session = open_session()
    session.call("Write", {"file_path": session.plan_path, "content": "my plan"})
    session.call("Bash", {"command": "sleep 60", "run_in_background": True})
    in_child(session.close)
    assert Path(session.plan_path).read_text() == "my plan" and len(session.tasks) == 1
    session.close()
    with pytest.raises(RuntimeError, match="closed"):
        session.undo()


@pytest.mark.parametrize(("text", "point"), [(PATCH, 3), (patch(*SECTIONS[0]), 0)])
def test_a_killed_write_that_did_not_come_about_is_not_in_the_history(root, monkeypatch, text, point):
    fresh(root)
    assert killed_at(point, root, monkeypatch, text, ["replace"])
    with Session(root) as session:
        assert session.recent_changes() == []


@pytest.mark.parametrize("lines", [SECTIONS[0], SECTIONS[3], SECTIONS[0] + SECTIONS[3]], ids=["edit", "rm", "both"])
def test_after_ctrl_c_at_each_step_the_diff_and_the_journal_agree_with_the_files(root, lines):
    for point in itertools.count():
        old = fresh(root)
        with Session(root, "codex") as session:
            mark = session.checkpoint()
            with pytest.MonkeyPatch.context() as monkeypatch, suppress(KeyboardInterrupt):
                met = interrupt_at(point, ctrl_c, monkeypatch)
                session.call("apply_patch", patch(*lines))
            is_made = snapshot(root) != old
            assert bool(session.diff(since=mark)) == is_made
            assert session.undo().is_error != is_made
            assert (session.diff(since=mark), snapshot(root)) == ("", old)
        if not met:
            break


def test_a_restore_that_ctrl_c_stops_at_any_step_can_be_repeated(root):
    for point in itertools.count():
        old = fresh(root)
        with Session(root, "codex") as session:
            mark = session.checkpoint()
            session.call("apply_patch", patch(*SECTIONS[0]))
            with pytest.MonkeyPatch.context() as monkeypatch, suppress(KeyboardInterrupt):
                met = interrupt_at(point, ctrl_c, monkeypatch)
                session.restore(mark)
            assert not session.restore(mark).is_error and snapshot(root) == old
            assert session.diff(since=mark) == ""
        if not met:
            break


@pytest.fixture
def fail_commit():
    """Has the next remote commit raise an error, after the far side has done its work or before it has begun."""

    def fail(error, is_made):
        def commit(*arguments):
            monkeypatch.undo()
            if is_made:
                backend.commit(*arguments)
            raise error

        monkeypatch.setattr(backend, "commit", commit)

    with pytest.MonkeyPatch.context() as monkeypatch:
        yield fail


@pytest.mark.parametrize("is_made", [False, True])
@pytest.mark.parametrize("error", [KeyboardInterrupt, BackendLost])
def test_a_remote_write_whose_end_is_unknown_can_be_taken_back(open_session, root, fail_commit, error, is_made):
    session = open_session("codex", FILES, backend=RemoteBackend("env"))
    old, mark = snapshot(root), session.checkpoint()
    session.call("apply_patch", patch(*SECTIONS[0]))
    edited = snapshot(root)
    fail_commit(error, is_made)
    with pytest.raises(error):
        session.call("apply_patch", patch(*SECTIONS[3], *SECTIONS[4]))
    assert not session.undo().is_error and snapshot(root) == edited
    fail_commit(error, is_made)
    with pytest.raises(error):
        session.restore(mark)
    assert not session.restore(mark).is_error and snapshot(root) == old


def test_a_remote_write_that_is_cancelled_while_it_waits_is_not_in_the_history(open_session, root):
    session = open_session(backend=RemoteBackend("env"))

    async def cancel_once_logged():
        call = asyncio.create_task(session.acall("Write", {"file_path": "a", "content": "x"}))
        while not other.recent_changes():
            await asyncio.sleep(0.01)
        call.cancel()
        await asyncio.wait([call])

    other, folder = open_session(backend=RemoteBackend("env")), os.open(root, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    asyncio.run(cancel_once_logged())
    os.close(folder)
    assert (session.diff(), session.undo().code) == ("", "not_found")
