"""Cancellation, and how the synchronous core serves async callers and awaits their callbacks."""

from __future__ import annotations

import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")

UNWIND_SECONDS = 3
"""How long cancelled work is waited for. Only a host's own blocking code should take longer."""


class Cancelled(Exception):
    """Unwinds work that was cancelled. `output` is what a command had printed by then."""

    def __init__(self, output: str = "") -> None:
        super().__init__()
        self.output = output


class CancelScope:
    """Work that any thread can cancel. It inherits the event loop of the scope around it, but not its cancellation."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._outer = outer = _scope.get()
        self.loop: asyncio.AbstractEventLoop | None = outer.loop if outer and not loop else loop
        self.cancelled = False
        self.stoppers: list[Callable[[], object]] = []

    def run(self, work: Callable[[], T]) -> T:
        """Do the work in this thread, where `check_cancelled` and `on_cancel` then follow this scope."""
        token = _scope.set(self)
        try:
            return work()
        finally:
            _scope.reset(token)

    def cancel(self) -> None:
        self.cancelled = True
        for stop in list(self.stoppers):
            stop()

    def encloses_caller(self) -> bool:
        """Whether the code that asks is part of this scope's work, and so cannot wait for the work to end."""
        scope = _scope.get()
        while scope and scope is not self:
            scope = scope._outer
        return scope is self


_scope: ContextVar[CancelScope | None] = ContextVar("scope", default=None)


def current_scope() -> CancelScope | None:
    return _scope.get()


def check_cancelled() -> None:
    scope = _scope.get()
    if scope and scope.cancelled:
        raise Cancelled


@contextmanager
def on_cancel(stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` if the work is cancelled during the block. It may run on an event loop, so it must not wait."""
    scope = _scope.get()
    if scope is None:
        yield
        return
    scope.stoppers.append(stop)
    try:
        if scope.cancelled:
            stop()
        yield
    finally:
        scope.stoppers.remove(stop)


async def in_thread(work: Callable[[], T]) -> T:
    """Run blocking work in a worker thread. If the caller is cancelled, so is the work."""
    import asyncio
    from concurrent.futures import Future

    from toolkind.workers import submit

    loop = asyncio.get_running_loop()
    scope = CancelScope(loop)
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # The work is cancelled through its scope, so that it can unwind.

    def run() -> None:
        try:
            future.set_result(scope.run(work))
        except BaseException as error:
            future.set_exception(error)

    # The loop first starts the other callers that are ready, which is slow once workers compete for the interpreter.
    loop.call_soon(submit, partial(copy_context().run, run))
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        scope.cancel()
        await unwound(asyncio.wrap_future(future))
        raise


async def unwound(outcome: asyncio.Future[Any]) -> None:
    """Wait for cancelled work, so that no write is under way and no process is left when the caller goes on."""
    import asyncio

    deadline = time.monotonic() + UNWIND_SECONDS
    with _anyio_shield():
        while not outcome.done() and time.monotonic() < deadline:
            with suppress(asyncio.CancelledError):
                await asyncio.wait([outcome], timeout=deadline - time.monotonic())
    outcome.cancel()  # Otherwise asyncio logs that nobody fetched its exception.


def _anyio_shield() -> AbstractContextManager[object]:
    """anyio cancels every further await of a cancelled task, unless it is shielded."""
    anyio = sys.modules.get("anyio")
    return anyio.CancelScope(shield=True) if anyio else nullcontext()


def settle(value: T | Awaitable[T]) -> T:
    """Give the value of a host's callback, which may be async. It is awaited on the caller's loop if there is one."""
    if not isinstance(value, Awaitable):
        return value
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    scope = _scope.get()
    if scope and scope.loop and scope.loop.is_running() and scope.loop is not running_loop():
        return await_on(scope.loop, value)

    async def on_new_loop() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(value)
        with on_cancel(partial(loop.call_soon_threadsafe, task.cancel)):
            await asyncio.wait([task])
        if task.cancelled():
            check_cancelled()
        return task.result()

    with ThreadPoolExecutor(1) as elsewhere:  # This thread may be running a loop already.
        return elsewhere.submit(copy_context().run, lambda: asyncio.run(on_new_loop())).result()


def await_on(loop: asyncio.AbstractEventLoop, awaitable: Awaitable[T]) -> T:
    """Block this thread until another thread's loop has awaited the value."""
    import asyncio
    from concurrent.futures import CancelledError

    async def wait() -> T:
        return await awaitable

    future = asyncio.run_coroutine_threadsafe(wait(), loop)
    try:
        with on_cancel(future.cancel):
            return future.result()
    except CancelledError:
        check_cancelled()
        raise


def running_loop() -> asyncio.AbstractEventLoop | None:
    """Give the loop that this thread is running, if any. The thread must never block on that loop."""
    import asyncio

    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
