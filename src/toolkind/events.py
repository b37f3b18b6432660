"""What a host hears of each call: it starts once, may ask and print, and finishes once."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from toolkind.approval import Pending
from toolkind.backend.process import Stream
from toolkind.concurrency import CancelScope, running_loop, settle
from toolkind.kinds import ToolKind
from toolkind.tools.result import Result


class CallStarted(NamedTuple):
    """A call has arrived. Nothing has been decided about it yet."""

    call_id: str
    """The provider's id of the call, or a new one if it gave none."""
    tool: str
    """The name that the model used."""
    kind: ToolKind
    """`OTHER` if there is no such tool."""
    arguments: Mapping[str, Any]
    """The repaired arguments. They are empty if they could not be read."""
    parent_id: str | None = None
    """The id of the call whose script made this one."""


class CallOutput(NamedTuple):
    """A command has printed something while a call waits for it."""

    call_id: str
    """The id of the call that waits."""
    stream: Stream
    """`stdout`, which carries stderr too unless the tool keeps them apart."""
    text: str
    """The new output, as the command printed it."""


class CallAsked(NamedTuple):
    """A call needs a person's approval."""

    call_id: str
    """The id of the call that asks."""
    pending: Pending
    """The question, with its reason and preview."""


class CallFinished(NamedTuple):
    """A call has its result, whether it ran, failed, was refused or was stopped."""

    call_id: str
    """The id that `CallStarted` gave."""
    tool: str
    """The name that the model used."""
    result: Result
    """What the model gets, with the diff and the exit code."""
    seconds: float
    """The time since `CallStarted`."""


Event = CallStarted | CallOutput | CallAsked | CallFinished
"""Any of the events that a listener hears."""
Listener = Callable[[Event], object]
"""A listener is called in the call's own thread, or the one that reads a command's output. It may be async."""


def notify(listeners: Sequence[Listener], event: Event) -> None:
    """Tell each listener. One that raises is logged, and spoils neither the call nor the other listeners."""
    for listener in listeners:
        try:
            if isinstance(heard := listener(event), Awaitable):
                _finish_hearing(heard)
        except Exception:
            _log_failure()


_listening: set[object] = set()
"""The tasks of async listeners that nobody waits for. An event loop keeps only weak references to them."""


def _finish_hearing(heard: Awaitable[Any]) -> None:
    import asyncio

    async def logged() -> None:
        try:
            await heard
        except Exception:
            _log_failure()

    if running_loop():  # A blocking method was called on the loop, so the listener can only run after it.
        _listening.add(task := asyncio.create_task(logged()))
        task.add_done_callback(_listening.discard)
    else:  # A scope of its own lets the listener hear the end of a call that was cancelled.
        CancelScope().run(lambda: settle(heard))


def _log_failure() -> None:
    import logging

    logging.getLogger("toolkind").exception("A listener failed.")
