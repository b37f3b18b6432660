"""Commands while the machine is short of something, and under a host that ignores SIGINT."""

import asyncio
import errno
import json
import signal
import subprocess
import sys
import threading

import psutil
import pytest
from command_support import bash, eventually, long_sleep, running, with_namespaces

from toolkind import RemoteBackend
from toolkind.backend import sandboxes
from toolkind.backend.local import sweep
from toolkind.backend.local.backend import LocalBackend
from toolkind.backend.process import Spec


@pytest.fixture(params=["local", "remote"])
def backend(request):
    if request.param == "local":
        yield LocalBackend()
    else:
        with RemoteBackend(["env"]) as remote:
            yield remote


def test_many_timeouts_at_once_all_kill_and_say_so(free, backend):
    session, sleep = free("opencode", backend=backend), long_sleep()

    async def main():
        calls = [session.acall("bash", {"command": f"{sleep}; true", "timeout": 500}) for _ in range(30)]
        return await asyncio.gather(*calls)

    assert all(result.is_error and "500 ms" in result.text for result in asyncio.run(main()))
    assert not running(sleep)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_slow_process_table_is_shared_and_skips_no_signal(root, monkeypatch):
    sleep, scans, real_scan = long_sleep(), [], sweep._Scan
    processes = [LocalBackend().spawn(Spec(["sh", "-c", f"trap '' TERM; {sleep}; true"], str(root))) for _ in range(20)]
    assert eventually(lambda: running(sleep) == 20)

    def slow_scan(*arguments):
        scans.append(real_scan(*arguments))
        threading.Event().wait(0.1)
        return scans[-1]

    monkeypatch.setattr(sweep, "_Scan", slow_scan)
    killers = [threading.Thread(target=process.kill) for process in processes]
    for killer in killers:
        killer.start()
    for killer in killers:
        killer.join()
    assert not running(sleep) and len(scans) < 40  # Alone, each of them would scan at least three times.


FULL_DISK = """
import json, os, sys
from toolkind import RemoteBackend, Session
backend = RemoteBackend(["env"]) if sys.argv[2] == "remote" else None
with Session(sys.argv[1], mode="full-access", backend=backend) as session:
    print(json.dumps([session.call("Bash", {"command": line}).text for line in ("seq 200000", "cd sub", "pwd")]))
"""


@pytest.mark.parametrize("side", ["local", "remote"])
def test_a_full_temporary_folder_loses_no_cd_and_admits_a_cut_log(root, tmp_path, side):
    (root / "sub").mkdir()
    (small := tmp_path / "small").mkdir()
    with_small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=256k t "$0" && TMPDIR=$0 "$@"', small]
    if sys.platform != "linux" or subprocess.run([*with_small_disk, "true"]).returncode:
        pytest.skip("needs namespaces")
    long, moved, where = json.loads(
        subprocess.check_output([*with_small_disk, sys.executable, "-c", FULL_DISK, root, side])
    )
    assert "incomplete: the disk was full" in long
    assert (moved, where) == ("(Bash completed with no output)", f"{root}/sub")


def test_a_cd_that_cannot_carry_over_is_reported(free, root):
    assert f"next command starts in {root}." in bash(free(files={"sub/a": ""}), "cd sub && exec true").text


def test_a_passing_error_in_the_self_test_decides_nothing(open_session, sandbox, monkeypatch):
    def fail(jail):
        raise OSError(errno.EMFILE, "Too many open files")

    best, session = open_session().sandbox, open_session()
    with monkeypatch.context() as patch:
        patch.setattr(sandboxes, "_proven", set())
        patch.setattr(sandboxes, "_self_test", fail)
        assert "Too many open files" in bash(session, "touch made").text
    assert not bash(session, "touch made").is_error and session.sandbox == best


def test_an_interrupt_arrives_though_the_host_ignores_them(backend, root):
    sleep, before = long_sleep(), signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process = backend.spawn(Spec(sleep.split(), str(root)))
    finally:
        signal.signal(signal.SIGINT, before)
    assert eventually(lambda: running(sleep))
    process.interrupt()
    assert process.wait(30) == -signal.SIGINT


def test_ctrl_c_while_a_command_starts_leaves_nothing_running(confined, monkeypatch):
    session, sleep = confined(), long_sleep()

    def interrupt(child):
        assert eventually(lambda: running(sleep))
        raise KeyboardInterrupt

    monkeypatch.setattr("toolkind.backend.local.child.Child.follow", interrupt)
    with pytest.raises(KeyboardInterrupt):
        bash(session, sleep)
    assert not running(sleep)


@with_namespaces
def test_running_commands_share_their_mounts_and_unused_ones_go(confined, root):
    def threads():
        return sum(child.num_threads() for child in psutil.Process().children(True) if "python" in child.name())

    session = confined(permissions={"deny": ["Read(*.pem)"]})
    bash(session, "true & exec sleep 100", run_in_background=True)  # It keeps a zombie.
    before = threads()
    for _ in range(10):
        bash(session, "sleep 100", run_in_background=True)
    for number in range(10):
        (root / f"{number}.pem").touch()
        bash(session, "true")
    assert eventually(lambda: threads() <= before + 2)
