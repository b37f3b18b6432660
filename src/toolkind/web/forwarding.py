"""Joining the loopback of a session's private network to the host's, port by port and in both directions."""

import errno
import re
import socket
import struct
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from toolkind.backend.process import PrivateNetwork
from toolkind.web.relay import Handler, Relay

MAX_FORWARDED = 32

_CONNECT_SECONDS = 5
_LOOPBACK = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}
_LISTENING = re.compile(r"^ *\d+: ([0-9A-F]+):([0-9A-F]{4}) \S+ 0A ", re.MULTILINE)
_IN_USE = re.compile(r"^TCP6?: inuse (\d+)", re.MULTILINE)

Address = tuple[socket.AddressFamily, str]


class Forwarder:
    def __init__(self, network: PrivateNetwork, relay: Relay, host_ports: Sequence[int], forwards: bool) -> None:
        """Commands reach the host's `host_ports` as their own. If it `forwards`, the host reaches theirs too."""
        self.network = network
        self.own_ports: list[int] = []
        """The port of each of our listeners inside. They are never forwarded."""
        self._relay = relay
        self._forwards = forwards
        self._inside: dict[int, Address] = {}
        self._forwarded: dict[int, list[socket.socket]] = {}
        self._told: dict[int, bool] = {}
        self._lock = threading.Lock()
        for port in host_ports:
            self.own_ports += [port for _ in self._listen(network.socket, port, self._to_host)]
        if forwards:
            relay.repeat(self.follow)

    def follow(self) -> list[int]:
        """Forward the ports that commands now listen on and that are free on the host, and say which they are."""
        with self._lock:
            self._inside = self._listening() if self._forwards else {}
            for port in self._forwarded.keys() - self._inside.keys():
                for listener in self._forwarded.pop(port):
                    self._relay.stop_listening(listener)
            self._told = {port: told for port, told in self._told.items() if port in self._inside}
            for port in list(self._inside)[:MAX_FORWARDED]:
                if port not in self._forwarded and (listeners := self._listen(socket.socket, port, self._to_command)):
                    self._forwarded[port] = listeners
            return sorted(self._forwarded)

    def news(self) -> list[tuple[int, bool]]:
        """Give the ports whose state has not been told yet, each with whether it is forwarded."""
        self.follow()
        with self._lock:
            now = {port: port in self._forwarded for port in self._inside}
            told, self._told = self._told, now
        return sorted(now.items() - told.items())

    def _listen(self, make: Callable[[int], socket.socket], port: int, handler: Handler) -> list[socket.socket]:
        """Listen on both loopback addresses, or on neither if another program has one of them."""
        listeners = []
        for family, address in _LOOPBACK.items():
            try:
                listeners.append(self._relay.listen(make(family), (address, port), handler))
            except OSError as error:
                if family == socket.AF_INET or error.errno == errno.EADDRINUSE:  # Otherwise there is no IPv6.
                    for listener in listeners:
                        self._relay.stop_listening(listener)
                    return []
        return listeners

    def _to_host(self, client: socket.socket) -> None:
        with socket.create_connection(("localhost", client.getsockname()[1]), _CONNECT_SECONDS) as server:
            self._relay.join(client, server)

    def _to_command(self, client: socket.socket) -> None:
        port = client.getsockname()[1]
        family, address = self._inside.get(port, (socket.AF_INET, "127.0.0.1"))
        with self.network.socket(family) as server:
            server.settimeout(_CONNECT_SECONDS)
            server.connect((address, port))
            self._relay.join(client, server)

    def _listening(self) -> dict[int, Address]:
        # The tables take milliseconds to read, so the counters are asked first whether a command has any socket.
        if sum(map(int, _IN_USE.findall(self._read("sockstat")))) <= len(self.own_ports):
            return {}
        return listening_in(self._read("tcp"), self.own_ports)

    def _read(self, name: str) -> str:
        """Read one of the kernel's tables for IPv4 and IPv6."""
        text = ""
        for suffix in ("", "6"):
            with suppress(OSError), open(f"/proc/{self.network.pid}/net/{name}{suffix}") as table:
                text += table.read()
        return text


def listening_in(table: str, skipped: Collection[int]) -> dict[int, Address]:
    """Read the listening ports, each with an address that leads to it, from the text of `/proc/net/tcp`."""
    ports: dict[int, Address] = {}
    for digits, port in _LISTENING.findall(table):
        words = [int(word, 16) for word in re.findall(".{8}", digits)]
        family = socket.AF_INET if len(words) == 1 else socket.AF_INET6
        address = socket.inet_ntop(family, struct.pack(f"={len(words)}I", *words)) if any(words) else _LOOPBACK[family]
        if int(port, 16) not in skipped:
            ports.setdefault(int(port, 16), (family, address))
    return ports
