"""Runs a turn's calls in the reply's order, and side by side where that is safe."""

from collections.abc import Sequence
from contextvars import copy_context
from functools import partial
from itertools import groupby, takewhile

from toolkind.concurrency import CancelScope, on_cancel
from toolkind.kinds import ToolKind
from toolkind.order import CallOrder, overlap_of
from toolkind.tools.tool import AnyTool, HostTool
from toolkind.turn.step import Step

MAX_AT_ONCE = 8


def run_steps(steps: Sequence[Step], *, is_local: bool) -> None:
    """Go on until each of these calls has its result, or until one has a question that nobody answers."""
    tools = {step: step.tool() for step in steps} if len(steps) > 1 else {}
    for overlap, neighbours in groupby(steps, lambda step: overlap_of(tools.get(step))):
        group = list(neighbours)
        # Reading a local file takes less time than starting a thread.
        slow = [step for step in group if not (is_local and _reads_a_file(tools.get(step)))]
        if overlap is None or len(slow) < 2:
            for step in group:
                step.advance()
                if overlap != "reads" and not step.result:
                    return
        elif overlap == "subagents":  # They may write, so all ask first, and none starts behind an open question.
            is_ready = {step: step.ask_ahead() for step in group}
            _side_by_side(list(takewhile(is_ready.get, group)))
        else:
            _side_by_side(group)
        if not all(step.result for step in group):
            return


def _reads_a_file(tool: AnyTool | None) -> bool:
    return tool is not None and tool.kind is ToolKind.READ and not isinstance(tool, HostTool)


def _side_by_side(steps: Sequence[Step]) -> None:
    from concurrent.futures import ThreadPoolExecutor, as_completed

    order, scope = CallOrder(), CancelScope()

    def advance(step: Step) -> None:
        with order.place(step.call.id, None):
            step.request().wait_for_earlier = partial(order.wait, step.call.id, for_all=True)
            step.advance()

    for step in steps:
        order.arrive(step.call.id, None)
    with on_cancel(scope.cancel), ThreadPoolExecutor(MAX_AT_ONCE, "toolkind-call") as pool:
        try:
            # The pool starts calls in order, so no wait for an earlier one is circular.
            futures = [pool.submit(copy_context().run, scope.run, partial(advance, step)) for step in steps]
            for future in as_completed(futures):
                future.result()
        except BaseException:
            scope.cancel()
            raise
