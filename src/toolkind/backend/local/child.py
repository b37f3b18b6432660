"""One local process, and the thread that moves its input and output."""

import errno
import os
import select
import signal
import termios
import threading
import time
from contextlib import ExitStack, suppress

from toolkind.backend.local.launcher import Launcher, Started, Streams
from toolkind.backend.local.sweep import send
from toolkind.backend.local.watchdog import WATCHDOG
from toolkind.backend.process import MAX_LOG_BYTES, Process, Spec, Stream

_BLOCK_BYTES = 1 << 16
_POLL_SECONDS = 0.05
_LINGER_SECONDS = 0.1
"""How long after the exit a child that holds the output is heard, such as the `tee` in `> >(tee log)`."""
_LINGER_READS = 64
_TERMINAL_SIZE = (24, 120)
# A session's leader gets its controlling terminal by opening it.
_TAKE_TERMINAL = ("/bin/sh", "-c", 'true <>"$(tty)"; exec "$@"', "sh")


def _create_log(path: str) -> int | None:
    """Create it through no link that a command has put in its place or its folder's. A full disk gives None."""
    folder = os.open(os.path.dirname(path), os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        return os.open(os.path.basename(path), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return None
        raise
    finally:
        os.close(folder)


class Child(Process):
    def __init__(self, spec: Spec, launcher: Launcher, mark: str) -> None:
        self._spec = spec
        self._mark = mark
        self._done = threading.Event()
        self._outputs: dict[int, Stream] = {}
        self._input: int | None = None
        self._unsent = bytearray(spec.stdin)
        self._input_lock = threading.Lock()
        self._log: int | None = None
        self._log_room = MAX_LOG_BYTES
        try:
            self._started = self._start(launcher)
        except BaseException:
            self._release()
            self.remove_log()
            raise
        self.pid = self._started.inner_pid
        WATCHDOG.watch(mark, self._started)
        self._thread = threading.Thread(target=self._pump, name="toolkind-output", daemon=True)

    def follow(self) -> None:
        self._thread.start()

    def join(self, timeout: float) -> None:
        """Wait until its output has closed, and it holds nothing more."""
        if self._thread is not threading.current_thread():
            self._thread.join(timeout)

    def wait(self, timeout: float | None = None) -> int | None:
        return self._started.returncode if self._done.wait(timeout) else None

    def write(self, data: bytes) -> None:
        with self._input_lock:
            self._unsent += data
        self._feed()

    def interrupt(self) -> None:
        for member in WATCHDOG.family(self._mark).members():
            send(member, signal.SIGINT)

    def kill(self) -> None:
        WATCHDOG.family(self._mark).end()
        self._done.wait(1)

    def remove_log(self) -> None:
        if self._spec.log:
            with suppress(OSError):
                os.unlink(self._spec.log)

    def _start(self, launcher: Launcher) -> Started:
        spec = self._spec
        argv = [*_TAKE_TERMINAL, *spec.argv] if spec.terminal else spec.argv
        env = {**(os.environ if spec.inherit else {}), **spec.env, WATCHDOG.variable: self._mark}
        if spec.log:
            self._log = _create_log(spec.log)
        with ExitStack() as theirs:
            streams = self._open_terminal(launcher, theirs) if spec.terminal else self._open_pipes(theirs)
            if self._input is not None:
                os.set_blocking(self._input, False)
            return launcher.start(spec._replace(argv=argv, env=env), streams)

    def _open_terminal(self, launcher: Launcher, theirs: ExitStack) -> Streams:
        ours, terminal = launcher.open_terminal()
        theirs.callback(os.close, terminal)
        self._outputs[ours] = "stdout"
        self._input = os.dup(ours)
        termios.tcsetwinsize(terminal, _TERMINAL_SIZE)
        return Streams(terminal, terminal, terminal)

    def _open_pipes(self, theirs: ExitStack) -> Streams:
        def output(stream: Stream) -> int:
            ours, end = os.pipe()
            theirs.callback(os.close, end)
            self._outputs[ours] = stream
            return end

        stdin = None  # Given an empty pipe, ripgrep would search it in place of the folder.
        if self._unsent:
            stdin, self._input = os.pipe()
            theirs.callback(os.close, stdin)
        stdout = output("stdout")
        return Streams(stdin, stdout, output("stderr") if self._spec.split else stdout)

    def _pump(self) -> None:
        try:
            try:
                self._follow_to_exit()
            finally:
                self._finish()
            while self._outputs:  # A child that was left running must not die of a closed pipe.
                self._move(None)
        finally:
            self._release()

    def _follow_to_exit(self) -> None:
        while (self._outputs or self._unsent) and self._started.poll() is None:
            self._move(_POLL_SECONDS)
        deadline = time.monotonic() + _LINGER_SECONDS
        for _ in range(_LINGER_READS):
            if not self._outputs or not self._move(max(deadline - time.monotonic(), 0)):
                break

    def _finish(self) -> None:
        status = self._started.wait()
        on_exit = self._spec.on_exit
        self._spec = self._spec._replace(on_output=None, on_exit=None)
        if not self._outputs:
            self._release()
        WATCHDOG.forget_ended()
        self._done.set()
        if on_exit:
            on_exit(status)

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
        except OSError:  # This is how a terminal ends.
            data = b""
        if not data:
            del self._outputs[descriptor]
            os.close(descriptor)
            return
        self._write_log(data)
        if self._spec.on_output:
            self._spec.on_output(self._outputs[descriptor], data)

    def _write_log(self, data: bytes) -> None:
        """A full disk ends the log, so that it has no gaps, and the command goes on."""
        written = 0
        if self._log is not None and not self.is_log_cut:
            with suppress(OSError):
                written = os.write(self._log, data[: self._log_room])
        self._log_room -= written
        self.is_log_cut = written < len(data)

    def _feed(self) -> None:
        with self._input_lock:
            try:
                sent = len(self._unsent) if self._input is None else os.write(self._input, self._unsent[:_BLOCK_BYTES])
            except BlockingIOError:
                return
            except OSError:  # Nobody reads any more.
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
