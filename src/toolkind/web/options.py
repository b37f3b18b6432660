"""What the host decides about fetching."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from ssl import SSLContext

MAX_URL_CHARS = 2000
MAX_REDIRECTS = 10

Resolver = Callable[[str], Sequence[str]]
"""A resolver gives all addresses of a host name, or raises `OSError`."""


@dataclass(frozen=True, kw_only=True)
class Web:
    """How the fetch tools, and the proxy of confined commands, reach the network."""

    allow_private: Sequence[str] = ()
    """Addresses and networks that may be fetched though they are not public, such as `127.0.0.0/8`."""
    use_proxy_variables: bool = False
    """Whether to obey `HTTPS_PROXY` and the like. The proxy then chooses the address."""
    tls: SSLContext | None = None
    """The certificate authorities that the fetch tools trust, in place of the usual ones."""
    resolver: Resolver | None = None
    """What looks up host names, in place of the system's resolver."""

    def __post_init__(self) -> None:
        if isinstance(self.allow_private, str | bool):
            raise TypeError('Give allow_private as a list of networks, such as ["127.0.0.0/8", "::1"].')
        for network in self.allow_private:
            from ipaddress import ip_network

            ip_network(network)


class HostRule(Protocol):
    @property
    def decision(self) -> str: ...

    def about(self, what: str) -> str: ...


class HostPolicy(Protocol):
    """What the proxy needs to know of the policy."""

    @property
    def never_asks(self) -> str | None: ...

    def host_ruling(self, host: str, port: int) -> HostRule | None: ...


@cache
def has_web_extra() -> bool:
    from importlib.util import find_spec

    return all(map(find_spec, ("httpx", "lxml", "markdownify")))
