"""Scripts by way of a program such as ssh, whose input and output lead to a shell. Connections are kept and reused."""

import os
import select
import shlex
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from subprocess import PIPE, Popen, TimeoutExpired
from typing import Literal

from toolkind.backend.remote.scripts import before_mark, encode, library, line, new_mark
from toolkind.backend.remote.transport import Output, Transport
from toolkind.concurrency import check_cancelled
from toolkind.errors import BackendLost

SILENT_SECONDS = 120
"""A far side that neither takes nor gives a byte of a file operation for this long is taken for lost."""
_BLOCK_BYTES = 1 << 18
_POLL_MILLISECONDS = 100
_MAX_ERROR_BYTES = 2000

Check = Callable[[float], None]
"""Given the time of the last byte that moved. It raises to stop the waiting."""


class Pipes(Transport):
    def __init__(self, argv: Sequence[str]) -> None:
        # Ssh joins its words into a shell line and the others do not. One plain word means the same to all.
        self._argv = [*argv, "sh"]
        self._idle: list[_Connection] = []
        self._lock = threading.Lock()
        self._greetings = threading.Semaphore(4)  # sshd drops connections when ten are logging in

    def run(self, script: str) -> bytes:
        def check(moved: float) -> None:
            if time.monotonic() - moved > SILENT_SECONDS:
                raise BackendLost(f"`{shlex.join(self._argv)}` has not answered for {SILENT_SECONDS} seconds.")

        return b"".join(self._exchange(script, check))

    def stream(self, script: str, deadline: float) -> Output:
        def check(_: float) -> None:
            check_cancelled()
            if time.monotonic() > deadline:
                raise TimeoutError

        return self._exchange(script, check)

    def follow(self, script: str) -> Output:
        return self._exchange(script, lambda _: None)

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _exchange(self, script: str, check: Check) -> Output:
        connection = self._take(check)
        try:
            yield from connection.exchange(script, check)
        except BackendLost:
            connection.close()
            self.close()  # the others went the same way, and may not know it yet
            raise
        finally:
            if connection.settle():
                self._idle.append(connection)

    def _take(self, check: Check) -> "_Connection":
        with self._lock:
            while self._idle:
                if (connection := self._idle.pop()).is_alive():
                    return connection
                connection.close()
        with self._greetings:
            connection = _Connection(self._argv)
            try:
                connection.greet(check)
            except BaseException:
                connection.close()
                raise
        return connection


class _Connection:
    """A shell that runs `serve`, with one script at a time."""

    def __init__(self, argv: Sequence[str]) -> None:
        self._name = shlex.join(argv)
        try:
            # In a session of its own, it neither prompts on the user's terminal nor dies of their Ctrl-C.
            self._child = Popen(argv, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True)
        except OSError as error:
            raise BackendLost(f"`{self._name}` cannot be started: {error.strerror}.") from error
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._pipes = self._child.stdin, self._child.stdout, self._child.stderr
        self._input, self._output, self._errors = (pipe.fileno() for pipe in self._pipes)
        os.set_blocking(self._input, False)
        self._poller = select.poll()
        self._poller.register(self._output, select.POLLIN)
        self._poller.register(self._errors, select.POLLIN)
        self._complaints = b""
        self._state: Literal["new", "idle", "asking", "listening", "closed"] = "new"

    def greet(self, check: Check) -> None:
        """A shell reads ahead, so nothing may follow its own program until that is running."""
        ready = new_mark()
        program = library("family") + library("serve") + line("serve", ready, os.urandom(8).hex())
        self._skip_to(encode(ready), encode(program), check)
        self._state = "idle"

    def exchange(self, script: str, check: Check) -> Output:
        self._state = "asking"
        start, end = new_mark(), new_mark()
        request = encode(f"{{ printf {start}; ({script}\n) </dev/null; printf {end}; }}")
        data = self._skip_to(encode(start), b"%d\n%b" % (len(request), request), check)
        self._state = "listening"
        mark = encode(end)
        while mark not in data:
            if size := before_mark(data, mark):
                yield data[:size]
            data = data[size:] + self._receive(check)
        self._state = "idle"
        if rest := data[: data.index(mark)]:
            yield rest

    def settle(self) -> bool:
        """After an exchange, however it ended: say whether there can be another."""
        if self._state == "listening":
            with suppress(OSError):
                os.write(self._input, b"\n")  # the next exchange skips what is still to come of this one
                self._state = "idle"
        if self._state != "idle":
            self.close()
        return self._state == "idle"

    def is_alive(self) -> bool:
        return self._child.poll() is None

    def close(self) -> None:
        self._state = "closed"
        for pipe in self._pipes:
            pipe.close()
        try:
            self._child.wait(1)
        except TimeoutExpired:
            self._child.kill()
            self._child.wait()

    def _skip_to(self, mark: bytes, request: bytes, check: Check) -> bytes:
        """Send the request, and give what follows the mark. Before it there may be a login's greeting."""
        data, unsent = b"", memoryview(request)
        self._poller.register(self._input, select.POLLOUT)
        while unsent:
            ready = self._wait(check)
            if self._output in ready:
                data = data[-len(mark) :] + self._read()
            if self._input in ready:
                try:
                    unsent = unsent[os.write(self._input, unsent[:_BLOCK_BYTES]) :]
                except BrokenPipeError:
                    raise self._lost() from None
        self._poller.unregister(self._input)
        while mark not in data:
            data = data[-len(mark) :] + self._receive(check)
        return data.partition(mark)[2]

    def _receive(self, check: Check) -> bytes:
        self._wait(check)
        return self._read()

    def _wait(self, check: Check) -> set[int]:
        moved = time.monotonic()
        while True:
            check(moved)
            ready = {descriptor for descriptor, _ in self._poller.poll(_POLL_MILLISECONDS)}
            if self._errors in ready and not self._hear_complaint():
                self._poller.unregister(self._errors)
            if ready - {self._errors}:
                return ready

    def _read(self) -> bytes:
        if data := os.read(self._output, _BLOCK_BYTES):
            return data
        raise self._lost()

    def _hear_complaint(self) -> bool:
        data = os.read(self._errors, _BLOCK_BYTES)
        self._complaints = (self._complaints + data)[-_MAX_ERROR_BYTES:]
        return bool(data)

    def _lost(self) -> BackendLost:
        with suppress(TimeoutExpired):
            self._child.wait(0.5)
        os.set_blocking(self._errors, False)
        with suppress(BlockingIOError):
            self._hear_complaint()
        said = self._complaints.decode(errors="replace").strip()
        if self._state == "new":
            return BackendLost(f"`{self._name}` gave no shell. {said or 'It must pass on its input, as `-i` does.'}")
        return BackendLost(f"The connection through `{self._name}` was lost. {said}".strip())
