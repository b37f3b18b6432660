"""Accepting connections, and carrying bytes between two of them."""

from __future__ import annotations

import selectors
import socket
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress

MAX_SOCKETS = 400
"""A connection takes two. A command must not use up the host's file descriptors."""
TICK_SECONDS = 0.25

_BLOCK_BYTES = 1 << 17

Handler = Callable[[socket.socket], None]


class Relay:
    """One thread waits on all the listeners, and each connection gets a thread of its own.

    Handlers are bound methods, which it holds weakly, so that its thread does not keep a dropped session alive.
    """

    def __init__(self) -> None:
        self._listeners: dict[socket.socket, weakref.WeakMethod[Handler]] = {}
        self._connections: set[socket.socket] = set()
        self._tick: weakref.WeakMethod[Callable[[], object]] | None = None
        self._is_closed = False
        self._waker, self._woken = socket.socketpair()
        self._thread = threading.Thread(target=self._run, name="toolkind-relay", daemon=True)
        self._thread.start()

    def listen(self, listener: socket.socket, address: tuple[str, int], handler: Handler) -> socket.socket:
        """Bind a new socket and serve it. If that raises `OSError`, the socket is closed."""
        with ExitStack() as on_failure:
            on_failure.enter_context(listener)
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
            listener.listen(MAX_SOCKETS)
            listener.setblocking(False)
            self._listeners[listener] = weakref.WeakMethod(handler)
            self._waker.send(b".")
            on_failure.pop_all()
        return listener

    def stop_listening(self, listener: socket.socket) -> None:
        self._listeners.pop(listener, None)
        listener.close()
        self._wake()

    def repeat(self, tick: Callable[[], object]) -> None:
        """Call this method a few times each second."""
        self._tick = weakref.WeakMethod(tick)
        self._wake()

    def join(self, client: socket.socket, server: socket.socket, first: Callable[[], None] | None = None) -> None:
        """Carry bytes both ways until both sides are done. `first` passes on the start of the server's answer."""
        for each in (client, server):
            each.settimeout(None)
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connections.add(server)
        sender = threading.Thread(target=_carry, args=(client, server), name="toolkind-relay", daemon=True)
        sender.start()
        _carry(server, client, first)
        sender.join()
        self._connections.discard(server)

    def stop(self) -> None:
        """Have the thread close everything. This takes no lock, so the garbage collector may call it."""
        self._is_closed = True
        self._wake()

    def close(self) -> None:
        self.stop()
        self._thread.join(1)

    def _wake(self) -> None:
        with suppress(OSError):
            self._waker.send(b".")

    def _run(self) -> None:
        next_tick = time.monotonic() + TICK_SECONDS
        while not self._is_closed:
            for listener in self._ready(TICK_SECONDS if self._tick else None):
                self._accept(listener)
            if time.monotonic() >= next_tick:
                self._run_tick()
                next_tick = time.monotonic() + TICK_SECONDS
        for each in (*self._listeners, self._waker, self._woken):
            each.close()
        for connection in list(self._connections):
            _shut(connection, socket.SHUT_RDWR)

    def _run_tick(self) -> None:
        if tick := self._tick and self._tick():
            tick()

    def _ready(self, seconds: float | None) -> list[socket.socket]:
        with selectors.PollSelector() as selector:
            for listener in (self._woken, *self._listeners):
                with suppress(ValueError, KeyError):  # Another thread has just closed it.
                    selector.register(listener, selectors.EVENT_READ, listener)
            ready = [key.data for key, _ in selector.select(seconds)]
        if self._woken in ready:
            self._woken.recv(_BLOCK_BYTES)
        return [listener for listener in ready if listener in self._listeners]

    def _accept(self, listener: socket.socket) -> None:
        try:
            handler = self._listeners[listener]()
            connection, _ = listener.accept()
        except (OSError, KeyError):
            time.sleep(0.01)  # The host may be out of descriptors, and this loop must not spin meanwhile.
            return
        if handler is None or len(self._connections) >= MAX_SOCKETS:
            connection.close()
            return
        self._connections.add(connection)
        threading.Thread(target=self._serve, args=(connection, handler), name="toolkind-relay", daemon=True).start()

    def _serve(self, connection: socket.socket, handler: Handler) -> None:
        try:
            with connection, suppress(OSError):
                connection.setblocking(True)
                handler(connection)
        finally:
            self._connections.discard(connection)


def _carry(source: socket.socket, target: socket.socket, first: Callable[[], None] | None = None) -> None:
    try:
        if first:
            first()
        while data := source.recv(_BLOCK_BYTES):
            target.sendall(data)
        _shut(target, socket.SHUT_WR)
    except OSError:
        _shut(source, socket.SHUT_RDWR)
        _shut(target, socket.SHUT_RDWR)


def _shut(connection: socket.socket, how: int) -> None:
    with suppress(OSError):
        connection.shutdown(how)
