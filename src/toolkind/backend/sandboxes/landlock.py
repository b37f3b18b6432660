"""Landlock binds a thread and its children, so a short-lived thread confines itself and starts the program."""

from __future__ import annotations

import errno
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial
from queue import SimpleQueue

from toolkind.backend.local.child import Launch, Popen
from toolkind.backend.process import Sandbox, SandboxRules

_LEAST_ABI = 4
"""Linux 6.7. Before it, Landlock cannot stop a connection."""
_CAPABILITY_VERSION = 0x20080522
_KEPT_CAPABILITIES = 0b100_1111_1011
"""CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and NET_BIND_SERVICE: enough for another user's files."""
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")


class Landlock:
    sandbox = Sandbox("landlock")

    def __init__(self) -> None:
        self._ruleset: int | None = None
        self._made_for: object = None

    def launch(self, confines: SandboxRules, cwd: str) -> Launch:
        from py_landlock import LandlockError

        # Rules name inodes, so a folder that has been made anew needs new ones.
        wanted = (confines.network, [_inode(path) for path in confines.writable])
        if self._ruleset is None or wanted != self._made_for:
            self.close()
            try:
                self._ruleset, self._made_for = _ruleset((*confines.writable, *_DEVICES), confines.network), wanted
            except LandlockError as error:
                raise OSError(errno.ENOTSUP, f"Landlock failed: {error}") from error
        return Launch(around=partial(_start_confined, self._ruleset))

    def close(self) -> None:
        if self._ruleset is not None:
            os.close(self._ruleset)
            self._ruleset = None


def _inode(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        found = os.stat(path)
        return found.st_dev, found.st_ino
    return None


def _start_confined(ruleset: int, start: Callable[[], Popen]) -> Popen:
    from py_landlock import LandlockError, RulesetFd, restrict_self
    from py_landlock.prctl import set_no_new_privs

    outcome: SimpleQueue[Popen | Exception] = SimpleQueue()

    def confine_and_start() -> None:
        try:
            set_no_new_privs()
            if os.geteuid() == 0:
                _drop_capabilities()
            restrict_self(RulesetFd(ruleset), None)
            outcome.put(start())
        except LandlockError as error:
            outcome.put(OSError(errno.ENOTSUP, f"Landlock failed: {error}"))
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=confine_and_start, name="toolkind-landlock").start()
    started = outcome.get()
    if isinstance(started, Exception):
        raise started
    return started


def _drop_capabilities() -> None:
    """This thread's. With all of root's, a command could read the host's secrets in /proc, or load a kernel module."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
    sets = (ctypes.c_uint32 * 6)()  # effective, permitted and inheritable, for the low 32 and then for the high
    libc.capget(header, sets)
    sets[:] = [sets[0] & _KEPT_CAPABILITIES, sets[1] & _KEPT_CAPABILITIES, 0, 0, 0, 0]
    if libc.capset(header, sets):
        raise OSError(ctypes.get_errno(), "Root's capabilities could not be dropped")


def _ruleset(writable: Iterable[str], network: bool) -> int:
    from py_landlock import AccessFs, AccessNet, PathBeneathAttr, RulesetAttr, add_rule, create_ruleset, get_abi_version

    if get_abi_version() < _LEAST_ABI:
        raise OSError(errno.ENOTSUP, "This kernel's Landlock is too old")
    # Rights that the ruleset does not handle stay free, so reading needs no rule.
    handled = ~(AccessFs.EXECUTE | AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.IOCTL_DEV)
    on_folders = handled & ~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK)
    on_files = AccessFs.WRITE_FILE | AccessFs.TRUNCATE
    ruleset = create_ruleset(RulesetAttr(handled, 0 if network else AccessNet.CONNECT_TCP, 0))
    with ExitStack() as on_failure:
        on_failure.callback(os.close, ruleset)
        for path in filter(os.path.exists, writable):
            descriptor = os.open(path, os.O_PATH)
            try:
                add_rule(ruleset, PathBeneathAttr(on_folders if os.path.isdir(path) else on_files, descriptor))
            finally:
                os.close(descriptor)
        on_failure.pop_all()
    return ruleset
