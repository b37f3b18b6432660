"""The parent's end of the child process that runs scripts."""

import json
import os
import selectors
import subprocess
import sys
import time
import weakref
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

MAX_MEMORY_BYTES = 256 << 20
MAX_BUSY_SECONDS = 20.0
MAX_MESSAGE_BYTES = 32 << 20


class ScriptEnded(Exception):
    """The script cannot go on. The message says why, for the model."""


class ScriptProcess:
    """One thread at a time talks to it. Any thread may kill it."""

    def __init__(self) -> None:
        library = find_spec("_quickjs")
        assert library and library.origin, "a script tool is offered only with the `code` extra"
        worker = os.path.join(os.path.dirname(__file__), "worker.py")
        options = [os.path.dirname(library.origin), str(MAX_MEMORY_BYTES), str(2 * MAX_BUSY_SECONDS)]
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", worker, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={},
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._selector = selectors.PollSelector()
        self._selector.register(self._output, selectors.EVENT_READ)
        self._buffer = bytearray()
        self.close = weakref.finalize(self, _end, self._process)

    @property
    def is_alive(self) -> bool:
        """In a forked child this is false, since the process is not its own."""
        return self._process.poll() is None

    def send(self, message: object) -> None:
        with suppress(BrokenPipeError):  # The next `receive` says that it has gone.
            self._input.write(json.dumps(message).encode() + b"\n")
            self._input.flush()

    def receive(self, deadline: float) -> tuple[Any, int]:
        """Give the next message and its size. `deadline` is on the monotonic clock."""
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if searched > MAX_MESSAGE_BYTES:
                raise ScriptEnded(f"The script passed on a value of over {MAX_MESSAGE_BYTES >> 20} MB.")
            if time.monotonic() > deadline or not self._selector.select(deadline - time.monotonic()):
                raise ScriptEnded(f"The script was stopped after {MAX_BUSY_SECONDS:g} s of computing. Does it loop?")
            data = os.read(self._output.fileno(), 1 << 16)
            if not data:
                raise ScriptEnded("The script's process ended unexpectedly, perhaps for lack of memory.")
            self._buffer += data
        line = self._buffer[:end]
        del self._buffer[: end + 1]
        try:
            return json.loads(line), end
        except (ValueError, RecursionError):
            raise ScriptEnded("The script passed on a value that is nested too deeply.") from None

    def kill(self) -> None:
        self._process.kill()


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(BrokenPipeError), process:  # Leaving the block closes the pipes and waits.
        pass
