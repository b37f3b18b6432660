"""The rules for URLs and addresses, as pure functions: nothing here resolves or connects."""

import pytest

pytest.importorskip("httpx")

from toolkind import Failure, Web
from toolkind.actions.web.urls import is_same_site, parse_url
from toolkind.web.addresses import check_addresses

PUBLIC = ["1.2.3.4", "100.128.0.1", "172.32.0.1", "2a00:1::1", "::ffff:1.2.3.4", "64:ff9b::1.2.3.4"]
NOT_PUBLIC_V4 = [
    *("127.0.0.1", "127.9.9.9", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.0.7", "0.0.0.0", "0.1.2.3"),
    *("100.64.0.1", "192.0.0.9", "192.0.2.1", "198.51.100.1", "203.0.113.1", "198.19.0.1", "224.0.0.1", "240.0.0.1"),
    "255.255.255.255",
]
NOT_PUBLIC_V6 = [
    "::",
    "::1",
    "fc00::1",
    "fe80::1%lo",
    "fec0::1",
    "ff0e::1",
    "2001:db8::1",
    "2002:a00:1::",
    "::10.0.0.1",
]
WRAPPED = [prefix + address for prefix in ("::ffff:", "64:ff9b::") for address in NOT_PUBLIC_V4]


def url(text, upgrade=False):
    return parse_url(text, upgrade=upgrade)


def test_public_addresses_pass():
    assert check_addresses("site.test", PUBLIC) is None


@pytest.mark.parametrize("address", [*NOT_PUBLIC_V4, *NOT_PUBLIC_V6, *WRAPPED])
def test_one_address_that_is_not_public_refuses_the_host(address):
    with pytest.raises(Failure, match=r"site\.test.*private"):
        check_addresses("site.test", [*PUBLIC, address])


def test_the_host_allows_only_the_networks_that_it_names():
    check_addresses("site.test", ["10.1.2.3", "::ffff:10.1.0.1", "::1"], ["10.1.0.0/16", "::1"])
    with pytest.raises(Failure):
        check_addresses("site.test", ["10.2.0.1"], ["10.1.0.0/16", "::1"])


@pytest.mark.parametrize("networks", [True, "10.0.0.0/8", ["intranet"]])
def test_a_mistaken_allowance_is_raised_at_once(networks):
    with pytest.raises((TypeError, ValueError)):
        Web(allow_private=networks)


@pytest.mark.parametrize(
    ("given", "fetched"),
    [
        (" HTTP://Site.Test.:80/a b?q=é#part ", "https://site.test/a%20b?q=%C3%A9"),
        ("https://bücher.test/", "https://xn--bcher-kva.test/"),
        ("http://site.test:8080/", "https://site.test:8080/"),
        ("http://site.test:443/", "https://site.test/"),
        ("http://localhost:3000/", "http://localhost:3000/"),
        ("http://127.0.0.1:3000/", "http://127.0.0.1:3000/"),
        ("http://[0:0::1]/", "http://[::1]/"),
    ],
)
def test_a_url_gets_one_spelling(given, fetched):
    assert str(url(given, upgrade=True)) == fetched


@pytest.mark.parametrize(
    "given",
    [
        *("", "site.test/a", "file:///a.txt", "ftp://site.test/", "https://", "https://a..test/", "https://[::1/"),
        *("https://name:word@site.test/", "https://good.test\\@site.test/", "https://good.test\\.site.test/"),
        *("https://site.test:99999/", "https://site.test:x/", "https://site%2etest/", "https://site.test/\na"),
        *("http://2130706433/", "http://0x7f.1/", "http://127.1/", "http://0177.0.0.1/", "http://[fe80::1%25lo]/"),
        "https://site.test/" + "a" * 2000,
    ],
    ids=lambda given: given[:40],
)
def test_odd_urls_are_refused(given):
    with pytest.raises(Failure):
        url(given)


@pytest.mark.parametrize(
    ("old", "new", "followed"),
    [
        ("https://site.test/a", "https://SITE.test:443/b", True),
        ("http://site.test/", "https://site.test/", True),
        ("https://site.test/", "http://site.test/", False),
        ("https://site.test/", "https://www.site.test/", False),
        ("https://site.test/", "https://site.test:8443/", False),
    ],
)
def test_which_redirects_stay_on_the_site(old, new, followed):
    assert is_same_site(url(old), url(new)) is followed
