"""Calls that run side by side, yet ask their questions and give their rules in the order of the reply."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, Any, TypeVar

from toolkind.kinds import ToolKind

if TYPE_CHECKING:
    from concurrent.futures import Future

    from toolkind.tools.tool import AnyTool

T = TypeVar("T")

MAX_AT_ONCE = 8

_earlier: ContextVar[Sequence[Future[Any]]] = ContextVar("earlier", default=())

# These are read-only, but they wait for a person or change what later calls may do.
_IN_ORDER = (ToolKind.ASK_USER, ToolKind.ENTER_PLAN, ToolKind.EXIT_PLAN)


def may_overlap(tool: AnyTool) -> bool:
    """Whether its calls may run beside their neighbours of the same sort. Any other call runs alone, in its place."""
    return tool.is_read_only and tool.kind not in _IN_ORDER


def wait_turn() -> None:
    """Wait until the reply's earlier calls have ended. Call this before a step whose order shows."""
    for future in _earlier.get():
        future.exception()


def side_by_side(jobs: Sequence[Callable[[], T]]) -> list[T]:
    from concurrent.futures import ThreadPoolExecutor

    def run(job: Callable[[], T], earlier: Sequence[Future[T]]) -> T:
        _earlier.set(earlier)
        return job()

    futures: list[Future[T]] = []
    with ThreadPoolExecutor(MAX_AT_ONCE, "toolkind-call") as pool:
        for job in jobs:
            # The copied context carries an async caller's cancellation. Jobs start in order, so no wait is circular.
            futures.append(pool.submit(copy_context().run, run, job, tuple(futures)))
    return [future.result() for future in futures]
