"""The threads on which async callers' work runs.

A fixed pool would let calls that wait, for a person or a command, starve the others. A thread for each call would
stall the event loop, which must share the interpreter's lock with all that are busy. So the pool starts small, and a
supervisor adds threads while work is queued and the process has nothing else to do.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable

_FIRST_THREADS = 2
_TICK_SECONDS = 0.001
_MAX_STARVED_SECONDS = 0.05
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
            if self._busy < _FIRST_THREADS:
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
        while True:
            began, used = time.monotonic(), time.process_time()
            time.sleep(_TICK_SECONDS)
            now = time.monotonic()
            is_waiting = time.process_time() - used < (now - began) / 2
            with self._lock:
                if not self._queue:
                    self._is_supervised = False
                    return
                if is_waiting or now - self._last_taken > _MAX_STARVED_SECONDS:
                    self._last_taken = now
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


def _start(target: Callable[[], None]) -> None:
    threading.Thread(target=target, name="toolkind-call", daemon=True).start()


submit = Workers().submit
