"""Fetching from servers that each test starts on loopback. Names are known to a stand-in resolver alone."""

import asyncio
import gzip
import json
import re
import ssl
import threading
import tracemalloc
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from toolkind import Web

for needed in ("httpx", "lxml", "markdownify"):
    pytest.importorskip(needed)
trustme = pytest.importorskip("trustme")

FETCH = {"claude": "WebFetch", "opencode": "webfetch", "grok_build": "web_fetch"}
PAGE = """<!doctype html><html><head><style>p {color: red}</style><script>track()</script></head>
<body><h1>Tea</h1><p>Call <b>brew_pot</b> &amp; see <a href="/more">more</a>.<noscript>Enable it</noscript>
<ul><li>green<li>black</ul><pre>if hot:
    pour()</pre><svg><text>icon</text></svg></body></html>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        with suppress(OSError):
            self.server.routes[self.path](self)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self, address, tls):
        super(ThreadingHTTPServer, self).__init__(address, Handler)
        self.port, self.routes, self.requests = self.server_address[1], {}, []
        self.closing = threading.Event()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def server_bind(self):  # HTTPServer's own would look the address up
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def url(self, path, host="127.0.0.1"):
        return f"http://{host}:{self.port}{path}"

    def page(self, path, body="", kind="text/plain", status=200, **headers):
        def send(handler):
            handler.send_response(status)
            for name, value in {"content_type": kind, **headers}.items():
                handler.send_header(name.replace("_", "-"), value)
            handler.end_headers()
            handler.wfile.write(body.encode() if isinstance(body, str) else body)

        self.routes[path] = send
        return self.url(path)

    def endless(self, start, piece, pause):
        def send(handler):
            handler.wfile.write(start)
            while not self.closing.wait(pause):
                handler.wfile.write(piece)

        self.routes["/endless"] = send
        return self.url("/endless")


@pytest.fixture
def start_site():
    sites = []

    def start(tls=None, address=("127.0.0.1", 0)):
        sites.append(Site(address, tls))
        threading.Thread(target=sites[-1].serve_forever, args=(0.005,), daemon=True).start()
        return sites[-1]

    yield start
    for site in sites:
        site.closing.set()
        site.shutdown()
        site.server_close()


@pytest.fixture
def site(start_site):
    return start_site()


class Resolver:
    def __init__(self):
        self.table, self.asked = {"docs.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]}, []

    def __call__(self, host):
        self.asked.append(host)
        return self.table.get(host, [])


@pytest.fixture
def resolver():
    return Resolver()


@pytest.fixture
def browse(open_session, resolver):
    def open_(namespace="opencode", files=None, approve=lambda _: True, trust_project=False, **options):
        web = Web(**{"allow_private": ["127.0.0.0/8"], "resolver": resolver, **options})
        return open_session(namespace, files, approve=approve, web=web, trust_project=trust_project)

    return open_


@pytest.fixture
def fetch(browse):
    session = browse()
    return lambda url, **more: session.call("webfetch", {"url": url, **more})


@pytest.fixture(scope="module")
def tls():
    """The contexts of a server that is docs.test, and of a client that trusts it."""
    authority, server, client = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("docs.test").configure_cert(server)
    authority.configure_trust(client)
    return server, client


@pytest.mark.parametrize("namespace", FETCH)
def test_html_becomes_markdown(browse, site, namespace):
    result = browse(namespace).call(FETCH[namespace], {"url": site.page("/", PAGE, "text/html")})
    assert result.text == (
        "# Tea\n\nCall **brew_pot** & see [more](/more).\n\n- green\n- black\n\n```\nif hot:\n    pour()\n```"
    )


def test_a_code_block_keeps_its_blank_lines_and_loses_its_button(fetch, site):
    html = "<button>Why?</button><pre><code><i>a\n\n</i>\n\nb</code><button>Copy</button></pre>"
    assert fetch(site.page("/", html, "text/html")).text == "Why?\n\n```\na\n\n\n\nb\n```"


def test_the_other_formats(fetch, site):
    url = site.page("/", PAGE, "text/html")
    assert fetch(url, format="text").text == "Tea\nCall brew_pot & see more.\ngreen\nblack\nif hot:\n    pour()"
    assert fetch(url, format="html").text == PAGE


@pytest.mark.parametrize(
    "html",
    ["<div>" * 5000 + "end", "<p>x" * 3000 + "<p>end", "<a " * 50_000 + ">end", "<?xml encoding='koi8-r'?><p>end"],
    ids=["deep", "unclosed", "broken", "declared"],
)
def test_awkward_html_loses_no_text(fetch, site, html):
    result = fetch(site.page("/", html, "text/html; charset=utf-8"))
    saved = re.search(r"saved to: (.+)", result.text)
    assert (Path(saved[1]).read_text() if saved else result.text).endswith("end")


@pytest.mark.parametrize(
    ("body", "kind", "text"),
    [
        ("thé".encode("cp1252"), "text/plain; charset=ISO-8859-1", "thé"),
        ("<meta charset=shift_jis><p>お茶".encode("shift_jis"), "text/html", "お茶"),
        ("thé".encode("utf-16"), "text/plain", "thé"),
        ("thé", "text/plain; charset=nonsense", "thé"),
        ("tea", "text/plain; charset*=utf-8''x", "tea"),
        (b"th\xff", "text/plain", "th\ufffd"),
        ('{"a": "<b>"}', "application/problem+json", '{"a": "<b>"}'),
        ("x = 1", "application/octet-stream", "x = 1"),
        ("![dot](data:image/png;base64,AAAA==)", "text/markdown", "![dot](data:...)"),
        ("", "text/html", "(HTTP 200 OK, with no text)"),
    ],
)
def test_text_is_read_as_it_is_declared(fetch, site, body, kind, text):
    assert fetch(site.page("/", body, kind)).text == text


def test_a_pdf_is_saved_and_other_binaries_are_refused(fetch, site):
    result = fetch(site.page("/a", b"%PDF-1.7\0", "application/octet-stream"))
    assert Path(re.search(r"9 bytes\) to: (.+\.pdf)", result.text)[1]).read_bytes() == b"%PDF-1.7\0"
    assert fetch(site.page("/b", b"PK\3\4\0", "application/zip")).code == "binary"
    assert fetch(site.page("/c", b"\0\1", "application/octet-stream")).code == "binary"
    assert fetch(site.page("/d", b"\0\1", "text/plain")).code == "binary"


def test_source_code_and_html_without_a_type_are_shown(fetch, site):
    assert fetch(site.page("/a", "print(1)", "application/x-python")).text == "print(1)"
    assert fetch(site.page("/b", PAGE, "")).text.startswith("# Tea")


@pytest.mark.parametrize("namespace", FETCH)
def test_a_bad_status_is_an_error_that_names_it(browse, site, namespace):
    url = site.page("/", "<p>No {such} page", "text/html", 404)
    result = browse(namespace).call(FETCH[namespace], {"url": url})
    assert result.is_error and "404 Not Found" in result.text and "No {such} page" in result.text


def test_long_text_is_cut_between_characters_and_saved_whole(browse, site):
    session, text = browse("grok_build"), "a" + "é" * 60_000
    shown, note = session.call("web_fetch", {"url": site.page("/", text)}).text.split("\n\n")
    saved = re.match(r"\[web_fetch content truncated: showing first 99999 of 120001 bytes. .*: (\S+)\. ", note)[1]
    assert shown == text[:50_000] and Path(saved).read_text() == text
    assert not session.call("grep", {"pattern": "é$", "path": saved}).is_error


def test_claude_reads_on_by_offset_in_the_same_copy(browse, site):
    session, text = browse("claude"), "".join(f"é{n} " for n in range(12_000))
    url = site.page("/", text)
    first, note = session.call("WebFetch", {"url": url, "prompt": "all"}).text.split("\n\n")
    site.page("/", "changed")
    assert first + session.call("WebFetch", {"url": url, "offset": re.search(r"offset=(\d+)", note)[1]}).text == text
    assert session.call("WebFetch", {"url": url, "offset": len(text)}).code == "bad_arguments"


@pytest.mark.parametrize(("control", "second"), [("max-age=60", "old"), ("no-cache, max-age=60", "new"), ("", "new")])
def test_a_page_is_reused_only_if_its_server_allows(fetch, site, control, second):
    fetch(site.page("/", "old", cache_control=control))
    assert fetch(site.page("/", "new")).text == second


def test_redirects_are_followed_on_the_site_only(fetch, site):
    site.page("/end", "arrived")
    assert fetch(site.page("/near", status=302, location="end")).text == "arrived"
    site.requests.clear()
    elsewhere = site.url("/end", "other.test")
    result = fetch(site.page("/far", status=301, location=elsewhere))
    assert result.is_error and elsewhere in result.text and "webfetch" in result.text
    assert [path for path, _ in site.requests] == ["/far"]


@pytest.mark.parametrize(("location", "said"), [("/", "more than 10"), ("file:///a.txt", "http"), ("//[", "cannot")])
def test_redirects_that_lead_nowhere(fetch, site, location, said):
    result = fetch(site.page("/", status=307, location=location))
    assert result.is_error and said in result.text


@pytest.mark.parametrize("host", ["127.0.0.1", "docs.test"])
def test_a_private_address_is_refused_by_default(browse, site, host):
    site.page("/", "private")
    assert browse(allow_private=()).call("webfetch", {"url": site.url("/", host)}).code == "denied"
    assert site.requests == []


def test_every_hop_is_checked_again(browse, start_site, site):
    forbidden = second_site(start_site, site)
    answers = iter([["127.0.0.1"], ["127.0.0.2"]])
    session = browse(allow_private=["127.0.0.1"], resolver=lambda _: next(answers))
    site.page("/", status=302, location="/next")
    assert session.call("webfetch", {"url": site.url("/", "docs.test")}).code == "denied"
    assert (len(site.requests), forbidden.requests) == (1, [])


def second_site(start_site, first):
    try:
        return start_site(address=("127.0.0.2", first.port))
    except OSError:
        pytest.skip("this system has one loopback address only")


def test_https_goes_to_the_checked_address_under_the_sites_name(browse, start_site, resolver, tls):
    site = start_site(tls[0])
    site.page("/", "secure")
    session = browse("claude", tls=tls[1])
    assert session.call("WebFetch", {"url": site.url("/", "docs.test")}).text == "secure"
    assert resolver.asked == ["docs.test"]
    assert site.requests[0][1]["Host"] == f"docs.test:{site.port}"
    assert "certificate" in session.call("WebFetch", {"url": site.url("/", "other.test")}).text
    assert "certificate" in browse("claude").call("WebFetch", {"url": site.url("/", "docs.test")}).text


def test_the_next_address_is_tried_if_one_fails(browse, start_site, resolver, tls):
    site = start_site(tls[0])
    site.page("/", "secure")
    second_site(start_site, site).RequestHandlerClass = lambda *_: None  # hangs up
    resolver.table["docs.test"] = ["127.0.0.2", "127.0.0.1"]
    assert browse("claude", tls=tls[1]).call("WebFetch", {"url": site.url("/", "docs.test")}).text == "secure"


def test_an_unknown_host_is_named(fetch, site):
    assert "unknown.test was not found" in fetch(site.url("/", "unknown.test")).text


def test_nothing_is_looked_up_before_a_yes(browse, site, resolver):
    session = browse("claude", approve=None)
    pending = session.prepare("WebFetch", {"url": site.url("/a#b", "Docs.Test")})
    assert (pending.decision, pending.preview) == ("ask", f"https://docs.test:{site.port}/a")
    assert pending.run().code == "not_approved"
    assert resolver.asked == []


def test_domain_rules_decide(browse, site):
    rules = {"permissions": {"allow": ["WebFetch(domain:docs.test)"], "deny": ["WebFetch(domain:other.test)"]}}
    session = browse(files={".claude/settings.json": json.dumps(rules)}, approve=None, trust_project=True)
    site.page("/", "fine")
    assert session.call("webfetch", {"url": site.url("/", "docs.test")}).text == "fine"
    assert session.call("webfetch", {"url": site.url("/", "OTHER.test.")}).code == "denied"


def test_proxy_variables_count_only_on_request(browse, start_site, site, monkeypatch):
    proxy, url = start_site(), site.url("/", "docs.test")
    site.page("/", "direct")
    proxy.page(url, "proxied")
    monkeypatch.setenv("http_proxy", proxy.url(""))
    monkeypatch.setenv("no_proxy", "")
    assert browse().call("webfetch", {"url": url}).text == "direct"
    assert browse(use_proxy_variables=True).call("webfetch", {"url": url}).text == "proxied"
    assert browse(use_proxy_variables=True, allow_private=()).call("webfetch", {"url": url}).code == "denied"


def test_the_size_limit_holds_while_streaming(fetch, site):
    assert fetch(site.endless(b"HTTP/1.0 200 OK\r\n\r\n", b"x" * 65536, 0)).code == "too_large"
    assert fetch(site.page("/", content_length=str(6 << 20))).code == "too_large"


def test_a_compressed_body_is_unpacked_only_up_to_the_limit(fetch, site):
    assert fetch(site.page("/", gzip.compress(b"small"), content_encoding="gzip")).text == "small"
    assert "damaged" in fetch(site.page("/", gzip.compress(b"small")[:-6], content_encoding="gzip")).text
    url = site.page("/", gzip.compress(bytes(64 << 20), 1), content_encoding="gzip")
    tracemalloc.start()
    code, peak = fetch(url).code, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert code == "too_large" and peak < 32 << 20


def test_a_body_that_breaks_off_is_an_error(fetch, site):
    assert fetch(site.page("/", "half", content_length="8")).code == "io"


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nSlow: ", b"HTTP/1.0 200 OK\r\n\r\n"], ids=["head", "body"])
def test_the_time_limit_ends_a_slow_drip(fetch, site, start):
    assert fetch(site.endless(start, b"x", 0.01), timeout=0.2).code == "timeout"


def test_the_time_limit_covers_a_slow_lookup(browse, site):
    session = browse(resolver=lambda _: site.closing.wait() and [])
    assert session.call("webfetch", {"url": site.url("/", "docs.test"), "timeout": 0.1}).code == "timeout"


def test_cancelling_hangs_up(browse, site):
    arrived, hung_up = threading.Event(), threading.Event()
    site.routes["/"] = lambda handler: (arrived.set(), handler.rfile.read(), hung_up.set())

    async def main():
        call = asyncio.create_task(browse().acall("webfetch", {"url": site.url("/")}))
        await asyncio.to_thread(arrived.wait, 60)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        assert await asyncio.to_thread(hung_up.wait, 60)

    asyncio.run(main())
