"""Which hosts a session's confined commands may reach, and connecting to them."""

import socket
import threading
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from toolkind.errors import Failure
from toolkind.services import Answer
from toolkind.web.addresses import check_addresses, literal_address, outer_proxy, resolve
from toolkind.web.hosts import Endpoint, HostList
from toolkind.web.options import HostPolicy, Web

_CONNECT_SECONDS = 20
_SECONDS_FOR_ONE_OF_SEVERAL_ADDRESSES = 4
_LISTING = "The host can allow it with CommandOptions(network=[{!r}])."


Ask = Callable[[str, str], Answer | None]
"""It puts a host and a reason to a person, and gives None if there is nobody to ask."""


class Gate:
    """A person is asked about a host once, and the answer holds for the session."""

    def __init__(self, listed: HostList | None, policy: HostPolicy, web: Web) -> None:
        """Without `listed`, the network is closed and nobody is asked."""
        self._listed = listed
        self._policy = policy
        self._web = web
        self._answers: dict[str, Answer] = {}
        self._asking: dict[str, threading.Lock] = {}

    def connect(self, endpoint: Endpoint, ask: Ask) -> socket.socket:
        """Connect if that is allowed, or raise `Failure`. Even a lookup can carry data out, so it comes second."""
        if self._listed is None:
            raise _refused(endpoint, "the host has closed the network")
        may_be_private = self._listed.names_exactly(endpoint)
        if not may_be_private and literal_address(endpoint.host):  # A yes could not help.
            self._check_public(endpoint, [endpoint.host])
        self._check_allowed(endpoint, self._listed.covers(endpoint), ask)
        addresses = resolve(endpoint.host, self._web)
        if not may_be_private:
            self._check_public(endpoint, addresses)
        proxy = outer_proxy("https", str(endpoint)) if self._web.use_proxy_variables else None
        try:
            return _tunnel(proxy, endpoint) if proxy else _connect(addresses, endpoint.port or 0)
        except OSError as error:
            raise Failure("io", f"The sandbox's proxy could not reach {endpoint}: {error.strerror or error}.") from None

    def _check_allowed(self, endpoint: Endpoint, is_listed: bool, ask: Ask) -> None:
        rule = self._policy.host_ruling(endpoint.host, endpoint.port or 0)
        if (rule and rule.decision == "allow") or (is_listed and not rule):
            return
        reason = rule.about(f"connecting to {endpoint}") if rule else f"no list or rule allows {endpoint.host}"
        if rule and rule.decision == "deny":
            raise _refused(endpoint, reason)
        with self._asking.setdefault(endpoint.host, threading.Lock()):
            answer = self._answers.get(endpoint.host)
            if answer is None and not self._policy.never_asks:
                answer = ask(str(endpoint), f"a command wants to connect to {endpoint}, and {reason}")
            if answer is None:
                advice = "" if rule else _LISTING.format(endpoint.host)
                raise _refused(endpoint, f"{reason}, and there is nobody to ask", advice)
            self._answers[endpoint.host] = answer
        if not answer.allow:
            raise _refused(endpoint, "the user said no", answer.message)

    def _check_public(self, endpoint: Endpoint, addresses: Sequence[str]) -> None:
        try:
            check_addresses(endpoint.host, addresses, self._web.allow_private)
        except Failure:
            raise _refused(endpoint, "its address is private or reserved", _LISTING.format(str(endpoint))) from None


def _refused(endpoint: Endpoint, reason: str, advice: str = "") -> Failure:
    return Failure("denied", f"The sandbox refused a connection to {endpoint}: {reason}. {advice}".strip())


def _connect(addresses: Sequence[str], port: int) -> socket.socket:
    """Connect to the very addresses that were checked, since a second lookup could give others."""
    if not addresses:
        raise OSError("the name was not found")
    *earlier, last = dict.fromkeys(addresses)
    for address in earlier:
        with suppress(OSError):
            return socket.create_connection((address, port), _SECONDS_FOR_ONE_OF_SEVERAL_ADDRESSES)
    return socket.create_connection((last, port), _CONNECT_SECONDS)


def _tunnel(proxy: str, endpoint: Endpoint) -> socket.socket:
    """Connect through the proxy that the host itself must use."""
    from http.client import HTTPConnection, HTTPException

    url, headers = urlsplit(proxy), {}
    if url.username:
        login = unquote(f"{url.username}:{url.password or ''}")
        headers["Proxy-Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
    connection = HTTPConnection(url.hostname or "", url.port, timeout=_CONNECT_SECONDS)
    connection.set_tunnel(endpoint.host, endpoint.port, headers)
    try:
        connection.connect()
    except HTTPException as error:
        raise OSError(f"the host's own proxy gave a bad answer ({type(error).__name__})") from None
    tunnel: socket.socket = connection.sock
    return tunnel
