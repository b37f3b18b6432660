"""Host names with their ports, in one spelling, and lists of them."""

from __future__ import annotations

import re
from collections.abc import Collection
from ipaddress import ip_address
from typing import NamedTuple

# A last label that is a number makes resolvers read the whole as an address, in a spelling that no rule would match.
HOST_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*(?!(0x[0-9a-f]*|[0-9]+)$)[a-z0-9_-]{1,63}")
LOOPBACK = ("localhost", "127.0.0.1", "::1")

_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<host>[^:\[\]]{1,253}?)\.?)(?::(?P<port>[0-9]{1,5}))?")


class Endpoint(NamedTuple):
    host: str
    """A name in lower-case ASCII, or an address. In a list, a name may start with `*`."""
    port: int | None

    @classmethod
    def parse(cls, text: str) -> Endpoint:
        """Read `host` or `host:port`, or raise `ValueError`."""
        found = _HOST_AND_PORT.fullmatch(text.lower())
        if found is None or not 0 < int(found["port"] or 1) <= 0xFFFF:
            raise ValueError(f"{text[:100]!r} is not a host with an optional port.")
        host = found["ipv6"] or found["host"]
        if not host.isascii():
            host = host.encode("idna").decode()
        if not HOST_NAME.fullmatch(host):
            host = str(ip_address(host))
        return cls(host, int(found["port"]) if found["port"] else None)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host


class HostList:
    """An entry without a port stands for all ports. `*.example.org` stands for the names below, and `*` for any."""

    def __init__(self, entries: Collection[str]) -> None:
        if isinstance(entries, str) or not isinstance(entries, Collection):
            raise TypeError("Give network as a list of hosts, or as True or False.")
        self._entries = [_entry(text) for text in entries]

    def names_exactly(self, wanted: Endpoint) -> bool:
        return any(host == wanted.host and port in (None, wanted.port) for host, port in self._entries)

    def covers(self, wanted: Endpoint) -> bool:
        endings = tuple(host[1:] for host, port in self._entries if host[0] == "*" and port in (None, wanted.port))
        return wanted.host.endswith(endings) or self.names_exactly(wanted)

    def loopback_ports(self) -> list[int]:
        return sorted({port for host, port in self._entries if port and host in LOOPBACK})


def _entry(text: str) -> Endpoint:
    if text == "*":
        return Endpoint("*", None)
    try:
        entry = Endpoint.parse(text.removeprefix("*."))
    except (ValueError, AttributeError):
        examples = '"files.example.org", "*.example.net" or "localhost:5432"'
        raise ValueError(f"{text!r} in network is not a host, such as {examples}.") from None
    return entry._replace(host=f"*.{entry.host}") if text.startswith("*.") else entry
