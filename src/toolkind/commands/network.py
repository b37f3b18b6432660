"""The network as one session's confined commands see it: the proxy, the host's open ports, and their own ports."""

from __future__ import annotations

import socket
import threading
import weakref
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from toolkind.commands.options import CommandOptions, Notice
from toolkind.errors import Failure
from toolkind.text.tags import reminder
from toolkind.web.forwarding import Forwarder
from toolkind.web.hosts import Endpoint, HostList
from toolkind.web.relay import Relay

if TYPE_CHECKING:
    from toolkind.backend.process import Runner
    from toolkind.commands.task import Task
    from toolkind.services import Answer
    from toolkind.web.gate import Ask, Gate
    from toolkind.web.options import HostPolicy, Web

MAX_PROXY_PORTS = 64

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_YARN_VARIABLES = ("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")
_NO_PROXY = "localhost,.localhost,127.0.0.1,::1,0.0.0.0"


class Route(NamedTuple):
    """One command's way out."""

    variables: dict[str, str]
    ports: tuple[int, ...]
    """The host's ports that the sandbox must leave open, if it has no private network."""


class _Client(NamedTuple):
    task: Task
    ask: Ask

    def ask_with_note(self, host: str, reason: str) -> Answer | None:
        """A result that comes before the answer tells the model why the command is stuck."""
        note = f"The user has been asked whether it may connect to {host}, and has not answered yet."
        self.task.note(note)
        try:
            return self.ask(host, reason)
        finally:
            self.task.drop_note(note)


class CommandNetwork:
    """Each running command has a proxy port of its own, which tells whose question or refusal a connection is."""

    def __init__(self, runner: Runner, options: CommandOptions, policy: HostPolicy, web: Web) -> None:
        self._runner = runner
        self._listed = None if isinstance(options.network, bool) else HostList(options.network)
        self._host_ports = self._listed.loopback_ports() if self._listed else []
        self._forwards = options.readable is None if options.forward_ports is None else options.forward_ports
        self._policy = policy
        self._web = web
        self._relay: Relay | None = None
        self._forwarder: Forwarder | None = None
        self._clients: dict[int, _Client] = {}
        self._lock = threading.Lock()

    def route(self, task: Task, ask: Ask) -> Route:
        """Give a command that is about to start its way out."""
        with self._lock:
            port = self._free_port(self._open())
            self._clients[port] = _Client(task, ask)
        variables = dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{port}") | {"no_proxy": _NO_PROXY}
        variables |= {name.upper(): value for name, value in variables.items()}
        variables |= dict.fromkeys(_YARN_VARIABLES, variables["http_proxy"])
        return Route(variables, (port, *self._host_ports))

    def forwarded_ports(self) -> list[int]:
        return self._forwarder.follow() if self._forwarder and self._forwards else []

    def notices(self) -> list[Notice]:
        news = self._forwarder.news() if self._forwarder and self._forwards else {}
        return [_port_notice(port, is_forwarded) for port, is_forwarded in news.items()]

    def close(self) -> None:
        if self._relay:
            self._relay.close()
        self._relay, self._forwarder, self._clients = None, None, {}

    def _open(self) -> Relay:
        """Start the relay at the first command, and anew if the sandbox has had to make a new network."""
        private = self._runner.private_network()
        if self._forwarder and self._forwarder.network is not private:
            self.close()
        if self._relay is None:
            self._relay = Relay()
            weakref.finalize(self, self._relay.stop)
            if private:
                self._forwarder = Forwarder(private, self._relay, self._host_ports)
                if self._forwards:
                    self._relay.repeat(self._forwarder.follow)
        return self._relay

    def _free_port(self, relay: Relay) -> int:
        for port, client in self._clients.items():
            if client.task.status is not None:
                return port
        if len(self._clients) >= MAX_PROXY_PORTS:
            return next(reversed(self._clients))
        unbound = self._forwarder.network.socket() if self._forwarder else socket.socket()
        port = int(relay.listen(unbound, ("127.0.0.1", 0), self._serve).getsockname()[1])
        if self._forwarder:
            self._forwarder.own_ports.append(port)
        return port

    @cached_property
    def _gate(self) -> Gate:
        from toolkind.web.gate import Gate

        return Gate(self._listed, self._policy, self._web)

    def _serve(self, connection: socket.socket) -> None:
        from toolkind.web.proxy import serve

        with self._lock:
            client, gate, relay = self._clients.get(connection.getsockname()[1]), self._gate, self._relay
        if client and relay:
            serve(connection, partial(_connect, gate, client), relay)


def _connect(gate: Gate, client: _Client, endpoint: Endpoint) -> socket.socket:
    try:
        return gate.connect(endpoint, client.ask_with_note)
    except Failure as refusal:
        failure = refusal
    except Exception:  # The host's approver or resolver has raised, and no caller could take that here.
        import logging

        logging.getLogger("toolkind").exception("Deciding on a command's connection to %s failed.", endpoint)
        failure = Failure("denied", f"The sandbox refused a connection to {endpoint}: deciding on it failed.")
    client.task.note(failure.problem)  # Many programs keep silent about a refusal, or blame something else.
    raise failure


def _port_notice(port: int, is_forwarded: bool) -> Notice:
    if is_forwarded:
        text = f"A command listens on port {port}. The user can open it at http://localhost:{port}."
    else:
        text = f"A command listens on port {port}, which is not free outside the sandbox, so the user cannot open it."
    return Notice("", "sandbox", reminder(text))
