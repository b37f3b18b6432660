"""Knows the programs that this interpreter has started, and ends them when it goes, even by SIGKILL.

Each program has a mark that begins with its runner's, and leads a session. An idle `sh` is told the live sessions
through a pipe. When the pipe closes, it runs `sweep` on them.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from toolkind.backend.local import sweep
from toolkind.backend.local.launcher import Started
from toolkind.backend.local.sweep import SESSION_PREFIX, Family, ProcessTable, send

_SCRIPT = 'trap "" HUP INT TERM; while read -r line; do $line; done; exec "$PY" -IS "$SWEEP" "$@"'
_WATCH, _FORGET = "export {}=\n", "unset {}\n"


class Watchdog:
    def __init__(self) -> None:
        self._begin()
        atexit.register(self._at_exit)
        os.register_at_fork(after_in_child=self._after_fork)

    def _begin(self) -> None:
        self.variable = f"TOOLKIND_RUN_{os.urandom(6).hex().upper()}"
        """It holds each command's mark. Its name is this interpreter's own, so that nested hosts' marks add up."""
        self._table = ProcessTable(self.variable, sweep.start_time())
        self._programs: dict[str, Started] = {}
        self._closers: dict[str, Callable[[], None]] = {}
        self._lock = threading.Lock()
        self._shell: subprocess.Popen[bytes] | None = None

    def sessions(self, mark: str) -> list[int]:
        """The live sessions of the programs whose mark begins with `mark`."""
        with self._lock:
            return [each.pid for own, each in self._programs.items() if own.startswith(mark) and _has_session(each)]

    def family(self, mark: str) -> Family:
        return Family(self._table, mark, self.sessions(mark))

    def register(self, mark: str, end_all: Callable[[], None]) -> None:
        """Have a runner's processes ended at exit. Call this before each spawn."""
        with self._lock:
            self._closers[mark] = end_all
            if self._shell is None or self._shell.poll() is not None:
                self._stop_shell()
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", _SCRIPT, "toolkind-watchdog", self.variable, str(self._table.since)],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    env={"PY": sys.executable, "SWEEP": sweep.__file__},
                    start_new_session=True,
                )
                for program in self._programs.values():
                    self._tell(_WATCH, program)

    def unregister(self, mark: str) -> None:
        """Forget a runner whose processes have been ended."""
        with self._lock:
            self._closers.pop(mark, None)
            for own in [own for own in self._programs if own.startswith(mark)]:
                self._tell(_FORGET, self._programs.pop(own))
            if not self._closers:
                self._stop_shell()

    def watch(self, mark: str, program: Started) -> None:
        with self._lock:
            self._programs[mark] = program
            self._tell(_WATCH, program)

    def forget_ended(self) -> None:
        with self._lock:
            for mark in [mark for mark, program in self._programs.items() if not _has_session(program)]:
                self._tell(_FORGET, self._programs.pop(mark))

    def _tell(self, command: str, program: Started) -> None:
        if self._shell and self._shell.stdin:
            with suppress(BrokenPipeError):
                self._shell.stdin.write(command.format(f"{SESSION_PREFIX}{program.pid}").encode())

    def _stop_shell(self) -> None:
        if self._shell:
            with self._shell:  # This closes the pipe, and waits.
                self._shell.kill()
            self._shell = None

    def _at_exit(self) -> None:
        """Each runner ends its own, since only its sandbox can reach an orphan that has lost its mark."""
        for end_all in list(self._closers.values()):
            end_all()

    def _after_fork(self) -> None:
        """A fork must neither keep its parent's pipe open nor end its parent's commands."""
        if self._shell:
            self._shell.returncode = 0  # `Popen` then neither signals it nor waits for it.
        self._stop_shell()
        self._begin()


def _has_session(program: Started) -> bool:
    """Once a program's session has emptied, the number may be a stranger's."""
    return program.returncode is None or (send(-program.pid, 0) and not send(program.pid, 0))


WATCHDOG = Watchdog()
