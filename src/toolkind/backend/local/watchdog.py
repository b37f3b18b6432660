"""Ends this interpreter's commands when it goes, even by SIGKILL.

An idle `sh` is told the live sessions through a pipe. When the pipe closes, it runs `sweep` on them.
"""

from __future__ import annotations

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from toolkind.backend.local import sweep
from toolkind.backend.local.sweep import SESSION_PREFIX, Family, ProcessTable

_SCRIPT = 'trap "" HUP INT TERM; while read -r line; do $line; done; exec "$PY" -IS "$SWEEP" "$@"'


class Watchdog:
    def __init__(self) -> None:
        self._begin()
        atexit.register(self._at_exit)
        os.register_at_fork(after_in_child=self._after_fork)

    def _begin(self) -> None:
        self.variable = f"TOOLKIND_RUN_{os.urandom(6).hex().upper()}"
        """This variable marks every command. Its name is this interpreter's own, so nested hosts' marks add up."""
        self._since = sweep.start_time()
        self._table = ProcessTable(self.variable, self._since)
        self._sessions: set[int] = set()
        self._closers: set[Callable[[], None]] = set()
        self._lock = threading.Lock()
        self._shell: subprocess.Popen[bytes] | None = None

    def family(self, mark: str, sessions: list[int]) -> Family:
        """The processes of these sessions, and those whose mark begins with `mark`."""
        return Family(self._table, mark, sessions)

    def register(self, end_all: Callable[[], None]) -> None:
        """Have a runner's processes ended at exit. Call this before each spawn."""
        with self._lock:
            self._closers.add(end_all)
            if self._shell is None or self._shell.poll() is not None:
                self._close_pipe()
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", _SCRIPT, "toolkind-watchdog", self.variable, str(self._since)],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    env={"PY": sys.executable, "SWEEP": sweep.__file__},
                    start_new_session=True,
                )
                for session in self._sessions:
                    self._tell(f"export {SESSION_PREFIX}{session}=")

    def unregister(self, end_all: Callable[[], None]) -> None:
        with self._lock:
            self._closers.discard(end_all)
            if not self._closers:
                self._stop()

    def watch(self, session: int) -> None:
        with self._lock:
            self._sessions.add(session)
            self._tell(f"export {SESSION_PREFIX}{session}=")

    def forget(self, session: int) -> None:
        with self._lock:
            self._sessions.discard(session)
            self._tell(f"unset {SESSION_PREFIX}{session}")

    def _tell(self, command: str) -> None:
        if self._shell and self._shell.stdin:
            with suppress(BrokenPipeError):
                self._shell.stdin.write(f"{command}\n".encode())

    def _close_pipe(self) -> None:
        shell, self._shell = self._shell, None
        if shell and shell.stdin:
            shell.stdin.close()

    def _stop(self) -> None:
        if self._shell:
            self._shell.kill()
            self._shell.wait()
            self._close_pipe()

    def _at_exit(self) -> None:
        """Each runner ends its own, since only its sandbox can reach an orphan that has lost its mark."""
        for end_all in list(self._closers):
            end_all()

    def _after_fork(self) -> None:
        """A fork must neither keep its parent's pipe open nor end its parent's commands."""
        if self._shell:
            self._shell.returncode = 0
        self._close_pipe()
        self._begin()


WATCHDOG = Watchdog()
