"""The order of one reply's calls. A turn and every adapter keep it by the same rule."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from toolkind.concurrency import current_scope
from toolkind.kinds import ToolKind
from toolkind.tools.tool import AnyTool

Overlap = Literal["reads", "subagents"] | None
"""Neighbouring calls of one sort run side by side. A call of no sort runs alone, in its place."""

# These are read-only, but they wait for a person or change what later calls may do.
_IN_ORDER = (ToolKind.ASK_USER, ToolKind.ENTER_PLAN, ToolKind.EXIT_PLAN)

# An expected call may never come: middleware can answer it, or another process may have run it.
# The wait for it is counted in polls, which a stall of the whole process does not use up.
_POLLS_TO_ARRIVE = 20
_POLL_SECONDS = 0.05


def overlap_of(tool: AnyTool | None) -> Overlap:
    if tool is None or tool.kind in _IN_ORDER:
        return None
    if tool.needs == "subagent":
        return "subagents"
    return "reads" if tool.is_read_only else None


@dataclass
class _Position:
    overlap: Overlap
    has_arrived: bool = False
    pauses: int = 0


class CallOrder:
    """The calls that have not ended, by id. They stand in the order of `expected`, and else of their arrival."""

    def __init__(self, expected: Mapping[str, Overlap] | None = None) -> None:
        self._entries = {call: _Position(overlap) for call, overlap in (expected or {}).items()}
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._entries)

    def arrive(self, call: str, overlap: Overlap) -> None:
        with self._changed:
            self._entries.setdefault(call, _Position(overlap)).has_arrived = True

    @contextmanager
    def place(self, call: str, overlap: Overlap) -> Iterator[None]:
        """Have the call arrive, and leave at the end of the block."""
        self.arrive(call, overlap)
        try:
            yield
        finally:
            self.leave(call)

    def wait(self, call: str, *, for_all: bool = False) -> None:
        """Wait for the earlier calls that this one may not overlap, or for all of them. Cancellation ends the wait."""
        scope, polls = current_scope(), 0
        with self._changed:
            while self._is_held_up(call, for_all, polls < _POLLS_TO_ARRIVE) and not (scope and scope.cancelled):
                if not self._changed.wait(_POLL_SECONDS):
                    polls += 1

    def leave(self, call: str, *, will_return: bool = False) -> None:
        """A call that will return after a pause keeps its place, but holds nobody up meanwhile."""
        with self._changed:
            if will_return and (entry := self._entries.get(call)):
                entry.has_arrived = False
                entry.pauses += 1
            else:
                self._entries.pop(call, None)
            self._changed.notify_all()

    def _is_held_up(self, call: str, for_all: bool, is_patient: bool) -> bool:
        own = self._entries.get(call)
        for other in self._entries.values():
            if own is None or other is own:
                break
            conflicts = for_all or own.overlap is None or other.overlap != own.overlap
            is_due = is_patient and other.pauses <= own.pauses
            if conflicts and (other.has_arrived or is_due):
                return True
        return False
