"""The network as one session's confined commands see it: the proxy, the host's open ports, and their own ports."""

import socket
import threading
import weakref
from functools import partial

from toolkind.backend.process import Runner
from toolkind.commands.options import CommandOptions
from toolkind.commands.task import Task
from toolkind.errors import Failure
from toolkind.services import Answer
from toolkind.web.forwarding import Forwarder
from toolkind.web.gate import Ask, Gate
from toolkind.web.hosts import Endpoint, HostList
from toolkind.web.options import HostPolicy, Web
from toolkind.web.proxy import serve
from toolkind.web.relay import Relay

MAX_PROXY_PORTS = 64
_MAX_NOTES = 10


class CommandNetwork:
    """Each running command has a proxy port of its own, which tells whose question or refusal a connection is."""

    def __init__(self, runner: Runner, options: CommandOptions, policy: HostPolicy, web: Web) -> None:
        listed = None if isinstance(options.network, bool) else HostList(options.network)
        self.host_ports = listed.loopback_ports() if listed else []
        """The ports of the host's loopback that commands may reach."""
        self._runner = runner
        self._gate = Gate(listed, policy, web)
        self._forwards = options.readable is None if options.forward_ports is None else options.forward_ports
        self._relay: Relay | None = None
        self._forwarder: Forwarder | None = None
        self._clients: dict[int, tuple[Task, Ask]] = {}
        self._lock = threading.RLock()

    def proxy_port(self, task: Task, ask: Ask) -> int:
        """Give a command that is about to start its way out."""
        with self._lock:
            port = self._free_port(self._open())
            self._clients[port] = task, ask
            return port

    def forwarded_ports(self) -> list[int]:
        return self._forwarder.follow() if self._forwarder else []

    def news(self) -> list[str]:
        """A sentence about each port that a command has begun to listen on, or that has become free."""
        ports = self._forwarder.news() if self._forwarder else []
        return [_port_news(port, is_forwarded) for port, is_forwarded in ports]

    def close(self) -> None:
        with self._lock:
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
                self._forwarder = Forwarder(private, self._relay, self.host_ports, self._forwards)
        return self._relay

    def _free_port(self, relay: Relay) -> int:
        for port, (task, _) in self._clients.items():
            if task.status is not None:
                return port
        if len(self._clients) >= MAX_PROXY_PORTS:
            return next(reversed(self._clients))
        unbound = self._forwarder.network.socket() if self._forwarder else socket.socket()
        port = int(relay.listen(unbound, ("127.0.0.1", 0), self._serve).getsockname()[1])
        if self._forwarder:
            self._forwarder.own_ports.append(port)
        return port

    def _serve(self, connection: socket.socket) -> None:
        client, relay = self._clients.get(connection.getsockname()[1]), self._relay
        if client and relay:
            serve(connection, partial(self._connect, *client), relay)

    def _connect(self, task: Task, ask: Ask, endpoint: Endpoint) -> socket.socket:
        try:
            return self._gate.connect(endpoint, partial(_ask_with_note, task, ask))
        except Failure as refusal:
            failure = refusal
        except Exception:  # The host's approver or resolver has raised, and no caller could take that here.
            import logging

            logging.getLogger("toolkind").exception("Deciding on a command's connection to %s failed.", endpoint)
            failure = Failure("denied", f"The sandbox refused a connection to {endpoint}: deciding on it failed.")
        if failure.problem not in task.notes and len(task.notes) < _MAX_NOTES:
            task.notes.append(failure.problem)  # Many programs keep silent about a refusal, or blame something else.
        raise failure


def _ask_with_note(task: Task, ask: Ask, host: str, reason: str) -> Answer | None:
    """A result that comes before the answer tells the model why the command is stuck."""
    note = f"The user has been asked whether it may connect to {host}, and has not answered yet."
    task.notes.append(note)
    try:
        return ask(host, reason)
    finally:
        task.notes.remove(note)


def _port_news(port: int, is_forwarded: bool) -> str:
    if is_forwarded:
        return f"A command listens on port {port}. The user can open it at http://localhost:{port}."
    return f"A command listens on port {port}, which is not free outside the sandbox, so the user cannot open it."
