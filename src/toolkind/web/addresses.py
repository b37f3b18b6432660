"""Looking up a host, and which addresses may be reached."""

import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from toolkind.errors import Failure
from toolkind.web.options import Web

Address = IPv4Address | IPv6Address

# `is_global` alone differs between Python's releases, and passes some of these.
_NOT_PUBLIC = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")))
_IPV6_UNICAST = ip_network("2000::/3")
_CARRY_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "64:ff9b::/96")))


def literal_address(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def resolve(host: str, web: Web) -> Sequence[str]:
    """Look up a host's addresses. There are none if it is not found."""
    if literal_address(host):
        return [host]
    try:
        if web.resolver:
            return web.resolver(host)
        return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except OSError:
        return []


def outer_proxy(scheme: str, host_and_port: str) -> str | None:
    """Find the proxy that the host's own variables name for a server."""
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = None if proxy_bypass(host_and_port) else proxies.get(scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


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
