"""Holding off Ctrl-C, SIGTERM, SIGHUP and the interpreter's exit until a write is complete.

Only the main thread may call `signal.signal`, and a signal mask covers one thread alone, but a write may run in any.
`faulthandler.register` can be called from any thread, and puts the earlier handler back when it is undone. So each
signal is told to print a traceback into a pipe, and one whose pipe has filled is sent again after the write.
"""

from __future__ import annotations

import atexit
import errno
import faulthandler
import os
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Writers:
    """The threads of this process that must not be interrupted just now."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.threads: set[int] = set()
        self.exiting_thread: int | None = None
        self._pipes: dict[int, tuple[int, int]] = {}

    def hold_signals(self) -> None:
        import signal

        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
            if signal.getsignal(number) is not signal.SIG_IGN:
                _, inlet = self._pipes[number] = os.pipe()
                os.set_blocking(inlet, False)
                faulthandler.register(number, inlet, all_threads=False)

    def arrived(self) -> list[int]:
        """The signals that have come while they were held."""
        poller = select.poll()
        for outlet, _ in self._pipes.values():
            poller.register(outlet, select.POLLIN)
        filled = dict(poller.poll(0))
        return [number for number, (outlet, _) in self._pipes.items() if outlet in filled]

    def release_signals(self) -> list[int]:
        """Put the earlier handlers back, and give the signals that arrived meanwhile."""
        for number in reversed(self._pipes):
            faulthandler.unregister(number)
        arrived, pipes, self._pipes = self.arrived(), self._pipes, {}
        for outlet, inlet in pipes.values():
            os.close(outlet)
            os.close(inlet)
        return arrived


_writers = _Writers()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Within this block, which may be nested, signals and the exit wait."""
    writers, thread = _writers, threading.get_ident()
    if thread in writers.threads:
        yield
        return
    try:
        with writers.changed:
            # Writes that overlap one another must not put a signal off for ever.
            writers.changed.wait_for(lambda: not (writers.threads and writers.arrived()))
            if writers.exiting_thread not in (None, thread):
                raise OSError(errno.ECANCELED, "The program is exiting")
            if not writers.threads:
                writers.hold_signals()
            writers.threads.add(thread)
        yield
    finally:
        with writers.changed:
            writers.threads.discard(thread)
            if not writers.threads:
                writers.changed.notify_all()
                for number in writers.release_signals():
                    os.kill(os.getpid(), number)


@atexit.register
def _finish_writes() -> None:
    """The interpreter is about to stop daemon threads wherever they stand."""
    with _writers.changed:
        _writers.exiting_thread = threading.get_ident()
        _writers.changed.wait_for(lambda: not _writers.threads)


def _start_afresh() -> None:
    """A forked child has none of its parent's writers."""
    global _writers
    _writers.release_signals()
    _writers = _Writers()


os.register_at_fork(after_in_child=_start_afresh)
