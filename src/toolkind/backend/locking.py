"""Waiting for a lock, on any backend."""

import time
from collections.abc import Callable

from toolkind.concurrency import check_cancelled
from toolkind.errors import Failure

LOCK_SECONDS = 10
MAX_LOCKED_FOLDERS = 100
"""Each lock is an open descriptor. In further folders, only the comparison before each rename keeps writers apart."""


def wait_for_lock(try_to_lock: Callable[[], bool], folder: str) -> None:
    """Try until it succeeds, the time is up, or the call is cancelled."""
    began = time.monotonic()
    while not try_to_lock():
        check_cancelled()
        waited = time.monotonic() - began
        if waited > LOCK_SECONDS:
            problem = f"Another program has kept the folder {folder} locked for {LOCK_SECONDS} seconds."
            raise Failure("timeout", problem, "If one of your commands runs `flock` on it, stop that or let it end.")
        time.sleep(min(0.0002 + waited / 10, 0.005))
