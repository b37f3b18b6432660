"""The threads on which async callers' work runs.

A fixed pool would let calls that wait, for a person or a command, starve the others. A thread for each call would
stall the event loop, which must share the interpreter's lock with all that are busy. So the pool starts small, and a
supervisor adds threads only while work is queued and the running work leaves the processor idle.
"""

import os
import resource
import threading
import time
from collections import deque
from collections.abc import Callable

_FIRST_THREADS = min((os.cpu_count() or 1) + 4, 16)
_QUIET_SECONDS = 0.01
_TICK_SECONDS = 0.04
_MAX_STARVED_SECONDS = 0.1
_MAX_IDLE_SECONDS = 10


class Workers:
    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._queue = deque[Callable[[], None]]()
        self._idle: list[threading.Event] = []
        self._busy = 0
        self._is_supervised = False
        self._last_taken = time.monotonic()

    def submit(self, work: Callable[[], None]) -> None:
        """Have the work done soon, in order of arrival. It must not raise."""
        with self._lock:
            self._queue.append(work)
            is_quiet = len(self._queue) == 1 and time.monotonic() - self._last_taken > _QUIET_SECONDS
            if self._busy < _FIRST_THREADS or is_quiet:
                self._add_worker()
            elif not self._is_supervised:
                self._is_supervised = True
                _start(self._supervise)

    def _add_worker(self) -> None:
        """Wake an idle thread or start one. The lock is held."""
        self._busy += 1
        if self._idle:
            self._idle.pop().set()
        else:
            _start(self._work)

    def _supervise(self) -> None:
        """Double the threads if they all wait. If they are busy with long work, add one now and then."""
        while True:
            used = _processor_seconds()
            time.sleep(_TICK_SECONDS)
            with self._lock:
                if not self._queue:
                    self._is_supervised = False
                    return
                if _processor_seconds() - used < _TICK_SECONDS / 8:
                    for _ in range(min(self._busy, len(self._queue))):
                        self._add_worker()
                elif time.monotonic() - self._last_taken > _MAX_STARVED_SECONDS:
                    self._add_worker()

    def _work(self) -> None:
        wake = threading.Event()
        while True:
            while self._run_next(wake):
                pass
            wake.wait(_MAX_IDLE_SECONDS)
            with self._lock:
                if not wake.is_set():
                    self._idle.remove(wake)
                    return
                wake.clear()

    def _run_next(self, wake: threading.Event) -> bool:
        """Do the next piece of work. If there is none, join the idle threads and say so."""
        with self._lock:
            if not self._queue:
                self._busy -= 1
                self._idle.append(wake)
                return False
            self._last_taken = time.monotonic()
            work = self._queue.popleft()
        work()
        return True


def _processor_seconds() -> float:
    """Child processes count too, since a thread that waits for a search keeps a processor busy."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _start(target: Callable[[], None]) -> None:
    threading.Thread(target=target, name="toolkind-call", daemon=True).start()


submit = Workers().submit
