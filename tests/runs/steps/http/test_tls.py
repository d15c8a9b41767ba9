"""HTTPS and encrypted mail, against loopback servers with a certificate made here."""

import socketserver
import ssl
import threading
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from designer.outside import guard
from designer.outside.http import _trusted_certificates
from tests.runs.steps.test_send_email import Smtp, mail
from tests.support.agents import agent
from tests.support.engine import run_agent
from tests.support.outside import http, receipts, save_credential
from tests.support.web_server import WebServer

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "desk.test")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    names = x509.SubjectAlternativeName([x509.DNSName("desk.test"), x509.IPAddress(ip_address("127.0.0.1"))])
    signed, pem = builder.add_extension(names, False).sign(key, hashes.SHA256()), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := tmp_path / "certificate.pem").write_bytes(signed.public_bytes(pem) + private)
    _trusted_certificates.cache_clear()
    yield path
    _trusted_certificates.cache_clear()


@pytest.fixture
def tls(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    return context


@pytest.mark.parametrize(
    ("host", "trusted", "arrives"),
    [("desk.test", True, True), ("desk.test", False, False), ("other.test", True, False)],
)
def test_https_checks_the_name_and_not_the_address(user, certificate, tls, monkeypatch, host, trusted, arrives):
    async def loopback(host, port):
        return ["127.0.0.1"]

    monkeypatch.setattr(guard, "resolve", loopback)
    monkeypatch.setenv(guard.VARIABLE, host)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with WebServer(lambda seen: {}) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        save_credential(user, there := f"{host}:{server.server_port}", "s3cret-key")
        run = run_agent(user, agent(http(f"https://{there}", method="POST", credential="desk")))
        server.shutdown()
    assert [seen.headers["Authorization"] for seen in server.seen] == ["Bearer s3cret-key"] * arrives
    assert [each["status"] for each in receipts(run)] == ["sent" if arrives else "unsent"]
    assert arrives or "is not trusted" in run.error


class EncryptedSmtp(Smtp):
    def setup(self):
        if self.server.starttls:
            for reply in (b"220 here", b"250-here\r\n250 STARTTLS"):
                self.request.sendall(reply + b"\r\n")
                self.request.recv(1000)
            self.request.sendall(b"220 go on\r\n")
            self.greeting = b""
        self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def finish(self):
        super().finish()
        self.request.close()


@pytest.mark.parametrize("trusted", [True, False])
@pytest.mark.parametrize("starttls", [True, False])
def test_mail_is_encrypted_for_a_trusted_server(user, certificate, tls, settings, monkeypatch, starttls, trusted):
    monkeypatch.setenv("BRANCHLINE_EMAIL_DOMAINS", "ours.test")
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with socketserver.TCPServer(("127.0.0.1", 0), EncryptedSmtp) as server:
        server.taken, server.unknown, server.drops, server.tls, server.starttls = [], (), (), tls, starttls
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.server_address
        settings.EMAIL_USE_TLS, settings.EMAIL_USE_SSL = starttls, not starttls
        run = run_agent(user, agent(mail()))
        server.shutdown()
    assert (run.status, len(server.taken)) == (("completed", 1) if trusted else ("failed", 0))
    assert trusted or "is not trusted" in run.error
