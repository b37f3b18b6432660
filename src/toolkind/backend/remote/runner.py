"""Starts processes on the far side, and ends them together."""

import errno
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count

from toolkind.backend.process import Process, Runner, SandboxRules, Spec
from toolkind.backend.remote.machine import Machine
from toolkind.backend.remote.process import RemoteProcess
from toolkind.errors import BackendLost

_REMEMBERED = 1000
"""How many ended processes are remembered, since their sessions may hold children that have lost their mark."""


class RemoteRunner(Runner):
    def __init__(self, machine: Machine, on_start: Callable[[], None]) -> None:
        self._machine = machine
        self._on_start = on_start
        self._family = f"{os.urandom(8).hex()}."
        self._numbers = count(1)
        self._processes: list[RemoteProcess] = []
        self._is_closed = False
        self._lock = threading.Lock()

    def sandbox(self) -> None:
        return None

    def environment(self) -> Mapping[str, str]:
        return self._machine.traits().environment

    def has_bash(self) -> bool:
        return "bash" in self._machine.traits().programs

    def spawn(self, spec: Spec, rules: SandboxRules | None = None) -> Process:
        if rules is not None:
            raise OSError(errno.ENOTSUP, "No sandbox works on the far side")
        self._on_start()
        with self._lock:
            if self._is_closed:
                raise OSError(errno.ESHUTDOWN, "The session is closed")
            process = RemoteProcess(self._machine, spec, f"{self._family}{next(self._numbers)}.")
            running = [each for each in self._processes[:-_REMEMBERED] if each.session() > 0]
            self._processes = [*running, *self._processes[-_REMEMBERED:], process]
        process.follow()
        return process

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            processes, self._processes = self._processes, []
        if processes:
            with suppress(BackendLost):  # The far side ends them itself when it notices.
                self._machine.end_family(self._family, [process.session() for process in processes])
