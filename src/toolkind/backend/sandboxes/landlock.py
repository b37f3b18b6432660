"""Landlock binds a thread and its children, so a short-lived thread confines itself and starts the program."""

from __future__ import annotations

import errno
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from queue import SimpleQueue

from toolkind.backend.child import Launch, Popen
from toolkind.backend.process import Confines, Sandbox

_LEAST_ABI = 4
"""Linux 6.7. Before it, Landlock cannot stop a connection."""
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")


class Landlock:
    sandbox = Sandbox("landlock")

    def launch(self, confines: Confines, cwd: str) -> Launch:
        return Launch(around=partial(_start_confined, confines))

    def close(self) -> None:
        """Nothing outlasts a start: the rules are made anew each time, since they name inodes and not paths."""


def _start_confined(confines: Confines, start: Callable[[], Popen]) -> Popen:
    import py_landlock
    from py_landlock.prctl import set_no_new_privs

    outcome: SimpleQueue[Popen | Exception] = SimpleQueue()

    def confine_and_start(ruleset: py_landlock.RulesetFd) -> None:
        try:
            set_no_new_privs()
            py_landlock.restrict_self(ruleset, None)
            outcome.put(start())
        except Exception as error:
            outcome.put(error)
        finally:
            os.close(ruleset)

    try:
        ruleset = py_landlock.RulesetFd(_ruleset((*confines.writable, *_DEVICES), confines.network))
        threading.Thread(target=confine_and_start, args=(ruleset,), name="toolkind-landlock").start()
        started = outcome.get()
        if isinstance(started, Exception):
            raise started
        return started
    except py_landlock.LandlockError as error:
        raise OSError(errno.ENOTSUP, f"Landlock failed: {error}") from error


def _ruleset(writable: Iterable[str], network: bool) -> int:
    from py_landlock import AccessFs, AccessNet, PathBeneathAttr, RulesetAttr, add_rule, create_ruleset, get_abi_version

    if get_abi_version() < _LEAST_ABI:
        raise OSError(errno.ENOTSUP, "This kernel's Landlock is too old")
    on_files = int(AccessFs.WRITE_FILE | AccessFs.TRUNCATE)
    # Rights that the ruleset does not handle stay free, so reading needs no rule.
    handled = int(~(AccessFs.EXECUTE | AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.IOCTL_DEV))
    on_folders = handled & ~int(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK)
    ruleset = create_ruleset(RulesetAttr(handled, 0 if network else AccessNet.CONNECT_TCP, 0))
    try:
        for path in writable:
            with suppress(FileNotFoundError), _opened(path) as descriptor:
                add_rule(ruleset, PathBeneathAttr(on_folders if os.path.isdir(descriptor) else on_files, descriptor))
    except BaseException:
        os.close(ruleset)
        raise
    return ruleset


@contextmanager
def _opened(path: str) -> Iterator[int]:
    descriptor = os.open(path, os.O_PATH)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
