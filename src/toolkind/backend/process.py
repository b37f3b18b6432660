"""The seam for processes. A backend that can only run `sh -c` somewhere can implement all of it."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from toolkind.concurrency import check_cancelled, on_cancel

if TYPE_CHECKING:
    from socket import socket

MAX_LOG_BYTES = 64 << 20

Stream = Literal["stdout", "stderr"]
"""The stream that a piece of output came on."""
SandboxChoice = Literal["auto", "namespaces", "bubblewrap", "landlock", "seatbelt", "none"]
"""The name of a sandbox. `auto` takes the best one that works."""


class Spec(NamedTuple):
    """A program to start."""

    argv: Sequence[str]
    """The program and its arguments."""
    cwd: str
    """The folder that it runs in."""
    env: Mapping[str, str] = {}
    """Its environment variables."""
    inherit: bool = True
    """Whether `env` adds to the backend's own variables, or is all that there is."""
    stdin: bytes = b""
    """The whole input, unless there is a terminal."""
    terminal: bool = False
    """Whether it runs on a terminal."""
    split: bool = False
    """Whether stderr is kept apart. Otherwise it is part of stdout, in the order written."""
    log: str | None = None
    """A new file on the backend's side, which takes the first `MAX_LOG_BYTES` of output as it comes."""
    on_output: Callable[[Stream, bytes], None] | None = None
    """Called in order from one other thread, and never once `wait` has given the status."""
    on_exit: Callable[[int], None] | None = None
    """Called with the status from that thread, after the last output."""


class SandboxRules(NamedTuple):
    """What a sandbox lets a program do. Paths are resolved and end in no slash. The longest path decides."""

    writable: tuple[str, ...]
    """What it may write, beside terminals and `/dev/null`. A path that has since become a link is left out."""
    network: bool = False
    """Whether it shares the host's network."""
    read_only: tuple[str, ...] = ()
    """What it may only read. Inside a writable folder, only a sandbox that `masks` keeps it from writing these."""
    hidden: tuple[str, ...] = ()
    """What it may neither read nor write. Unless the sandbox `masks`, nothing new can be made in the folders above."""
    readable: tuple[str, ...] | None = None
    """All that it may read beside the system's folders and `writable`, or None for no such limit."""
    replaced: tuple[tuple[str, str], ...] = ()
    """Pairs of a path and the file, folder or link to show in its place. Only a sandbox that `replaces` does so."""
    ports: tuple[int, ...] = ()
    """The host's TCP ports that it may connect to without `network`, where the sandbox has no private network."""


class Sandbox(NamedTuple):
    """A sandbox that has passed its self-test, and what it can do."""

    name: str
    masks: bool = False
    """Whether it can protect and hide paths inside a writable folder."""
    replaces: bool = False
    """Whether it can show one path in the place of another."""


class PrivateNetwork(Protocol):
    """The network namespace that a runner's confined programs share."""

    @property
    def pid(self) -> int:
        """A process inside it, whose `/proc/PID/net` describes it."""

    def socket(self, family: int = ...) -> socket:
        """A new TCP socket inside it, for the host to bind or connect. The default family is IPv4."""


class Process(ABC):
    """A program and all that it starts."""

    pid: int
    """The id by which its runner's other programs can signal it. Inside a sandbox it may differ from the host's."""
    is_log_cut = False
    """Whether its log lacks some of the output so far."""

    @abstractmethod
    def wait(self, timeout: float | None = None) -> int | None:
        """Give the exit status, -N for signal N, or None if it still runs after `timeout` seconds.

        A child that holds the output does not hold this.
        """

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Type the `data` on its terminal, without waiting for it to read."""

    @abstractmethod
    def interrupt(self) -> None:
        """Send SIGINT. Where programs inherit that ignored and nothing can reset it, send SIGTERM."""

    @abstractmethod
    def kill(self) -> None:
        """End the whole tree, by force after a second, and return once it is gone. No callback may call this."""

    @abstractmethod
    def remove_log(self) -> None:
        """Delete its log file."""


class Runner(ABC):
    """Starts processes that belong together: they share a sandbox's loopback, and end together."""

    @abstractmethod
    def sandbox(self) -> Sandbox | None:
        """What would confine a process, if anything. It is tested at first use."""

    @abstractmethod
    def environment(self) -> Mapping[str, str]:
        """The backend's own variables."""

    @abstractmethod
    def spawn(self, spec: Spec, rules: SandboxRules | None = None, /) -> Process:
        """Raises `OSError` if the program cannot start, or if there are `rules` and no sandbox."""

    @abstractmethod
    def close(self) -> None:
        """End every process that is left, also those whose parents ended long ago."""

    def passed_over(self) -> Mapping[str, str]:
        """Why each sandbox that would have been preferred does not work, by its name."""
        return {}

    def private_network(self) -> PrivateNetwork | None:
        """The network of confined programs whose rules lack `network`, or None if they have none of their own."""
        return None

    def has_confined_processes(self) -> bool:
        """Whether a confined program, or anything that one has started, is still alive."""
        return False

    def confined_activity(self) -> object:
        """A value that equals an earlier one only if no confined process has run in between."""
        return object()

    def has_bash(self) -> bool:
        """Whether bash is installed. If it is not, commands run in `sh`."""
        return True

    def own_program(self, name: str) -> str | None:
        """The path of one of toolkind's commands, if it is installed on the backend's side."""
        return None


class Captured(NamedTuple):
    status: int | None
    """The status is None if the program ran out of time."""
    stdout: bytes
    stderr: bytes


def capture(spawn: Callable[[Spec], Process], spec: Spec, timeout: float, limit: int = 1 << 20) -> Captured:
    """Run a program to its end and keep the first `limit` bytes of each stream. A timeout or cancellation kills it."""
    streams = {"stdout": bytearray(), "stderr": bytearray()}
    over = threading.Event()

    def keep(stream: Stream, data: bytes) -> None:
        streams[stream] += data[: limit - len(streams[stream])]

    process = spawn(spec._replace(split=True, on_output=keep, on_exit=lambda _: over.set()))
    status = None
    try:
        with on_cancel(over.set):
            ended = over.wait(min(timeout, threading.TIMEOUT_MAX))
        check_cancelled()
        status = process.wait() if ended else None
    finally:
        if status is None:
            process.kill()
    return Captured(status, bytes(streams["stdout"]), bytes(streams["stderr"]))
