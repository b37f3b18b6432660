"""How a program is started on this machine. A sandbox may have a way of its own."""

from __future__ import annotations

import errno
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple, Protocol

_SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin"
_RESET_SIGNALS = (
    "import os, sys, signal as s; [s.signal(n, s.SIG_DFL) for n in (s.SIGINT, s.SIGQUIT, s.SIGPIPE, s.SIGXFSZ)]; "
    "os.execvp(sys.argv[1], sys.argv[1:])"
)


class Streams(NamedTuple):
    """The descriptors that a program gets. Without `stdin`, it reads `/dev/null`."""

    stdin: int | None
    stdout: int
    stderr: int


class Started(Protocol):
    """The part of `Popen` that every launcher gives."""

    pid: int

    @property
    def returncode(self) -> int | None: ...

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...


class Launcher:
    """Starts each program in a session of its own, by way of the words in `prefix`."""

    def __init__(self, prefix: Sequence[str] = ()) -> None:
        self._prefix = prefix

    def open_terminal(self) -> tuple[int, int]:
        return os.openpty()

    def start(self, argv: Sequence[str], cwd: str, env: Mapping[str, str], streams: Streams) -> Started:
        return subprocess.Popen(
            hearing_interrupts([*self._prefix, *argv], cwd, env),
            stdin=subprocess.DEVNULL if streams.stdin is None else streams.stdin,
            stdout=streams.stdout,
            stderr=streams.stderr,
            cwd=cwd,
            env=env,
            start_new_session=True,
        )


def hearing_interrupts(argv: Sequence[str], cwd: str, env: Mapping[str, str]) -> Sequence[str]:
    """The arguments that start a program with SIGINT in force.

    A host that was started with `&` ignores SIGINT and hands that down, and no shell can take it back.
    """
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        return argv
    program = os.path.join(cwd, argv[0]) if "/" in argv[0] else argv[0]
    if shutil.which(program, path=env.get("PATH", os.defpath)) is None:
        return argv  # Starting it raises the right error.
    return [*_signal_resetter(), *argv]


@cache
def _signal_resetter() -> tuple[str, ...]:
    quick = "/usr/bin/env", "--default-signal=INT,QUIT"
    if os.path.exists(quick[0]) and subprocess.run([*quick, "true"], capture_output=True).returncode == 0:
        return quick
    return sys.executable, "-ISc", _RESET_SIGNALS


def system_program(name: str) -> str:
    """Find a program in the system's folders alone, since commands may write to others on PATH, such as `.venv/bin`."""
    if found := shutil.which(name, path=_SYSTEM_PATH):
        return found
    if elsewhere := shutil.which(name):
        raise OSError(errno.ENOENT, f"{elsewhere} is not trusted, since it lies outside {_SYSTEM_PATH}")
    raise OSError(errno.ENOENT, f"{name} is not installed")
