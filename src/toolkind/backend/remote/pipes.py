"""Scripts by way of a program such as ssh. Connections are kept and reused. `serve.sh` is their far end."""

from __future__ import annotations

import os
import select
import shlex
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from subprocess import PIPE, Popen, TimeoutExpired
from typing import IO, Literal

from toolkind.backend.block_reader import BlockReader
from toolkind.backend.local.launcher import hearing_interrupts
from toolkind.backend.remote.scripts import encode, library, line, new_mark
from toolkind.backend.remote.transport import Output, Transport
from toolkind.errors import BackendLost

SILENT_SECONDS = 120
"""A far side that neither takes nor gives a byte of a file operation for this long is taken for lost."""
_BLOCK_BYTES = 1 << 18
_POLL_MILLISECONDS = 100
_MAX_ERROR_BYTES = 2000
_PARTING_SECONDS = 2
"""The far side has this long to end its processes, which it forces after one second."""

Check = Callable[[float], object]
"""A check is given the seconds since a byte last moved, and raises to stop the waiting."""


class Pipes(Transport):
    def __init__(self, argv: Sequence[str]) -> None:
        # Ssh joins its words into a shell line and the others do not. One plain word means the same to all.
        self._argv = [*argv, "sh"]
        self._idle: list[Connection] = []
        self._busy: set[Connection] = set()
        self._lock = threading.Lock()
        self._greetings = threading.Semaphore(4)  # Sshd drops connections when ten are logging in.

    def run(self, script: str) -> bytes:
        def check(silent_seconds: float) -> None:
            if silent_seconds > SILENT_SECONDS:
                raise BackendLost(f"`{shlex.join(self._argv)}` has not answered for {SILENT_SECONDS} seconds.")

        return b"".join(self._exchange(script, check))

    def stream(self, script: str, seconds_left: Callable[[], float]) -> Output:
        return self._exchange(script, lambda _: seconds_left())

    def follow(self, script: str) -> Output:
        return self._exchange(script, lambda _: None)

    def close(self) -> None:
        with self._lock:
            busy, self._busy = self._busy, set()
        for connection in busy:
            connection.hang_up()
        self._close_idle()
        for connection in busy:
            connection.await_exit()

    def _close_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for connection in idle:
            connection.hang_up()
        for connection in idle:
            connection.close()

    def _exchange(self, script: str, check: Check) -> Output:
        connection = self._reuse() or self._connect(check)
        try:
            yield from connection.exchange(script, check)
        except BackendLost:
            connection.close()
            self._close_idle()  # They went the same way, and may not know it yet.
            raise
        finally:
            self._give_back(connection)

    def _reuse(self) -> Connection | None:
        with self._lock:
            while self._idle:
                if (connection := self._idle.pop()).is_alive():
                    self._busy.add(connection)
                    return connection
                connection.close()
        return None

    def _connect(self, check: Check) -> Connection:
        with self._greetings:
            connection = Connection(self._argv)
            with self._lock:
                self._busy.add(connection)
            try:
                connection.greet(check)
            except BaseException:
                self._give_back(connection)
                raise
        return connection

    def _give_back(self, connection: Connection) -> None:
        with self._lock:
            is_kept = connection in self._busy and connection.settle()
            self._busy.discard(connection)
            if is_kept:
                self._idle.append(connection)
        if not is_kept:
            connection.close()


class Connection:
    """One such program, whose input and output lead to a shell that runs one script at a time."""

    def __init__(self, argv: Sequence[str]) -> None:
        self._name = shlex.join(argv)
        try:
            argv = hearing_interrupts(argv, ".", os.environ)
            # In a session of its own, it neither prompts on the user's terminal nor dies of their Ctrl-C.
            self._child = Popen(argv, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True)
        except OSError as error:
            raise BackendLost(f"`{self._name}` cannot be started: {error.strerror}.") from error
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._input, self._output, self._errors = self._child.stdin, self._child.stdout, self._child.stderr
        os.set_blocking(self._input.fileno(), False)
        os.set_blocking(self._errors.fileno(), False)
        self._replies = BlockReader(iter(self._receive, None))
        self._check: Check = lambda _: None
        self._complaints = b""
        self._end = b""
        """The mark that ends the latest script's output, until it has come."""
        self._closing = threading.Lock()
        self._state: Literal["new", "idle", "asking", "listening", "closed"] = "new"

    def greet(self, check: Check) -> None:
        """A shell reads ahead, so nothing may follow its own program until that is running."""
        ready = new_mark()
        self._check = check
        self._send(encode(library("system", "family", "serve") + line("serve", ready, os.urandom(8).hex())))
        self._replies.skip_to(encode(ready))  # A login's greeting may come first.
        if self._replies.peek_line(1) == b"\r":
            raise BackendLost(f"`{self._name}` gave a terminal, which alters bytes. Leave out `-t`, or give ssh `-T`.")
        self._state = "idle"

    def exchange(self, script: str, check: Check) -> Output:
        self._state, self._check = "asking", check
        # An abandoned script may still be listening to the input, and would take a line of the next request.
        self._replies.skip_to(self._end)
        start, end = new_mark(), new_mark()
        request = encode(f"{{ printf {start}; ({script}\n) </dev/null; printf {end}; }}")
        self._send(b"%d\n%b" % (len(request), request))
        self._replies.skip_to(encode(start))
        self._state, self._end = "listening", encode(end)
        yield from self._replies.stream_to(self._end)
        self._state, self._end = "idle", b""

    def settle(self) -> bool:
        """Tidy up after an exchange, however it ended, and say whether there can be another."""
        self._check = lambda _: None  # The last one may refer to a session, which must not be kept alive.
        if self._state == "listening":
            with suppress(OSError):
                os.write(self._input.fileno(), b"\n")  # The next exchange waits for the end of this one.
                self._state = "idle"
        return self._state == "idle"

    def is_alive(self) -> bool:
        return self._child.poll() is None

    def hang_up(self) -> None:
        """End its input. Any thread may, since the descriptor stays valid for the one that is using it."""
        with self._closing, open(os.devnull, "wb") as nowhere:
            if not self._input.closed:
                os.dup2(nowhere.fileno(), self._input.fileno(), inheritable=False)

    def close(self) -> None:
        was_used, self._state = self._state != "new", "closed"
        with self._closing:
            for pipe in (self._input, self._output, self._errors):
                pipe.close()
        self.await_exit(_PARTING_SECONDS if was_used else 0)

    def await_exit(self, seconds: float = _PARTING_SECONDS) -> None:
        try:
            self._child.wait(seconds)
        except TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGTERM)  # This reaches a wrapper's children, or ssh's proxy.
            self._child.kill()
            self._child.wait()

    def _send(self, request: bytes) -> None:
        unsent = memoryview(request)
        while unsent:
            self._wait(self._input, select.POLLOUT)
            try:
                unsent = unsent[self._input.write(unsent) :]
            except BrokenPipeError:
                raise self._lost() from None

    def _receive(self) -> bytes:
        self._wait(self._output, select.POLLIN)
        if block := self._output.read(_BLOCK_BYTES):
            return block
        raise self._lost()

    def _wait(self, pipe: IO[bytes], event: int) -> None:
        poller, began = select.poll(), time.monotonic()
        poller.register(pipe, event)
        while True:
            self._check(time.monotonic() - began)
            self._hear_complaints()
            if poller.poll(_POLL_MILLISECONDS):
                return

    def _hear_complaints(self) -> None:
        self._complaints = (self._complaints + (self._errors.read(_BLOCK_BYTES) or b""))[-_MAX_ERROR_BYTES:]

    def _lost(self) -> BackendLost:
        with suppress(TimeoutExpired):
            self._child.wait(0.5)
        self._hear_complaints()
        said = self._complaints.decode(errors="replace").strip()
        if self._state == "new":
            return BackendLost(f"`{self._name}` gave no shell. {said or 'It must pass on its input, as `-i` does.'}")
        return BackendLost(f"The connection through `{self._name}` was lost. {said}".strip())
