import signal
import socket
import subprocess
import sys

import psutil
import pytest
import requests
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from designer.errors import UserError
from runs.serving import web
from tests.support.server import BRANCHLINE, wait_until


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals.")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_process_is_left_behind(serve, name):
    server = serve()
    children = server.children()
    assert children
    server.process.send_signal(getattr(signal, name))
    assert server.process.wait(20) == (-9 if name == "SIGKILL" else 0)
    wait_until(lambda: all(map(is_gone, children)), 10, "The worker outlived the server.")
    assert "Traceback" not in server.log


def test_a_worker_that_dies_is_missed_and_replaced(server):
    (worker,) = server.children()
    worker.kill()
    wait_until(lambda: server.http.get(f"{server.url}/healthz").status_code == 503)
    wait_until(lambda: server.http.get(f"{server.url}/healthz").ok)
    assert [child.pid for child in server.children()] != [worker.pid]


def test_a_named_port_that_is_busy_is_explained(server):
    command = [*BRANCHLINE, "serve", "--no-browser", "--port", str(server.port)]
    refused = subprocess.run(command, env=server.env, capture_output=True, text=True, timeout=60)
    assert refused.returncode == 2
    assert f"Port {server.port} is in use" in refused.stderr
    assert "Traceback" not in refused.stderr


def test_a_busy_default_port_gives_way_to_the_next(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        taken = busy.getsockname()[1]
        monkeypatch.setattr(web, "DEFAULT_PORTS", [taken, 0])
        with web.listen("127.0.0.1", None) as listener:
            assert listener.getsockname()[1] != taken


def test_an_impossible_port_is_explained():
    with pytest.raises(UserError, match="no port 70000"):
        web.listen("127.0.0.1", 70_000)


def test_accepted_connections_send_small_pieces_at_once():
    with web.listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_it_listens_on_loopback_and_serves_its_static_files(server):
    listening = [each for each in psutil.Process(server.process.pid).net_connections() if each.status == "LISTEN"]
    assert [each.laddr.ip for each in listening] == ["127.0.0.1"]
    assert "--accent" in server.http.get(f"{server.url}/static/css/tokens.css").text


def test_an_oversized_upload_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as client:
        client.sendall(b"POST /documents HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000000000\r\n\r\n")
        assert client.recv(4096).startswith(b"HTTP/1.1 413")


def handshake_status(server, headers):
    """The path has no consumer, so 404 means that the caller was let in."""
    with pytest.raises(InvalidStatus) as refusal:
        connect(f"ws://127.0.0.1:{server.port}/ws/nothing", additional_headers=headers, proxy=None)
    return refusal.value.response.status_code


def test_the_socket_takes_a_token_or_a_session_from_our_own_pages(server):
    with requests.Session() as visitor:
        visitor.trust_env = False
        visitor.get(server.link, allow_redirects=False)
        cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in visitor.cookies.items())}
    assert handshake_status(server, {"Authorization": f"Bearer {server.token}"}) == 404
    assert handshake_status(server, cookie | {"Origin": server.url}) == 404
    assert handshake_status(server, cookie | {"Origin": "http://127.0.0.1:1"}) == 403
    assert handshake_status(server, {"Authorization": "Bearer wrong"}) == 401
    assert handshake_status(server, {}) == 401
