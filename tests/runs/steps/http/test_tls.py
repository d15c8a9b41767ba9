"""HTTPS, against a loopback server with a certificate made here."""

import threading

import pytest

from designer.outside import guard
from designer.outside.http import _trusted_certificates
from tests.support.agents import agent
from tests.support.engine import run_agent
from tests.support.outside import http, receipts, save_credential
from tests.support.tls import server_context, write_certificate
from tests.support.web_server import WebServer

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def certificate(tmp_path):
    _trusted_certificates.cache_clear()
    yield write_certificate(tmp_path, "desk.test")
    _trusted_certificates.cache_clear()


@pytest.mark.parametrize(
    ("host", "trusted", "arrives"),
    [("desk.test", True, True), ("desk.test", False, False), ("other.test", True, False)],
)
def test_https_checks_the_name_and_not_the_address(user, certificate, monkeypatch, host, trusted, arrives):
    async def loopback(host, port):
        return ["127.0.0.1"]

    monkeypatch.setattr(guard, "resolve", loopback)
    monkeypatch.setenv(guard.VARIABLE, host)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with WebServer(lambda seen: {}) as server:
        server.socket = server_context(certificate).wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        save_credential(user, there := f"{host}:{server.server_port}", "s3cret-key")
        run = run_agent(user, agent(http(f"https://{there}", method="POST", credential="desk")))
        server.shutdown()
    assert [seen.headers["Authorization"] for seen in server.seen] == ["Bearer s3cret-key"] * arrives
    assert [each["status"] for each in receipts(run)] == ["sent" if arrives else "unsent"]
    assert arrives or "is not trusted" in run.error
