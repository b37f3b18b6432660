"""The order of a reply's calls, where a framework starts each in a thread of its own, and again after a pause."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from toolkind.concurrency import check_cancelled

# An earlier call may never come: middleware can answer it, or another process may have run it.
# The wait for it is counted in polls, which a stall of the whole process does not use up.
_POLLS_TO_ARRIVE = 20
_POLL_SECONDS = 0.05


class ReplyOrder:
    """Calls go by their ids."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._under_way: set[str] = set()
        self._done: set[str] = set()
        self._pauses = Counter[str]()

    @contextmanager
    def turn(self, call: str, earlier: Sequence[str]) -> Iterator[None]:
        """Wait until the earlier calls have ended or paused. An exception in the block counts as a pause."""
        try:
            with self._changed:
                self._under_way.add(call)
                polls = 0
                while any(self._holds_up(other, call, polls) for other in earlier):
                    polls += not self._changed.wait(_POLL_SECONDS)
                    check_cancelled()
            yield
            self._done.add(call)
        finally:
            with self._changed:
                self._under_way.discard(call)
                self._pauses[call] += call not in self._done
                self._changed.notify_all()

    def _holds_up(self, other: str, call: str, polls: int) -> bool:
        is_due = other not in self._done and self._pauses[other] <= self._pauses[call]
        return other in self._under_way or (is_due and polls < _POLLS_TO_ARRIVE)
