import asyncio
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import pytest
from command_support import bash, eventually, log_path, long_sleep, running

from toolkind.backend.local.backend import LocalBackend
from toolkind.backend.process import Spec, capture

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


def strays(sleep):
    """A plain child, a daemon, one without our variables, and one in a group of its own."""
    return f"{sleep} & (setsid {sleep} &); (env -i {sleep} &); timeout 200 {sleep} &"


def test_children_live_until_close(confined):
    session, sleep = confined(), long_sleep()
    assert bash(session, f"{strays(sleep)} echo back").text == "back"
    bash(session, sleep, run_in_background=True)
    assert eventually(lambda: running(sleep) == 5)
    session.close()
    assert not running(sleep)


def test_closing_ends_a_process_that_has_shed_every_mark(confined):
    session, sleep = confined(), long_sleep()
    bash(session, f"(env -i setsid sh -c '{sleep}; true' &>/dev/null &)")
    assert eventually(lambda: running(sleep))
    session.close()
    assert not running(sleep)


def test_closing_leaves_other_sessions_alone(free):
    one, other, sleep = free(), free(), long_sleep()
    for session in (one, other):
        bash(session, f"{sleep} &")
    assert eventually(lambda: running(sleep) == 2)
    one.close()
    assert running(sleep) == 1


def test_a_timeout_ends_the_whole_tree(confined):
    session, sleep, earlier = confined("opencode"), long_sleep(), long_sleep()
    session.call("bash", {"command": f"{earlier} >/dev/null 2>&1 &"})
    result = session.call("bash", {"command": f"{strays(sleep)} echo begun; wait", "timeout": 2000})
    assert result.is_error and result.text.startswith("begun\n") and "2000 ms" in result.text
    assert not running(sleep) and running(earlier)


def test_force_follows_a_request_that_is_ignored(confined):
    sleep = long_sleep()
    assert confined("opencode").call("bash", {"command": f"trap '' TERM; {sleep}; true", "timeout": 100}).is_error
    assert not running(sleep)


def test_a_cancelled_call_ends_its_processes_alone(confined):
    session, sleep, earlier = confined(), long_sleep(), long_sleep()

    async def main():
        await session.acall("Bash", {"command": earlier, "run_in_background": True})  # outlives its thread
        call = asyncio.create_task(session.acall("Bash", {"command": f"{strays(sleep)} wait"}))
        assert await asyncio.to_thread(eventually, lambda: running(sleep) == 4)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call

    asyncio.run(main())
    assert not running(sleep) and running(earlier)


HOST = """
import atexit, sys
atexit.register(input, "leaving\\n")  # runs last, and holds the interpreter at the very end of its exit
from toolkind import CommandOptions, Session
session = Session(sys.argv[1], commands=CommandOptions(sandbox=sys.argv[2]))
session.call("Bash", {"command": sys.argv[3]})
input()
"""


@pytest.mark.parametrize("death", [None, signal.SIGKILL])
def test_nothing_outlives_the_interpreter(sandbox, root, death):
    sleep = long_sleep()
    argv = [sys.executable, "-c", HOST, root, sandbox, strays(sleep)]
    environment = {**os.environ, "TMPDIR": str(root.parent)}
    with subprocess.Popen(argv, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as host:
        assert eventually(lambda: running(sleep) == 4)
        if death:
            host.send_signal(death)
            assert eventually(lambda: not running(sleep))
        else:
            host.stdin.write(b"\n")
            assert host.stdout.readline() == b"leaving\n"
            assert not running(sleep)
            host.stdin.write(b"\n")


TIDY_HOST = """
import gc, glob, os, pathlib, sys, threading, time
from toolkind import CommandOptions, Session

def use():
    session = Session(sys.argv[1], commands=CommandOptions(sandbox=sys.argv[2]))
    for line, background in [("sleep 99", True), ("mkdir -p $XDG_CACHE_HOME/a/b; chmod -R a-w $XDG_CACHE_HOME", False)]:
        assert not session.call("Bash", {"command": line, "run_in_background": background}).is_error
    return session

def holdings():
    children = open(f"/proc/self/task/{os.getpid()}/children").read()
    pipes = [path for path in glob.glob("/proc/self/fd/*") if pathlib.Path(path).is_fifo()]
    return children, threading.enumerate(), pipes, os.listdir(os.environ["TMPDIR"])

def await_nothing_left():
    while holdings() != before:
        gc.collect()
        time.sleep(0.02)

before = holdings()
(closed := use()).close()
await_nothing_left()
use()
await_nothing_left()
kept = use()
"""


def test_closing_dropping_and_exiting_leave_nothing(sandbox, root, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    environment = {**os.environ, "TMPDIR": str(temporary)}
    subprocess.run([sys.executable, "-c", TIDY_HOST, root, sandbox], env=environment, check=True, timeout=60)
    assert not list(temporary.iterdir())


def test_a_child_left_behind_may_go_on_printing(free, root):
    bash(free(), "(sleep 0.2; seq 100000; touch survived) &")
    assert eventually((root / "survived").exists)


@linux_only
def test_many_commands_leak_nothing(free):
    session = free()
    scratch = Path(log_path(bash(session, "seq 20000"))).parent

    def holdings():
        return len(os.listdir("/proc/self/fd")), threading.active_count(), len(os.listdir(scratch))

    before = holdings()
    for number in range(100):
        assert bash(session, f"cd . && echo {number}").text == str(number)
    assert eventually(lambda: all(now <= then for now, then in zip(holdings(), before, strict=True)))


def test_a_flood_takes_little_memory_and_keeps_its_true_ends(free):
    session = free("grok_build")
    session.call("run_terminal_command", {"command": "true"})
    tracemalloc.start()
    result = session.call("run_terminal_command", {"command": "echo first; yes | head -c 100000000; echo last"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "]\nfirst\ny\n" in result.text and result.text.endswith("y\nlast\n") and "its first 64 MB" in result.text
    assert peak < 5 << 20 and os.path.getsize(log_path(result)) == 64 << 20


def test_the_seam_feeds_input_and_keeps_streams_apart(root):
    spawn = LocalBackend().spawn
    spec = Spec(["sh", "-c", "cat; echo $WORD >&2; exit 3"], str(root), {"WORD": "oops"}, stdin=b"x" * 500_000)
    assert capture(spawn, spec, 30) == (3, b"x" * 500_000, b"oops\n")
    assert capture(spawn, spec._replace(argv=["sleep", "30"]), 0.05).status is None
    with pytest.raises(FileNotFoundError):
        spawn(Spec(["no-such-program"], str(root)))


FORKING_HOST = """
import os, sys
from toolkind import Spec
from toolkind.backend.local.backend import LocalBackend

spawn = LocalBackend().spawn
program = spawn(Spec(["sleep", "60"], "/"))
if os.fork() == 0:
    sys.exit(spawn(Spec(["true"], "/")).wait())
os.wait()
assert program.wait(0.2) is None
"""


def test_a_fork_that_runs_a_program_of_its_own_leaves_its_parents_alone():
    subprocess.run([sys.executable, "-c", FORKING_HOST], check=True, timeout=60)
