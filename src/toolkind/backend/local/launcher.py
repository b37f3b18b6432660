"""How a program is started on this machine. A sandbox may have a way of its own."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple, Protocol

from toolkind.backend.process import PrivateNetwork, Sandbox, SandboxRules, Spec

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
    """The part of `Popen` that every launcher gives, with the id by which the program knows itself."""

    pid: int
    inner_pid: int
    returncode: int | None

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...


class DirectChild(subprocess.Popen[bytes]):
    """A program that the host starts itself, by way of the words in `prefix`."""

    def __init__(self, spec: Spec, streams: Streams, prefix: Sequence[str] = ()) -> None:
        super().__init__(
            hearing_interrupts([*prefix, *spec.argv], spec.cwd, spec.env),
            stdin=subprocess.DEVNULL if streams.stdin is None else streams.stdin,
            stdout=streams.stdout,
            stderr=streams.stderr,
            cwd=spec.cwd,
            env=spec.env,
            start_new_session=True,
        )
        self.inner_pid = self.pid


class Launcher(NamedTuple):
    """How to start programs under one set of rules. By default nothing confines them."""

    start: Callable[[Spec, Streams], Started] = DirectChild
    """Only the `argv`, `cwd` and `env` of the spec count."""
    open_terminal: Callable[[], Sequence[int]] = os.openpty


class Jail(ABC):
    """One runner's use of a sandbox. Its methods are never called at the same time."""

    sandbox: Sandbox

    @abstractmethod
    def launcher(self, rules: SandboxRules) -> Launcher:
        """Raises `OSError` if this sandbox cannot be had."""

    def private_network(self) -> PrivateNetwork | None:
        return None

    def is_busy(self) -> bool | None:
        """Whether any process is left in it, or None if it cannot tell."""
        return None

    def activity(self) -> object:
        """A value that equals an earlier one only if none of its processes has run in between."""
        return object()

    def close(self) -> None:  # noqa: B027
        """Release what outlasts a program's start."""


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
