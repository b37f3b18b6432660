"""One program such as ssh, whose input and output lead to a shell. `serve.sh` is its other half."""

import os
import select
import shlex
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from subprocess import PIPE, Popen, TimeoutExpired
from typing import Literal

from toolkind.backend.local.launcher import hearing_interrupts
from toolkind.backend.remote.scripts import before_mark, encode, library, line, new_mark
from toolkind.backend.remote.transport import Output
from toolkind.errors import BackendLost

_BLOCK_BYTES = 1 << 18
_POLL_MILLISECONDS = 100
_MAX_ERROR_BYTES = 2000
_PARTING_SECONDS = 2
"""The far side has this long to end its processes, which it forces after one second."""

Check = Callable[[float], None]
"""A check is given the time when a byte last moved, and raises to stop the waiting."""


class Connection:
    """A shell that runs `serve`, with one script at a time."""

    def __init__(self, argv: Sequence[str]) -> None:
        self._name = shlex.join(argv)
        try:
            argv = hearing_interrupts(argv, ".", os.environ)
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
        self._end = b""
        """This mark ends the latest script's output. It is empty once it has come."""
        self._unread = b""
        self._closing = threading.Lock()
        self._state: Literal["new", "idle", "asking", "listening", "closed"] = "new"

    def greet(self, check: Check) -> None:
        """A shell reads ahead, so nothing may follow its own program until that is running."""
        ready = new_mark()
        program = library("system", "family", "serve") + line("serve", ready, os.urandom(8).hex())
        line_end = self._skip_to(encode(ready), encode(program), check) or self._receive(check)
        if line_end.startswith(b"\r"):
            raise BackendLost(f"`{self._name}` gave a terminal, which alters bytes. Leave out `-t`, or give ssh `-T`.")
        self._state = "idle"

    def exchange(self, script: str, check: Check) -> Output:
        self._state = "asking"
        # An abandoned script may still be listening to the input, and would take a line of the next request.
        while self._end not in self._unread:
            self._unread = self._unread[-len(self._end) :] + self._receive(check)
        start, end = new_mark(), new_mark()
        request = encode(f"{{ printf {start}; ({script}\n) </dev/null; printf {end}; }}")
        self._unread = self._skip_to(encode(start), b"%d\n%b" % (len(request), request), check)
        self._state, self._end = "listening", encode(end)
        while self._end not in self._unread:
            if size := before_mark(self._unread, self._end):
                yield self._unread[:size]
            self._unread = self._unread[size:] + self._receive(check)
        rest = self._unread.partition(self._end)[0]
        self._state, self._end, self._unread = "idle", b"", b""
        if rest:
            yield rest

    def settle(self) -> bool:
        """Tidy up after an exchange, however it ended, and say whether there can be another."""
        if self._state == "listening":
            with suppress(OSError):
                os.write(self._input, b"\n")  # The next exchange waits for the end of this one.
                self._state = "idle"
        return self._state == "idle"

    def is_alive(self) -> bool:
        return self._child.poll() is None

    def hang_up(self) -> None:
        """End its input. Any thread may, since the descriptor stays valid for the one that is using it."""
        with self._closing, open(os.devnull, "wb") as nowhere:
            if not self._pipes[0].closed:
                os.dup2(nowhere.fileno(), self._input, inheritable=False)

    def close(self) -> None:
        was_used, self._state = self._state != "new", "closed"
        with self._closing:
            for pipe in self._pipes:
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
