"""One GET and its redirects, to checked addresses only, within limits of size and time.

The request is async because only cancellation bounds the total time: a timeout for each read never ends a slow drip.
"""

import asyncio
import gzip
import zlib
from collections.abc import Awaitable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from io import BytesIO
from ssl import SSLContext
from typing import NamedTuple

import httpx

from toolkind.actions.web.urls import is_same_site, parse_url
from toolkind.concurrency import settle
from toolkind.errors import Failure
from toolkind.web.addresses import check_addresses, outer_proxy, resolve
from toolkind.web.options import MAX_REDIRECTS, Web

_SECONDS_FOR_ONE_OF_SEVERAL_ADDRESSES = 4


class PageRequest(NamedTuple):
    url: httpx.URL
    accept: str
    upgrade: bool
    seconds: float
    max_bytes: int


class Download(NamedTuple):
    url: httpx.URL
    response: httpx.Response
    body: bytes

    @property
    def status(self) -> str:
        code = self.response.status_code
        return f"{code} {httpx.codes.get_reason_phrase(code)}".strip()


def download(request: PageRequest, web: Web) -> Download:
    fetching: Download | Awaitable[Download] = _in_time(request, web, web.tls or _default_tls())
    found: Download = settle(fetching)
    return found._replace(body=_unpacked(found, request.max_bytes))


@cache
def _default_tls() -> SSLContext:
    return httpx.create_ssl_context()


async def _in_time(request: PageRequest, web: Web, tls: SSLContext) -> Download:
    try:
        async with asyncio.timeout(request.seconds):
            return await _follow(request, web, tls)
    except TimeoutError:
        raise Failure("timeout", f"{request.url} was not fetched within {request.seconds:g} seconds.") from None
    except (httpx.TransportError, OSError) as error:
        raise Failure("io", f"Cannot fetch {request.url}: {str(error) or type(error).__name__}") from None


async def _follow(request: PageRequest, web: Web, tls: SSLContext) -> Download:
    url = request.url
    for _ in range(MAX_REDIRECTS + 1):
        proxy = outer_proxy(url.scheme, url.netloc.decode()) if web.use_proxy_variables else None
        # A bare transport has no cookies, no .netrc and no redirects of its own.
        async with httpx.AsyncHTTPTransport(verify=tls, proxy=proxy) as transport:
            response = await _get(transport, url, await _routes(url, web, proxy), request.accept)
            if not response.has_redirect_location:
                return Download(url, response, await _read(response, url, request.max_bytes))
        url = _redirected(url, response, request.upgrade)
    raise Failure("failed", f"{request.url} redirects more than {MAX_REDIRECTS} times.")


async def _routes(url: httpx.URL, web: Web, proxy: str | None) -> Sequence[str]:
    """Say what to connect to: the host's checked addresses, or for a proxy its name."""
    host = url.raw_host.decode()
    # The loop's own threads will not do: closing the loop waits for them, however long a name server takes.
    thread = ThreadPoolExecutor(1)
    lookup = thread.submit(resolve, host, web)
    thread.shutdown(wait=False)
    addresses = await asyncio.wrap_future(lookup)
    check_addresses(host, addresses, web.allow_private)
    if proxy and (addresses or "." in host):  # Outside names often do not resolve behind a proxy.
        return [host]
    if not addresses:
        raise Failure("not_found", f"The host {host} was not found.")
    return addresses


async def _get(
    transport: httpx.AsyncHTTPTransport, url: httpx.URL, routes: Sequence[str], accept: str
) -> httpx.Response:
    headers = {
        "Host": url.netloc.decode(),
        "User-Agent": "toolkind",
        "Accept": accept,
        "Accept-Encoding": "gzip",
    }
    route, *others = routes
    timeout = {"connect": _SECONDS_FOR_ONE_OF_SEVERAL_ADDRESSES if others else None}
    name = url.raw_host.decode()
    extensions = {"sni_hostname": None if route == name else name, "timeout": timeout}  # A proxy has its own name.
    request = httpx.Request("GET", url.copy_with(host=route), headers=headers, extensions=extensions)
    try:
        return await transport.handle_async_request(request)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        if not others:
            raise
    return await _get(transport, url, others, accept)


def _redirected(url: httpx.URL, response: httpx.Response, upgrade: bool) -> httpx.URL:
    try:
        new = parse_url(str(url.join(response.headers["location"])), upgrade=upgrade)
    except (Failure, httpx.InvalidURL, ValueError) as error:
        raise Failure("failed", f"{url} redirects to a URL that cannot be fetched. {error}") from None
    if not is_same_site(url, new):
        problem = f"{url} redirects (HTTP {response.status_code}) to another site: {new}"
        raise Failure("failed", problem, "That was not followed. Call {web_fetch} with the new URL if you want it.")
    return new


async def _read(response: httpx.Response, url: httpx.URL, limit: int) -> bytes:
    if int(response.headers.get("content-length", 0)) > limit:
        raise _too_large(url, limit)
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > limit:
            raise _too_large(url, limit)
    return bytes(body)


def _unpacked(found: Download, limit: int) -> bytes:
    """Decompress the body within the limit. httpx would unpack each chunk whole, however large it turns out."""
    coding = found.response.headers.get("content-encoding", "identity").lower()
    if coding in ("identity", "") or not found.body:
        return found.body
    if coding not in ("gzip", "x-gzip"):
        raise Failure("failed", f"{found.url} came in the encoding {coding[:80]!r}, which was not asked for.")
    try:
        body = gzip.GzipFile(fileobj=BytesIO(found.body)).read(limit + 1)
    except (OSError, EOFError, zlib.error):
        raise Failure("failed", f"The compressed body of {found.url} is damaged.") from None
    if len(body) > limit:
        raise _too_large(found.url, limit)
    return body


def _too_large(url: httpx.URL, limit: int) -> Failure:
    return Failure("too_large", f"{url} is larger than the limit of {limit >> 20} MiB.")
