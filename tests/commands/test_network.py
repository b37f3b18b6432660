"""The proxy and the ports of confined commands. Every server is on loopback, and every name is a stand-in."""

import asyncio
import gc
import shutil
import socket
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

import pytest
from command_support import bash, eventually, session_id, task_id
from mcp import Client, types

from toolkind import Answer, CommandOptions, Session, Web
from toolkind.integrations.mcp import create_server

fetch = build_opener(ProxyHandler({})).open


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = f"{self.headers['Host'].partition(':')[0]} {self.path} {len(body)}\n".encode()
        self.server.paths.append(self.path)
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.paths, server.port = [], server.server_port
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def lookups():
    return []


@pytest.fixture
def online(confined, lookups):
    """Like `confined`. Every name leads to loopback, which counts as public unless `allow_private` says otherwise."""

    def resolver(host):
        lookups.append(host)
        return [] if host.startswith("missing") else ["127.0.0.1"]

    def open_(network=(), allow_private=("127.0.0.1",), **others):
        return confined(options={"network": network}, web=Web(resolver=resolver, allow_private=allow_private), **others)

    return open_


@pytest.fixture
def private(sandbox):
    if sandbox == "landlock":
        pytest.skip("commands share the host's network")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_listed_hosts_are_reached_by_plain_requests_and_by_tunnels(online, server):
    session = online(["a.example", "*.b.example"], permissions={"allow": ["WebFetch(domain:c.example)"]})
    urls = " ".join(f"http://{host}:{server.port}/x" for host in ("a.example", "www.b.example", "c.example"))
    for option in ("", "--proxytunnel"):
        assert bash(session, f"curl -sS {option} {urls}").text == "a.example /x 0\nwww.b.example /x 0\nc.example /x 0"
    upload = f"head -c 3000000 /dev/zero | curl -sS --data-binary @- http://a.example:{server.port}/"
    assert bash(session, upload).text == "a.example / 3000000"


def test_tls_passes_through(online, server, root):
    authority = pytest.importorskip("trustme").CA()
    authority.cert_pem.write_to_path(root / "ca.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("a.example").configure_cert(tls)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    result = bash(online(["a.example"]), f"curl -sS --cacert ca.pem https://a.example:{server.port}/")
    assert result.text == "a.example / 0"


def test_a_refusal_names_the_host_even_if_the_command_is_silent(online, server, lookups):
    session = online(["missing.example", "d.example"], permissions={"deny": ["WebFetch(domain:d.example)"]})
    for host, reason in [("a.example", "nobody to ask"), ("d.example", "WebFetch"), ("missing.example", "not found")]:
        text = bash(session, f"curl -s http://{host}:{server.port}/ >/dev/null; true").text
        assert f"{host}:{server.port}" in text and reason in text
    assert (lookups, server.paths) == (["missing.example"], [])


def test_only_a_name_that_is_listed_exactly_may_be_private(online, server):
    session = online(["a.example", "*.b.example"], allow_private=(), approve=lambda _: True)
    for host in ("www.b.example", "approved.example"):
        assert "private" in bash(session, f"curl -s http://{host}:{server.port}/no").text
    bash(session, f"curl -s http://a.example:{server.port}/yes")
    assert server.paths == ["/yes"]


def test_an_unlisted_host_is_asked_about_once(online, server):
    previews = []

    async def approve(pending):
        previews.append(pending.preview.splitlines()[-1])
        return Answer("yes" in previews[-1], "Use the mirror.")

    async def run(line):
        return (await session.acall("Bash", {"command": line})).text

    session = online(approve=approve)
    yes, no = (f"{name}.example:{server.port}" for name in ("yes", "no"))
    for _ in range(2):
        assert asyncio.run(run(f"curl -s {yes} & curl -s {yes}; wait")).count("yes.example / 0") == 2
        assert "Use the mirror." in asyncio.run(run(f"curl -s -o /dev/null {no}"))
    assert (previews, len(server.paths)) == ([yes, no], 4)


@pytest.mark.parametrize("revision", ["auto", "legacy"])
def test_an_mcp_client_is_asked_about_each_unlisted_host(online, server, revision):
    async def person(_, question):
        return types.ElicitResult(action="accept" if "to yes.example" in question.message else "decline")

    async def talk():
        command = f"curl -s http://no.example:{server.port}/no http://yes.example:{server.port}/yes"
        async with Client(create_server(online()), mode=revision, elicitation_callback=person) as client:
            return await client.call_tool("Bash", {"command": command})

    assert "the user said no" in asyncio.run(talk()).content[0].text
    assert server.paths == ["/yes"]


def test_a_result_says_that_a_question_is_open(online, server):
    asked, answered = threading.Event(), threading.Event()
    session = online(approve=lambda _: asked.set() or answered.wait(), namespace="codex")
    started = session.call("exec_command", {"cmd": f"curl -s a.example:{server.port}", "yield_time_ms": 250})
    assert asked.wait(30)
    poll = {"session_id": session_id(started), "chars": "\x03", "yield_time_ms": 250}
    try:
        assert "has not answered yet" in session.call("write_stdin", poll).text
    finally:
        answered.set()


def test_an_approver_that_raises_lets_nothing_through(online, server):
    session = online(approve=lambda _: 1 / 0)
    assert "a.example" in bash(session, f"curl -s -o /dev/null a.example:{server.port}").text
    assert server.paths == []


def test_false_closes_the_network_and_true_opens_it(online, server):
    closed = online(False, approve=lambda _: True, permissions={"allow": ["WebFetch(domain:a.example)"]})
    assert "closed the network" in bash(closed, f"curl -s a.example:{server.port}").text
    assert bash(online(True), f"curl -s --noproxy '*' 127.0.0.1:{server.port}").text == "127.0.0.1 / 0"


def test_a_refusal_goes_to_the_command_that_met_it(online, server):
    session = online()
    waiting = f"until [ -e go ]; do sleep 0.02; done; curl -s -o /dev/null a.example:{server.port}; touch done"
    bash(session, waiting, run_in_background=True)
    assert "a.example" not in bash(session, "touch go; until [ -e done ]; do sleep 0.02; done").text
    assert "a.example" in eventually(session.notices)[0].text


def test_the_hosts_own_proxy_is_used_if_the_host_says_so(confined, server, monkeypatch):
    class Tunnel(Echo):
        def do_CONNECT(self):
            self.server.paths.append(self.path)
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            self.close_connection = False

    server.RequestHandlerClass = Tunnel
    monkeypatch.setenv("https_proxy", f"127.0.0.1:{server.port}")
    session = confined(options={"network": ["a.example"]}, web=Web(resolver=lambda _: [], use_proxy_variables=True))
    assert bash(session, "curl -s a.example/x").text == "a.example /x 0"
    assert server.paths == ["a.example:80", "/x"]


def test_one_port_of_the_host_can_be_opened(online, server):
    line = f"curl -s localhost:{server.port}"
    assert bash(online([f"localhost:{server.port}"]), line).text == "localhost / 0"
    assert bash(online([f"localhost:{free_port()}"]), line).is_error


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def serve(session, port, address="127.0.0.1"):
    started = bash(session, f"$PYTHON -m http.server --bind {address} {port}", run_in_background=True)
    bash(session, f"until curl -s -o /dev/null localhost:{port}; do sleep 0.02; done")
    return task_id(started)


@pytest.mark.usefixtures("private")
def test_a_commands_port_is_forwarded_while_it_listens(confined):
    session, port = confined(files={"index.html": "hello"}), free_port()
    task = serve(session, port)
    [notice] = session.notices()
    assert f"localhost:{port}" in notice.text and session.notices() == [] and session.forwarded_ports == [port]
    assert fetch(f"http://127.0.0.1:{port}").read() == b"hello"
    session.stop_task(task)
    assert eventually(lambda: not is_listening(port)) and session.forwarded_ports == []


@pytest.mark.usefixtures("private")
def test_a_taken_port_is_left_to_its_owner(confined, server):
    session = confined()
    serve(session, server.port)
    assert "not free" in session.notices()[0].text
    assert fetch(f"http://127.0.0.1:{server.port}").read() == b"127.0.0.1 / 0\n"


@pytest.mark.usefixtures("private")
def test_forwarding_has_a_switch_that_is_off_with_readable(confined):
    for options in ({"forward_ports": False}, {"readable": [sys.prefix, sys.base_prefix]}):
        session = confined(options=options)
        serve(session, free_port())
        assert session.notices() == [] and session.forwarded_ports == []


@pytest.mark.parametrize("is_closed", [True, False])
def test_the_proxy_ends_with_its_session(root, sandbox, is_closed):
    before = set(threading.enumerate())
    session = Session(root, commands=CommandOptions(sandbox=sandbox))
    bash(session, "true")
    [relay] = [thread for thread in set(threading.enumerate()) - before if thread.name == "toolkind-relay"]
    if is_closed:
        session.close()
    del session
    assert eventually(lambda: gc.collect() >= 0 and not relay.is_alive())


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_a_script_that_needs_no_network_asks_for_no_host(online):
    asked = []
    settings = "registry=http://registry.test/\nupdate-notifier=true"
    files = {"package.json": '{"scripts": {"test": "sleep 1"}}', ".npmrc": settings}
    result = bash(online(files=files, approve=asked.append), "npm test")
    assert not result.is_error and not asked
