"""Names resolve through a table, and the only sockets opened lead to the tests' own loopback servers."""

import asyncio
import gzip
import itertools
import time
from ipaddress import ip_address

import httpcore2
import pytest

from designer.outside import guard
from designer.outside.http import Call, CallFailed, fetch, guarded_client
from tests.support.web_server import web_server


@pytest.fixture(autouse=True)
def names(monkeypatch):
    table = {"one.test": ["127.0.0.1"], "two.test": ["127.0.0.1"], "127.0.0.1": ["127.0.0.1"]}
    connect = httpcore2.AnyIOBackend.connect_tcp

    async def resolve(host, port):
        if host not in table:
            raise OSError
        return table[host]

    async def loopback_only(self, host, *arguments):
        assert host == "127.0.0.1"
        return await connect(self, host, *arguments)

    monkeypatch.setattr(guard, "resolve", resolve)
    monkeypatch.setattr(httpcore2.AnyIOBackend, "connect_tcp", loopback_only)
    monkeypatch.setenv(guard.VARIABLE, "one.test")
    return table


def call(url, method="GET", headers=None, **options):
    async def main():
        async with guarded_client() as client:
            return await fetch(client, Call(method, url, headers or {}), **options)

    return asyncio.run(main())


def failure(*arguments, **options):
    with pytest.raises(CallFailed) as raised:
        call(*arguments, **options)
    return raised.value


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255 ::1 :: "  # noqa: SIM905
    "fe80::1 fc00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::1 2001::1".split(),
)
def test_what_is_not_public(address):
    assert not guard.is_public(ip_address(address))


def test_one_private_address_refuses_the_whole_name(names):
    names["public.test"] = ["93.184.216.34", "2606:2800:220:1::1"]
    names["mixed.test"] = ["93.184.216.34", "127.0.0.1"]
    assert asyncio.run(guard.allowed_addresses("public.test", 443)) == names["public.test"]
    with pytest.raises(guard.AddressRefused):
        asyncio.run(guard.allowed_addresses("mixed.test", 443))


@pytest.mark.parametrize("host", ["two.test", "127.0.0.1"])
def test_a_private_host_is_called_only_once_it_is_listed(host, monkeypatch):
    with web_server() as server:
        url = f"http://{host}:{server.server_port}/"
        monkeypatch.setenv(guard.VARIABLE, f"{host}:1")
        refused = failure(url)
        assert (refused.code, refused.left, server.seen) == ("refused", False, [])
        assert f"adding {host}:{server.server_port} to BRANCHLINE_PRIVATE_HOSTS" in str(refused)
        monkeypatch.setenv(guard.VARIABLE, f"other.test, {host.upper()}:{server.server_port}")
        assert call(url).status == 200


def test_a_redirect_is_guarded_and_leaves_the_headers_behind(monkeypatch):
    with web_server() as second:
        away = (302, b"", {"Location": f"http://two.test:{second.server_port}/"})
        with web_server(lambda seen: away if seen.path == "/b" else (302, b"", {"Location": "/b"})) as first:
            url = f"http://one.test:{first.server_port}/a"
            assert (failure(url).code, second.seen) == ("refused", [])
            monkeypatch.setenv(guard.VARIABLE, "one.test,two.test")
            assert call(url, headers={"X-Api-Key": "secret"}).status == 200
            assert first.seen[-1].headers["X-Api-Key"] == "secret"
            assert "X-Api-Key" not in second.seen[0].headers
            assert call(url, "POST").status == 302


def trickle():
    while True:
        yield b"x"
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("reply", "seconds", "code"),
    [
        (lambda seen: itertools.repeat(b"x" * 1000), 30, "too_big"),
        (lambda seen: (200, gzip.compress(b"0" * 10**6), {"Content-Encoding": "gzip"}), 30, "too_big"),
        (lambda seen: (200, b"", {"Content-Length": "99999999"}), 30, "too_big"),
        (lambda seen: trickle(), 1.5, "slow"),
        (lambda seen: None, 30, "dropped"),
        (lambda seen: (200, b"half", {"Content-Length": "8"}), 30, "dropped"),
        (lambda seen: (302, b"", {"Location": "/"}), 30, "redirects"),
        (lambda seen: (302, b"", {"Location": "ftp://one.test/"}), 30, "redirects"),
    ],
)
def test_a_bad_reply_fails_with_its_reason(reply, seconds, code, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_REPLY_BYTES", "100000")
    with web_server(reply) as server:
        failed = failure(f"http://one.test:{server.server_port}/", seconds=seconds)
    assert (failed.code, failed.left) == (code, True)


@pytest.mark.parametrize("url", ["one.test/a", "ftp://one.test/", "http://", "http://a:b@one.test/", "http://a:b"])
def test_what_is_no_web_address(url):
    assert failure(url).code == "address"


def test_an_unknown_name_is_known_not_to_have_been_sent():
    failed = failure("http://nowhere.test/", "POST")
    assert (failed.code, failed.left) == ("unreachable", False)


@pytest.mark.parametrize(("written", "seconds"), [("7", 7), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None)])
def test_retry_after(written, seconds):
    with web_server(lambda seen: (429, b"", {"Retry-After": written})) as server:
        assert call(f"http://one.test:{server.server_port}/").retry_after == seconds
