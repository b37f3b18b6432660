"""Scripts by way of a program such as ssh. Connections are kept and reused."""

import shlex
import threading
from collections.abc import Callable, Sequence

from toolkind.backend.remote.connection import Check, Connection
from toolkind.backend.remote.transport import Output, Transport
from toolkind.errors import BackendLost

SILENT_SECONDS = 120
"""A far side that neither takes nor gives a byte of a file operation for this long is taken for lost."""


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
