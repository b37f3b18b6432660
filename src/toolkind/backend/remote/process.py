"""Processes on the far side, each followed by a thread. `process.sh` is the other half."""

from __future__ import annotations

import errno
import os
import signal
import threading
from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count

from toolkind.backend.block_reader import BlockReader
from toolkind.backend.process import MAX_LOG_BYTES, Process, Runner, SandboxRules, Spec, Stream
from toolkind.backend.remote.machine import RESET_SIGNALS, Machine, Traits
from toolkind.backend.remote.scripts import assignments, encode, library, line, new_mark, os_error, packed, quote
from toolkind.backend.remote.transport import Output
from toolkind.errors import BackendLost

LOST_STATUS = 255
_VARIABLE = "TOOLKIND_RUN_REMOTE"
_TERMINAL_SIZE = "rows 24 cols 120"
_REMEMBERED = 1000
"""How many ended processes are remembered, since their sessions may hold children that have lost their mark."""

Frame = tuple[bytes, bytes]
"""A letter and a value. Plain output has the letter `o`."""


class RemoteRunner(Runner):
    """`on_start` is called before each program starts."""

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


class RemoteProcess(Process):
    def __init__(self, machine: Machine, spec: Spec, family: str) -> None:
        self._machine = machine
        self._transport = machine.transport
        self._spec = spec
        self._family = family
        self._terminal = f"/tmp/.toolkind-{os.urandom(8).hex()}.terminal" if spec.terminal else ""
        self._typist = ThreadPoolExecutor(1, "toolkind-input")
        self._was_interrupted = False
        self._status: int | None = None
        self._lost: BackendLost | None = None
        self._done = threading.Event()
        mark = new_mark()
        self._frames = _frames(self._transport.follow(self._script(machine.traits(), mark)), encode(mark))
        self.pid = self._await_start()

    def follow(self) -> None:
        threading.Thread(target=self._pump, name="toolkind-output", daemon=True).start()

    def wait(self, timeout: float | None = None) -> int | None:
        self._done.wait(timeout)
        if self._lost:
            raise self._lost
        return self._status

    def write(self, data: bytes) -> None:
        self._typist.submit(self._transport.run, library("process") + line("type_into", self._terminal, packed(data)))

    def interrupt(self) -> None:
        self._was_interrupted = True
        is_ignored = self._machine.traits().programs.isdisjoint(("interrupts", "default-signal"))
        name = "TERM" if is_ignored else "INT"
        self._transport.run(library("family") + line("signal_family", name, self._family, self.session()))

    def kill(self) -> None:
        self._machine.end_family(self._family, [self.session()])
        self._done.wait(1)

    def remove_log(self) -> None:
        if self._spec.log:
            self._transport.run(line("rm -f", self._spec.log))

    def session(self) -> int:
        """Its session, in the form that `family.sh` takes."""
        return self.pid if self._status is None else -self.pid

    def _script(self, traits: Traits, mark: str) -> str:
        spec, argv = self._spec, self._spec.argv
        if traits.programs.isdisjoint(("setsid", "perl")) or "processes" not in traits.programs:
            raise OSError(errno.ENOTSUP, "Commands need `setsid` or `perl`, and /proc or `ps`, on the far side")
        variables = {**(traits.environment if spec.inherit else {}), **spec.env}
        pairs = quote(*(f"{name}={value}" for name, value in variables.items() if name != _VARIABLE))
        command = f"{pairs} {quote(*argv)}"
        if spec.terminal:
            if "script" not in traits.programs:
                raise OSError(errno.ENOTSUP, "A terminal needs util-linux's `script` on the far side")
            inner = f'stty {_TERMINAL_SIZE}; exec env -i {_VARIABLE}="${_VARIABLE}" {command}'
            path = f"PATH={traits.environment.get('PATH', os.defpath)}"
            command = quote(path, "SHELL=/bin/sh", "script", "-qefc", inner, "/dev/null")
        settings = assignments(
            mark=mark,
            family=self._family,
            log=spec.log or "",
            log_blocks=MAX_LOG_BYTES // 512,
            terminal=self._terminal,
            hearing=RESET_SIGNALS if "default-signal" in traits.programs else "",
            input="" if spec.terminal else packed(spec.stdin),
            errors="errors" if spec.split and not spec.terminal else "output",
        )
        start = quote(spec.cwd, variables.get("PATH", os.defpath), argv[0])
        call = f'supervise {start} env -i "{_VARIABLE}={self._family} $connection" {command} | cat'
        return library("family", "process") + settings + call

    def _await_start(self) -> int:
        lacking = b""
        for letter, value in self._frames:
            if letter == b"p":
                return int(value)
            lacking = value if letter == b"f" else lacking
        if lacking == b"files":
            raise OSError(errno.EIO, "The temporary folder on the far side is full or cannot be written")
        if lacking:
            raise os_error(errno.ENOENT, self._spec.cwd if lacking == b"folder" else self._spec.argv[0])
        raise OSError(errno.EIO, "It could not be started on the far side", self._spec.argv[0])

    def _pump(self) -> None:
        try:
            for letter, value in self._frames:
                if self._status is not None:
                    continue  # A child that was left running must not die of a closed pipe.
                if letter == b"x":
                    # Shells remark on every other signal, which is how the far side tells them from exits.
                    by_interrupt = self._was_interrupted and int(value) == 128 + signal.SIGINT
                    self._finish(-signal.SIGINT if by_interrupt else int(value))
                elif letter == b"c":
                    self.is_log_cut = True
                elif self._spec.on_output:
                    stream: Stream = "stdout" if letter == b"o" else "stderr"
                    self._spec.on_output(stream, value)
        except BackendLost as error:
            if self._status is None:
                self._lost = error
                if self._spec.on_output:
                    self._spec.on_output("stderr" if self._spec.split else "stdout", encode(f"\n{error}\n"))
        finally:
            if self._status is None:
                self._finish(LOST_STATUS)

    def _finish(self, status: int) -> None:
        on_exit = self._spec.on_exit
        self._spec = self._spec._replace(on_output=None, on_exit=None)
        self._status = status
        self._done.set()
        if on_exit:
            on_exit(status)


def _frames(blocks: Output, mark: bytes) -> Iterator[Frame]:
    output = BlockReader(blocks)
    with closing(blocks), suppress(EOFError):
        while True:
            yield from ((b"o", plain) for plain in output.stream_to(mark) if plain)
            frame = output.read_to(b"\n")
            letter, value = frame[:1], frame[1:]
            yield letter, b64decode(value) if letter == b"e" else value
