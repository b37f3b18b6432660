"""How the synchronous core serves async callers: a worker thread, cancellation, and async callbacks."""

from __future__ import annotations

import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")


class Cancelled(Exception):
    """Unwinds a worker thread whose async caller has gone."""


class _Caller:
    """The async side of one call, as its worker thread sees it."""

    def __init__(self, loop: AbstractEventLoop) -> None:
        self.loop = loop
        self.cancelled = False
        self.stoppers: list[Callable[[], object]] = []

    def cancel(self) -> None:
        self.cancelled = True
        for stop in list(self.stoppers):
            stop()


_caller: ContextVar[_Caller | None] = ContextVar("caller", default=None)


def check_cancelled() -> None:
    caller = _caller.get()
    if caller and caller.cancelled:
        raise Cancelled


@contextmanager
def on_cancel(stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` if the async caller is cancelled during the block. It runs on the event loop, so it must not wait."""
    caller = _caller.get()
    if caller is None:
        yield
        return
    caller.stoppers.append(stop)
    try:
        if caller.cancelled:
            stop()
        yield
    finally:
        caller.stoppers.remove(stop)


async def in_thread(work: Callable[[], T]) -> T:
    """Run blocking work in a thread of its own: in a pool, calls that wait for a person would starve the others."""
    import asyncio
    from concurrent.futures import Future

    caller = _Caller(asyncio.get_running_loop())
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        _caller.set(caller)
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), name="toolkind-call", daemon=True).start()
    waiting = asyncio.wrap_future(future)
    try:
        return await asyncio.shield(waiting)
    except asyncio.CancelledError:
        caller.cancel()
        # Once the cancellation is through, no write is under way and no process of the call is left.
        with suppress(Exception):
            await asyncio.wait_for(waiting, _UNWIND_SECONDS)
        raise


_UNWIND_SECONDS = 3


def settle(value: T | Awaitable[T]) -> T:
    """The value of a host's callback, which may be async. It is awaited on the caller's own loop if there is one."""
    if not isinstance(value, Awaitable):
        return value
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def wait() -> T:
        return await value

    caller = _caller.get()
    if caller is None:
        with ThreadPoolExecutor(1) as elsewhere:  # this thread may be running a loop already
            return elsewhere.submit(asyncio.run, wait()).result()
    future = asyncio.run_coroutine_threadsafe(wait(), caller.loop)
    with on_cancel(future.cancel):
        return future.result()
