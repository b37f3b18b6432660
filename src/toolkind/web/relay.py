"""Accepting connections, and carrying bytes between two of them."""

import selectors
import socket
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import cast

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
        self._tick: Callable[[], object] | None = None
        self._connections: set[socket.socket] = set()
        self._is_closed = False
        self._waker, self._woken = socket.socketpair()
        self._selector = selectors.DefaultSelector()  # With epoll and kqueue, a new listener counts at once.
        self._selector.register(self._woken, selectors.EVENT_READ)
        self._thread = _start_thread(self._run)

    def listen(self, listener: socket.socket, address: tuple[str, int], handler: Handler) -> socket.socket:
        """Bind a new socket and serve it. If that raises `OSError`, the socket is closed."""
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
            listener.listen(MAX_SOCKETS)
            listener.setblocking(False)
            self._selector.register(listener, selectors.EVENT_READ, weakref.WeakMethod(handler))
        except OSError:
            listener.close()
            raise
        return listener

    def stop_listening(self, listener: socket.socket) -> None:
        with listener, suppress(KeyError, ValueError):  # The relay may have just closed.
            self._selector.unregister(listener)

    def repeat(self, tick: Callable[[], object]) -> None:
        """Call this a few times each second."""
        self._tick = tick
        self._wake()

    def join(self, client: socket.socket, server: socket.socket, first: Callable[[], None] | None = None) -> None:
        """Carry bytes both ways until both sides are done. `first` passes on the start of the server's answer."""
        for each in (client, server):
            each.settimeout(None)
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connections.add(server)
        sender = _start_thread(_carry, client, server)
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
        with self._selector, self._waker:
            while not self._is_closed:
                for key, _ in self._selector.select(TICK_SECONDS if self._tick else None):
                    if key.data:
                        self._accept(cast(socket.socket, key.fileobj), key.data())
                    else:
                        self._woken.recv(_BLOCK_BYTES)
                if self._tick and time.monotonic() >= next_tick:
                    self._tick()
                    next_tick = time.monotonic() + TICK_SECONDS
            for key in list(self._selector.get_map().values()):
                cast(socket.socket, key.fileobj).close()
        for connection in list(self._connections):
            _shut(connection, socket.SHUT_RDWR)

    def _accept(self, listener: socket.socket, handler: Handler | None) -> None:
        try:
            connection, _ = listener.accept()
        except OSError:
            time.sleep(0.01)  # The host may be out of descriptors, and this loop must not spin meanwhile.
            return
        if handler is None or len(self._connections) >= MAX_SOCKETS:
            connection.close()
            return
        self._connections.add(connection)
        _start_thread(self._serve, connection, handler)

    def _serve(self, connection: socket.socket, handler: Handler) -> None:
        try:
            with connection, suppress(OSError):
                connection.setblocking(True)
                handler(connection)
        finally:
            self._connections.discard(connection)


def _start_thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="toolkind-relay", daemon=True)
    thread.start()
    return thread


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
