"""One local process, and the thread that moves its input and output."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from toolkind.backend.local.sweep import send
from toolkind.backend.local.watchdog import WATCHDOG
from toolkind.backend.process import MAX_LOG_BYTES, Process, Spec, Stream

_BLOCK_BYTES = 1 << 16
_POLL_SECONDS = 0.05
_LINGER_SECONDS = 0.1
"""How long after the exit a child that holds the output is heard, such as the `tee` in `> >(tee log)`."""
_LINGER_READS = 64
_FATAL_SIGNALS = (signal.SIGINT, signal.SIGABRT, signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM)
_TERMINAL_SIZE = (24, 120)
# A session's leader gets its controlling terminal by opening it.
_TAKE_TERMINAL = ("/bin/sh", "-c", 'true <>"$(tty)"; exec "$@"', "sh")
_HEAR_INTERRUPTS = (
    *(sys.executable, "-ISc"),
    "import os, sys, signal as s; [s.signal(n, s.SIG_DFL) for n in (s.SIGINT, s.SIGPIPE)]; "
    "os.execv(sys.argv[1], sys.argv[1:])",
)

Popen = subprocess.Popen[bytes]


def _is_deaf() -> bool:
    """A host that was started with `&` ignores SIGINT, and hands that down. No shell can take it back."""
    return signal.getsignal(signal.SIGINT) == signal.SIG_IGN


def _create(path: str) -> int:
    """Through no link that another command has put in the place of the file or of its folder."""
    folder = os.open(os.path.dirname(path), os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        return os.open(os.path.basename(path), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    finally:
        os.close(folder)


class Launch(NamedTuple):
    """How a sandbox has a program started."""

    prefix: Sequence[str] = ()
    around: Callable[[Callable[[], Popen]], Popen] = lambda start: start()
    detaches: bool = False
    """Whether the prefix stays as a parent, in a session apart from the program's."""


class Child(Process):
    def __init__(self, spec: Spec, launch: Launch, mark: str, on_reaped: Callable[[], None]) -> None:
        self._spec = spec
        self._mark = mark
        self._detaches = launch.detaches
        self._on_reaped = on_reaped
        self._done = threading.Event()
        self._outputs: dict[int, Stream] = {}
        self._input: int | None = None
        self._unsent = bytearray(spec.stdin)
        self._input_lock = threading.Lock()
        self._log: int | None = None
        self._log_room = MAX_LOG_BYTES
        try:
            self._popen = self._start(launch)
        except BaseException:
            self._release()
            self.remove_log()
            raise
        self.pid = self._popen.pid
        self._thread = threading.Thread(target=self._pump, name="toolkind-output", daemon=True)

    def follow(self) -> None:
        self._thread.start()

    def join(self, timeout: float) -> None:
        """Wait until its output has closed, and it holds nothing more."""
        if self._thread is not threading.current_thread():
            self._thread.join(timeout)

    def wait(self, timeout: float | None = None) -> int | None:
        return self._status() if self._done.wait(timeout) else None

    def write(self, data: bytes) -> None:
        with self._input_lock:
            self._unsent += data
        self._feed()

    def interrupt(self) -> None:
        for pid, session in WATCHDOG.family(self._mark, self.sessions()).members().items():
            if session not in self.launchers():
                send(pid, signal.SIGTERM if _is_deaf() else signal.SIGINT)

    def kill(self) -> None:
        WATCHDOG.family(self._mark, self.sessions()).end(self.launchers())
        self._done.wait(1)

    def remove_log(self) -> None:
        if self._spec.log:
            with suppress(OSError):
                os.unlink(self._spec.log)

    def sessions(self) -> list[int]:
        """Its session, unless that has emptied: the number may then be a stranger's."""
        alive = self._popen.returncode is None or (send(-self.pid, 0) and not send(self.pid, 0))
        return [self.pid] if alive else []

    def launchers(self) -> list[int]:
        """Its session, if that holds only the sandbox's own programs."""
        return [self.pid] if self._detaches else []

    def _status(self) -> int:
        """A launcher gives 128 + N for signal N. Where programs use that code for nothing else, it is turned back."""
        status: int = self._popen.returncode
        return 128 - status if self._detaches and status - 128 in _FATAL_SIGNALS else status

    def _start(self, launch: Launch) -> Popen:
        spec = self._spec
        for_terminal = (*(_HEAR_INTERRUPTS if _is_deaf() else ()), *_TAKE_TERMINAL) if spec.terminal else ()
        argv = [*launch.prefix, *for_terminal, *spec.argv]
        env = {**(os.environ if spec.inherit else {}), **spec.env, WATCHDOG.variable: self._mark}
        if spec.log:
            self._log = _create(spec.log)
        with ExitStack() as theirs:
            stdin, stdout, stderr = self._open_terminal(theirs) if spec.terminal else self._open_pipes(theirs)
            if self._input is not None:
                os.set_blocking(self._input, False)
            return launch.around(
                lambda: subprocess.Popen(
                    argv, stdin=stdin, stdout=stdout, stderr=stderr, cwd=spec.cwd, env=env, start_new_session=True
                )
            )

    def _open_terminal(self, theirs: ExitStack) -> tuple[int, int, int]:
        ours, terminal = os.openpty()
        theirs.callback(os.close, terminal)
        self._outputs[ours] = "stdout"
        self._input = os.dup(ours)
        termios.tcsetwinsize(terminal, _TERMINAL_SIZE)
        return terminal, terminal, terminal

    def _open_pipes(self, theirs: ExitStack) -> tuple[int, int, int]:
        def output(stream: Stream) -> int:
            ours, end = os.pipe()
            theirs.callback(os.close, end)
            self._outputs[ours] = stream
            return end

        stdin = subprocess.DEVNULL  # not an empty pipe, which ripgrep would search in place of the folder
        if self._unsent:
            stdin, self._input = os.pipe()
            theirs.callback(os.close, stdin)
        stdout = output("stdout")
        return stdin, stdout, output("stderr") if self._spec.split else stdout

    def _pump(self) -> None:
        try:
            try:
                self._follow_to_exit()
            finally:
                self._finish()
            while self._outputs:  # a child that was left running must not die of a closed pipe
                self._move(None)
        finally:
            self._release()

    def _follow_to_exit(self) -> None:
        while (self._outputs or self._unsent) and self._popen.poll() is None:
            self._move(_POLL_SECONDS)
        deadline = time.monotonic() + _LINGER_SECONDS
        for _ in range(_LINGER_READS):
            if not self._outputs or not self._move(max(deadline - time.monotonic(), 0)):
                break

    def _finish(self) -> None:
        self._popen.wait()
        on_exit = self._spec.on_exit
        self._spec = self._spec._replace(on_output=None, on_exit=None)
        if not self._outputs:
            self._release()
        self._on_reaped()
        self._done.set()
        if on_exit:
            on_exit(self._status())

    def _move(self, timeout: float | None) -> bool:
        """Wait for output or for room for input, move one block of each, and say whether there was any."""
        poller = select.poll()
        for descriptor in self._outputs:
            poller.register(descriptor, select.POLLIN)
        if self._unsent and (writable := self._input) is not None:
            poller.register(writable, select.POLLOUT)
        ready = poller.poll(None if timeout is None else timeout * 1000)
        for descriptor, _ in ready:
            if descriptor in self._outputs:
                self._read(descriptor)
            else:
                self._feed()
        return bool(ready)

    def _read(self, descriptor: int) -> None:
        try:
            data = os.read(descriptor, _BLOCK_BYTES)
        except BlockingIOError:
            return
        except OSError:  # a terminal's way of ending
            data = b""
        if not data:
            del self._outputs[descriptor]
            os.close(descriptor)
            return
        if self._log is not None and self._log_room > 0:
            with suppress(OSError):  # a full disk must not stop the command
                os.write(self._log, data[: self._log_room])
            self._log_room -= len(data)
        if self._spec.on_output:
            self._spec.on_output(self._outputs[descriptor], data)

    def _feed(self) -> None:
        with self._input_lock:
            try:
                sent = len(self._unsent) if self._input is None else os.write(self._input, self._unsent[:_BLOCK_BYTES])
            except BlockingIOError:
                return
            except OSError:  # nobody reads any more
                sent = len(self._unsent)
            del self._unsent[:sent]
            if not self._unsent and not self._spec.terminal and self._input is not None:
                os.close(self._input)
                self._input = None

    def _release(self) -> None:
        with self._input_lock:
            for descriptor in (*self._outputs, self._input, self._log):
                if descriptor is not None:
                    os.close(descriptor)
            self._outputs, self._input, self._log = {}, None, None
