"""What the proxy and the masking of secrets cost."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from timing import Row, compare

from toolkind import CommandOptions, Session, Web


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def _call(session: Session, tool: str, **arguments: str) -> None:
    result = session.call(tool, arguments)
    assert not result.is_error, result.text


def _proxy_rows(root: Path, stack: ExitStack) -> Iterator[Row]:
    (root / "small").write_bytes(b"x")
    (root / "large").write_bytes(bytes(100 << 20))
    server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=root)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stack.callback(server.shutdown)
    web = Web(resolver=lambda _: ["127.0.0.1"])
    proxied = stack.enter_context(Session(root, commands=CommandOptions(network=["files.example"]), web=web))
    direct = stack.enter_context(Session(root, commands=CommandOptions(network=True)))
    for work, name in (("Fetch one byte", "small"), ("Fetch 100 MB", "large")) if proxied.sandbox else ():
        line = f"curl -sf -o /dev/null http://%s:{server.server_port}/{name}"
        ours = partial(_call, proxied, "Bash", command=line % "files.example")
        theirs = partial(_call, direct, "Bash", command=line % "127.0.0.1")
        yield compare(f"{work} with curl through the proxy", "an open network", ours, theirs, None)


def _masking_rows(with_secrets: Path, without: Path, stack: ExitStack) -> Iterator[Row]:
    secrets = (f"SERVICE{number}_KEY={sha256(bytes(number)).hexdigest()}\n" for number in range(20))
    (with_secrets / ".env").write_text("".join(secrets))
    sessions = [stack.enter_context(Session(root, mode="full-access")) for root in (with_secrets, without)]
    for root in (with_secrets, without):
        (root / "a.py").write_text("".join(f"total_{number} = compute(items, {number})\n" for number in range(200)))
    for work, tool, arguments in (
        ("Read 200 lines", "Read", {"file_path": "a.py"}),
        ("Print 20 MB", "Bash", {"command": "seq 3000000"}),
    ):
        ours, theirs = (partial(_call, session, tool, **arguments) for session in sessions)
        yield compare(f"{work} with 20 secrets to mask", "no .env file", ours, theirs, None)


def rows() -> Iterator[Row]:
    with ExitStack() as stack:
        served, with_secrets, without = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(3))
        yield from _proxy_rows(served, stack)
        yield from _masking_rows(with_secrets, without, stack)
