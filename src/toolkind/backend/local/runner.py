"""Starts processes on this machine, in a sandbox or not, and ends them together."""

import errno
import os
import shutil
import sys
import threading
import time
import weakref
from collections.abc import Mapping
from itertools import count

from toolkind.backend.local.child import Child
from toolkind.backend.local.launcher import Jail, Launcher
from toolkind.backend.local.watchdog import WATCHDOG
from toolkind.backend.process import PrivateNetwork, Process, Runner, Sandbox, SandboxChoice, SandboxRules, Spec

_JOIN_SECONDS = 1
_numbers = count(1)


class LocalRunner(Runner):
    def __init__(self, sandbox: SandboxChoice = "auto") -> None:
        self._choice = sandbox
        self._mark = f"{next(_numbers)}."
        self._followed: weakref.WeakSet[Child] = weakref.WeakSet()
        """A child stays here as long as its thread runs, which may be after its process has gone."""
        self._jail: Jail | None = None
        self._passed_over: dict[str, str] | None = None
        """None until a sandbox has been looked for."""
        self._starts = 0
        self._is_closed = False
        self._lock = threading.Lock()

    def _open_jail(self) -> Jail | None:
        """Call this with the lock held."""
        if self._passed_over is None:
            from toolkind.backend.sandboxes import open_jail

            self._jail, self._passed_over = open_jail(self._choice)
        return self._jail

    def sandbox(self) -> Sandbox | None:
        with self._lock:
            jail = self._open_jail()
            if jail and self._is_closed:
                jail.close()
            return jail.sandbox if jail else None

    def passed_over(self) -> Mapping[str, str]:
        self.sandbox()
        return self._passed_over or {}

    def private_network(self) -> PrivateNetwork | None:
        with self._lock:
            self._check_open()
            jail = self._open_jail()
            return jail.private_network() if jail else None

    def has_confined_processes(self) -> bool:
        with self._lock:
            is_busy = self._jail.is_busy() if self._jail else False
            return bool(WATCHDOG.sessions(self._mark)) if is_busy is None else is_busy

    def confined_activity(self) -> object:
        with self._lock:
            return self._starts, self._jail.activity() if self._jail else None

    def environment(self) -> Mapping[str, str]:
        return os.environ

    def has_bash(self) -> bool:
        return shutil.which("bash") is not None

    def own_program(self, name: str) -> str | None:
        path = os.path.join(os.path.dirname(sys.executable), name)
        return path if os.path.isfile(path) else None

    def spawn(self, spec: Spec, rules: SandboxRules | None = None) -> Process:
        mark = f"{self._mark}{next(_numbers)}."
        try:
            with self._lock:
                self._check_open()
                self._starts += 1
                WATCHDOG.register(self._mark, self._end_all)
                child = Child(spec, self._launcher(rules), mark)
                child.follow()
                self._followed.add(child)
        except BaseException:  # Ctrl-C may have come just after the program started.
            WATCHDOG.family(mark).end()
            raise
        return child

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._end_all()

    def _check_open(self) -> None:
        if self._is_closed:
            raise OSError(errno.ESHUTDOWN, "The session is closed")

    def _end_all(self) -> None:
        if self._starts:
            WATCHDOG.family(self._mark).end()
        with self._lock:
            if self._jail:
                self._jail.close()
        WATCHDOG.unregister(self._mark)
        deadline = time.monotonic() + _JOIN_SECONDS
        for child in list(self._followed):
            child.join(deadline - time.monotonic())

    def _launcher(self, rules: SandboxRules | None) -> Launcher:
        if rules is None:
            return Launcher()
        jail = self._open_jail()
        if jail is None:
            raise OSError(errno.ENOTSUP, "No sandbox works here")
        return jail.launcher(rules)


SHARED = LocalRunner("none")
"""The runner of the programs that belong to no session. They end with the interpreter at the latest."""
