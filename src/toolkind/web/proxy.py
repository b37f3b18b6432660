"""An HTTP proxy's side of one connection: a CONNECT tunnel, or one plain request. It never looks inside TLS."""

import re
import socket
from collections.abc import Callable
from typing import NamedTuple

from toolkind.errors import Failure
from toolkind.web.hosts import Endpoint
from toolkind.web.relay import Relay

MAX_HEAD_BYTES = 1 << 16

_HEAD_SECONDS = 60
_END_OF_HEAD = re.compile(rb"\r?\n\r?\n")
_REQUEST_LINE = re.compile(
    r"(?:CONNECT (?P<tunnel>[!-~]+)|(?P<method>[A-Z-]+) (?i:http)://(?P<host>[^/?#\s]+)(?P<path>[/?]\S*)?)"
    r" (?P<version>HTTP/1\.[01])"
)


class ProxyRequest(NamedTuple):
    endpoint: Endpoint
    head: bytes | None
    """What to send the server, or None for a tunnel."""


def parse_request(head: bytes) -> ProxyRequest:
    """Read a request's line and headers, or raise `ValueError`."""
    line, *headers = re.split(r"\r?\n", head.decode("latin-1"))
    found = _REQUEST_LINE.fullmatch(line)
    if found is None:
        raise ValueError("This proxy takes CONNECT, and requests for http:// URLs.")
    host, port = Endpoint.parse(found["tunnel"] or found["host"])
    if found["tunnel"]:
        return ProxyRequest(Endpoint(host, port or 443), None)
    path = (found["path"] or "").removeprefix("/")
    headers = [header for header in headers if not header.lower().startswith(("host:", "proxy-"))]
    lines = [f"{found['method']} /{path} {found['version']}", f"Host: {found['host']}", *headers]
    return ProxyRequest(Endpoint(host, port or 80), _closing(lines))


def serve(client: socket.socket, connect: Callable[[Endpoint], socket.socket], relay: Relay) -> None:
    """`connect` raises `Failure` if a host may not or cannot be reached."""
    client.settimeout(_HEAD_SECONDS)
    try:
        head, rest = _read_head(client)
        request = parse_request(head)
        server = connect(request.endpoint)
    except ValueError as error:
        return _answer(client, "400 Bad Request", str(error))
    except Failure as failure:
        return _answer(client, "403 Forbidden" if failure.code == "denied" else "502 Bad Gateway", failure.problem)
    with server:
        if request.head is None:
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        server.sendall((request.head or b"") + rest)
        return relay.join(client, server, None if request.head is None else lambda: _pass_head(server, client))


def _read_head(connection: socket.socket) -> tuple[bytes, bytes]:
    """Give the lines up to the blank one, and what has come after it."""
    data = b""
    while not (end := _END_OF_HEAD.search(data)):
        block = connection.recv(MAX_HEAD_BYTES)
        if not block or len(data) > MAX_HEAD_BYTES:
            raise ConnectionError("The headers are cut off or too long.")
        data += block
    return data[: end.start()], data[end.end() :]


def _pass_head(server: socket.socket, client: socket.socket) -> None:
    head, rest = _read_head(server)
    client.sendall(_closing(re.split(r"\r?\n", head.decode("latin-1"))) + rest)


def _closing(lines: list[str]) -> bytes:
    """End the connection after this exchange, since the client's next request may be for another host."""
    if not any(line.lower().startswith("upgrade:") for line in lines):
        lines = [line for line in lines if not line.lower().startswith(("connection:", "keep-alive:"))]
        lines.append("Connection: close")
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def _answer(client: socket.socket, status: str, message: str) -> None:
    body = f"{message}\n".encode()
    client.sendall(_closing([f"HTTP/1.1 {status}", "Content-Type: text/plain", f"Content-Length: {len(body)}"]) + body)
    client.shutdown(socket.SHUT_WR)
    client.recv(MAX_HEAD_BYTES)  # Closing with a request's body unread would reset the connection, and lose the answer.
