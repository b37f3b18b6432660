"""Lists of hosts and the proxy's reading of requests, as pure functions."""

import socket

import pytest

from toolkind import CommandOptions
from toolkind.web.forwarding import listening_in
from toolkind.web.hosts import Endpoint, HostList
from toolkind.web.proxy import parse_request

LISTED = HostList(["Files.Example.org.", "*.example.net", "db.example:5432", "bücher.example", "[::1]:81"])


@pytest.mark.parametrize(
    ("endpoint", "is_covered", "is_exact"),
    [
        ("FILES.example.org.:443", True, True),
        ("a.files.example.org:443", False, False),
        ("a.b.example.net:80", True, False),
        ("example.net:80", False, False),
        ("notexample.net:80", False, False),
        ("db.example:5432", True, True),
        ("db.example:22", False, False),
        ("xn--bcher-kva.example:443", True, True),
        ("[0::1]:81", True, True),
    ],
)
def test_what_a_list_covers(endpoint, is_covered, is_exact):
    wanted = Endpoint.parse(endpoint)
    assert (LISTED.covers(wanted), LISTED.names_exactly(wanted)) == (is_covered, is_exact)


@pytest.mark.parametrize("entry", ["https://a.example", "a.example/x", "a*.example", "a.example:0", "a b", "", 80])
def test_a_bad_entry_is_refused(entry):
    with pytest.raises(ValueError, match="is not a host"):
        CommandOptions(network=[entry])


def test_one_string_is_not_a_list():
    with pytest.raises(TypeError, match="list"):
        CommandOptions(network="a.example")


@pytest.mark.parametrize(
    "line",
    [
        "GET / HTTP/1.1",
        "GET http://a.example@b.example/ HTTP/1.1",
        "CONNECT 0x7f.1:80 HTTP/1.1",
        "CONNECT a:1:2 HTTP/1.1",
    ],
)
def test_a_request_with_no_plain_host_is_refused(line):
    with pytest.raises(ValueError):
        parse_request(line.encode())


def test_a_request_is_passed_on_for_the_host_that_was_checked():
    request = parse_request(b"GET http://a.example?q HTTP/1.1\r\nHost: b.example\r\nProxy-Connection: x\r\nAccept: */*")
    head = b"GET /?q HTTP/1.1\r\nHost: a.example\r\nAccept: */*\r\nConnection: close\r\n\r\n"
    assert request == (Endpoint("a.example", 80), head)


def test_only_listening_sockets_are_read_from_the_kernel_table():
    rows = [f"0: {'0' * 32}:1F90 {'0' * 32}:0000 0A 0", "1: 00000000:0050 00000000:0000 0A 0", "2: 0:0051 0:0 01 0"]
    assert listening_in("\n".join(rows), [80]) == {8080: (socket.AF_INET6, "::1")}
