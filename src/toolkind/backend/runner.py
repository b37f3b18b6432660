"""Starts processes on this machine, and remembers them until they are gone."""

from __future__ import annotations

import errno
import os
import threading
from collections.abc import Mapping
from itertools import count

from toolkind.backend.child import Child, Launch
from toolkind.backend.process import Confines, Process, Runner, Sandbox, SandboxChoice, Spec
from toolkind.backend.watchdog import WATCHDOG

_numbers = count(1)


class LocalRunner(Runner):
    def __init__(self, sandbox: SandboxChoice = "auto") -> None:
        self._choice = sandbox
        self._mark = f"{next(_numbers)}."
        self._children: set[Child] = set()
        self._lock = threading.Lock()

    def sandbox(self) -> Sandbox | None:
        return None

    def environment(self) -> Mapping[str, str]:
        return os.environ

    def spawn(self, spec: Spec, confines: Confines | None = None) -> Process:
        if confines:
            raise OSError(errno.ENOTSUP, "No sandbox works here")
        with self._lock:
            child = Child(spec, Launch(), f"{self._mark}{next(_numbers)}.", self._prune)
            self._children.add(child)
            WATCHDOG.watch(child.pid)
        child.follow()
        return child

    def close(self) -> None:
        WATCHDOG.family(self._mark, [s for child in list(self._children) for s in child.sessions()]).end()

    def _prune(self, _: Child) -> None:
        with self._lock:
            for child in [child for child in self._children if not child.sessions()]:
                self._children.remove(child)
                WATCHDOG.forget(child.pid)


SHARED = LocalRunner("none")
"""For programs that belong to no session's commands. They end with the interpreter at the latest."""
