"""Starts processes on this machine, and remembers them until they are gone."""

from __future__ import annotations

import errno
import os
import shutil
import sys
import threading
import time
import weakref
from collections.abc import Mapping
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

from toolkind.backend.local.child import Child, Launch
from toolkind.backend.local.watchdog import WATCHDOG
from toolkind.backend.process import Process, Runner, Sandbox, SandboxChoice, SandboxRules, Spec

if TYPE_CHECKING:
    from toolkind.backend.sandboxes.base import Jail

_JOIN_SECONDS = 1
_numbers = count(1)


class LocalRunner(Runner):
    def __init__(self, sandbox: SandboxChoice = "auto") -> None:
        self._choice = sandbox
        self._mark = f"{next(_numbers)}."
        self._children: set[Child] = set()
        self._followed: weakref.WeakSet[Child] = weakref.WeakSet()
        """Their threads keep them here, which may be after their processes have gone."""
        self._was_used = False
        self._is_closed = False
        self._lock = threading.Lock()

    @cached_property
    def _jail(self) -> Jail | None:
        from toolkind.backend.sandboxes import open_jail

        return open_jail(self._choice)

    def work_in(self, folder: str) -> None:
        # In bubblewrap's user namespace, root has no rights over another user's files.
        if self._choice == "auto" and sys.platform == "linux" and os.geteuid() == 0 != os.stat(folder).st_uid:
            self._choice = "landlock"

    def sandbox(self) -> Sandbox | None:
        with self._lock:
            return self._jail.sandbox if self._jail else None

    def environment(self) -> Mapping[str, str]:
        return os.environ

    def has_bash(self) -> bool:
        return shutil.which("bash") is not None

    def own_program(self, name: str) -> str | None:
        path = os.path.join(os.path.dirname(sys.executable), name)
        return path if os.path.isfile(path) else None

    def spawn(self, spec: Spec, confines: SandboxRules | None = None) -> Process:
        with self._lock:
            if self._is_closed:
                raise OSError(errno.ESHUTDOWN, "The session is closed")
            self._was_used = True
            WATCHDOG.hold(self._end_all)
            child = Child(spec, self._launch(spec, confines), f"{self._mark}{next(_numbers)}.", self._prune)
            self._children.add(child)
            WATCHDOG.watch(child.pid)
            child.follow()
            self._followed.add(child)
        return child

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._end_all()

    def _end_all(self) -> None:
        with self._lock:
            children = list(self._children)
        if self._was_used:
            family = WATCHDOG.family(self._mark, [session for child in children for session in child.sessions()])
            family.end([session for child in children for session in child.launchers()])
        with self._lock:
            if jail := vars(self).get("_jail"):
                jail.close()
            for child in self._children:
                WATCHDOG.forget(child.pid)
            self._children.clear()
        WATCHDOG.release(self._end_all)
        deadline = time.monotonic() + _JOIN_SECONDS
        for child in list(self._followed):
            child.join(deadline - time.monotonic())

    def _launch(self, spec: Spec, confines: SandboxRules | None) -> Launch:
        if confines is None:
            return Launch()
        if self._jail is None:
            raise OSError(errno.ENOTSUP, "No sandbox works here")
        writable = tuple(path for path in confines.writable if os.path.realpath(path) == path)
        return self._jail.launch(confines._replace(writable=writable), spec.cwd)

    def _prune(self) -> None:
        with self._lock:
            for child in [child for child in self._children if not child.sessions()]:
                self._children.remove(child)
                WATCHDOG.forget(child.pid)


SHARED = LocalRunner("none")
"""For programs that belong to no session's commands. They end with the interpreter at the latest."""
