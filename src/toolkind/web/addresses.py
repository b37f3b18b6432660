"""Which URLs and addresses may be fetched. Nothing here touches the network."""

import re
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from httpx import URL, InvalidURL

from toolkind.errors import Failure
from toolkind.web.options import MAX_URL_CHARS

Address = IPv4Address | IPv6Address

# `is_global` alone differs between Python's releases, and passes some of these.
_NOT_PUBLIC = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")))
_IPV6_UNICAST = ip_network("2000::/3")
_CARRY_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "64:ff9b::/96")))

# A last label that is a number makes resolvers read the whole as an address, in a spelling that no rule would match.
_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*(?!(0x[0-9a-f]*|[0-9]+)$)[a-z0-9_-]{1,63}")


def parse_url(text: str, *, upgrade: bool) -> URL:
    """The URL as it will be requested, in one spelling, so that the policy and the client cannot read it apart."""
    if len(text) > MAX_URL_CHARS:
        raise Failure("bad_arguments", f"The URL is longer than {MAX_URL_CHARS} characters.")
    try:
        url = URL(text.strip()).copy_with(fragment=None)  # this also drops the default port of `HTTP:`
        host = url.raw_host.decode("ascii").removesuffix(".")
    except (InvalidURL, UnicodeError) as error:
        raise Failure("bad_arguments", f"{text!r} is not a valid URL: {error}") from None
    if url.scheme not in ("http", "https"):
        raise Failure("bad_arguments", f"The URL {text!r} must start with http:// or https://.")
    if url.userinfo:
        raise Failure("bad_arguments", "The URL must not hold a user name or password.")
    address = literal_address(host)
    if not (address or _NAME.fullmatch(host)) or "%" in host or not 0 <= (url.port or 0) <= 0xFFFF:
        raise Failure("bad_arguments", f"The URL {text!r} has no valid host and port.")
    is_local = not is_public(address) if address else "." not in host or host.endswith(".localhost")
    scheme = "https" if upgrade and not is_local else url.scheme
    return url.copy_with(scheme=scheme, host=str(address or host))


def literal_address(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def is_same_site(old: URL, new: URL) -> bool:
    """Whether what allowed one URL allows the other: the same server, by the same or a safer way."""
    if new.raw_host != old.raw_host or new.port != old.port:
        return False
    return new.scheme == old.scheme or new.scheme == "https"


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one leads to, if it does."""
    return IPv4Address(address.packed[-4:]) if any(address in network for network in _CARRY_IPV4) else address


def is_public(address: Address) -> bool:
    address = _unwrapped(address)
    if address.version == 6 and address not in _IPV6_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _NOT_PUBLIC)


def check_addresses(host: str, addresses: Sequence[str], allowed: Sequence[str] = ()) -> None:
    """Refuse a host unless each of its addresses is public or in an allowed network."""
    networks = [ip_network(network) for network in allowed]
    for address in map(ip_address, addresses):
        if not is_public(address) and not any(_unwrapped(address) in network for network in networks):
            raise Failure(
                "denied",
                f"{host} leads to a private or reserved address, which may not be fetched.",
                "Only the host can allow that, with Web(allow_private=...).",
            )
