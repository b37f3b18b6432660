"""Which URLs may be fetched. Nothing here touches the network."""

from httpx import URL, InvalidURL

from toolkind.errors import Failure
from toolkind.web.addresses import is_public, literal_address
from toolkind.web.hosts import HOST_NAME
from toolkind.web.options import MAX_URL_CHARS


def parse_url(text: str, *, upgrade: bool) -> URL:
    """The URL as it will be requested, in one spelling, so that the policy and the client cannot read it apart."""
    if len(text) > MAX_URL_CHARS:
        raise Failure("bad_arguments", f"The URL is longer than {MAX_URL_CHARS} characters.")
    try:
        url = URL(text.strip()).copy_with(fragment=None)  # This also drops the default port of `HTTP:`.
        host = url.raw_host.decode("ascii").removesuffix(".")
    except (InvalidURL, UnicodeError) as error:
        raise Failure("bad_arguments", f"{text!r} is not a valid URL: {error}") from None
    if url.scheme not in ("http", "https"):
        raise Failure("bad_arguments", f"The URL {text!r} must start with http:// or https://.")
    if url.userinfo:
        raise Failure("bad_arguments", "The URL must not hold a user name or password.")
    address = literal_address(host)
    if not (address or HOST_NAME.fullmatch(host)) or "%" in host or not 0 <= (url.port or 0) <= 0xFFFF:
        raise Failure("bad_arguments", f"The URL {text!r} has no valid host and port.")
    is_local = not is_public(address) if address else "." not in host or host.endswith(".localhost")
    scheme = "https" if upgrade and not is_local else url.scheme
    return url.copy_with(scheme=scheme, host=str(address or host))


def is_same_site(old: URL, new: URL) -> bool:
    """Whether a redirect stays on the same host and port, and keeps its scheme or moves to https."""
    if new.raw_host != old.raw_host or new.port != old.port:
        return False
    return new.scheme == old.scheme or new.scheme == "https"
