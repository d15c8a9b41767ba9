"""A company's installation: nginx with the manual's own configuration, and single sign-on with passwords off."""

import json
import random
import re
import socket
import ssl
import subprocess

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.agents import agent, question
from tests.support.browser import assert_accessible, assert_fits
from tests.support.oidc import claims_of, running_provider
from tests.support.server import BRANCHLINE, ROOT, Server, prepare_home, wait_until
from tests.support.services import Service, program, unused_ports
from tests.support.tls import write_certificate

pytestmark = pytest.mark.services

MEGABYTE = 2**20
LIMIT = 24 * MEGABYTE


def nginx(folder, certificate, http_port, https_port, app_port):
    """Only the ports, the host's name and the certificate's place differ from the manual."""
    [site] = re.findall(r"(?s)```nginx\n(.*?)```", (ROOT / "docs" / "operations.md").read_text(encoding="utf-8"))
    for written, here in {
        r"/etc/ssl/[\w.]+": certificate,
        r"listen 80\b": f"listen 127.0.0.1:{http_port}",
        r"listen 443\b": f"listen 127.0.0.1:{https_port}",
        r"(?<=https://)agents\.example\.com": f"localhost:{https_port}",
        r"agents\.example\.com": "localhost",
        r":8000\b": f":{app_port}",
    }.items():
        site, found = re.subn(written, str(here), site)
        assert found, written
    spools = "".join(
        f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    around = f"daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}"
    (folder / "nginx.conf").write_text(f"{around} http {{ access_log off; {spools} {site} }}")

    def probe():
        socket.create_connection(("127.0.0.1", https_port)).close()

    return Service("", [program("nginx"), "-c", folder / "nginx.conf"], probe, folder)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A `Server` whose every request goes through the proxy."""
    folder, home = tmp_path_factory.mktemp("nginx"), tmp_path_factory.mktemp("home")
    certificate = write_certificate(folder, "localhost")
    http_port, https_port, app_port = ports = unused_ports(3)
    url = f"https://localhost:{https_port}"
    with nginx(folder, certificate, *ports).running(), running_provider(url) as env:
        env |= {"BRANCHLINE_PUBLIC_URL": url, "BRANCHLINE_OIDC_ONLY": "1", "BRANCHLINE_LOG_FORMAT": "json"}
        env |= {"BRANCHLINE_MAX_FILE_BYTES": str(LIMIT)}
        server = Server(home, prepare_home(home), env)
        server.url, server.plain_url, server.http.verify = url, f"http://localhost:{http_port}", str(certificate)
        with (home / "serve.log").open("w") as log:
            command = [*BRANCHLINE, "serve", "--no-browser", "--port", str(app_port)]
            server.process = subprocess.Popen(command, env=server.env, stdout=log, stderr=log)
        try:
            wait_until(lambda: server.http.get(f"{url}/healthz").ok, 120, "Nothing answered behind the proxy.")
            yield server
        finally:
            server.stop()


def test_serve_prints_the_redirect_address_and_no_sign_in_link(site):
    assert f"{site.url}/sso/callback\n" in site.log and "branchline admin ADDRESS" in site.log
    assert "/sign-in/" not in site.log


def test_plain_http_is_redirected_and_a_callers_own_forwarding_headers_count_for_nothing(site):
    moved = site.http.get(f"{site.plain_url}/runs?q=a", allow_redirects=False)
    assert (moved.status_code, moved.headers["Location"]) == (301, f"{site.url}/runs?q=a")
    claimed = {"X-Forwarded-For": "192.0.2.1", "X-Forwarded-Proto": "http"}
    page = site.http.get(f"{site.url}/sign-in", headers=claimed, allow_redirects=False)
    assert page.status_code == 200 and "max-age" in page.headers["Strict-Transport-Security"]
    assert "Secure" in page.headers["Set-Cookie"]
    line = json.loads(wait_until(lambda: re.search(r'.*"path": "/sign-in".*', site.log))[0])
    assert line["address"] == "127.0.0.1"


def test_a_socket_is_live_and_refuses_another_origin(site):
    run = site.start_run(site.create_agent(agent(question())))
    site.wait_for_run(run)
    url = f"wss{site.url.removeprefix('https')}/ws/runs/{run}"
    trusting = ssl.create_default_context(cafile=site.http.verify)
    options = {"ssl": trusting, "additional_headers": {"Authorization": f"Bearer {site.token}"}, "proxy": None}
    with connect(url, origin=site.url, **options) as events:
        assert json.loads(events.recv(30))["seq"] == 1
        assert site.api("POST", f"/runs/{run}/stop").ok
        wait_until(lambda: "stopped" in events.recv(30))
    with pytest.raises(InvalidStatus, match="403"):
        connect(url, origin="https://localhost", **options)


def test_a_large_file_goes_up_and_comes_down_whole(site):
    content = random.Random(1).randbytes(LIMIT)
    kept = site.api("POST", "/documents", files={"file": ("large.bin", content)})
    assert kept.status_code == 201, kept.text
    assert site.api("GET", f"/files/{kept.json()['id']}").content == content


@pytest.mark.parametrize("length_is_known", [True, False])
def test_too_large_a_file_is_refused_in_branchlines_words(site, length_is_known):
    body = bytes(64 * MEGABYTE) if length_is_known else (bytes(MEGABYTE) for _ in range(64))
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Connection": "close"}  # as urllib sends
    refused = site.api("POST", "/documents", data=body, headers=headers)
    assert refused.status_code == 413 and "BRANCHLINE_MAX_FILE_BYTES" in refused.json()["detail"]


def test_the_mcp_server_and_the_apis_links_use_the_public_address(site):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    for _ in range(2):
        site.create_agent(agent(question()))
    listed = site.http.post(f"{site.url}/mcp", json=call, headers={"Accept": "application/json, text/event-stream"})
    assert listed.ok and '"tools"' in listed.text
    assert site.api("GET", "/agents?limit=1").links["next"]["url"].startswith(f"{site.url}/api/v1/agents?")


@pytest.mark.browser
def test_an_admin_signs_in_follows_a_run_and_uploads(site, open_page, console_errors, tmp_path):
    def sign_in(button, claims):
        page.get_by_role("link", name=button).click()
        page.get_by_label("Claims").fill(json.dumps(claims))
        page.get_by_role("button", name="Continue").click()

    assert site.command("admin", "ana@example.com").returncode == 0
    run = site.start_run(site.create_agent(agent(question(prompt="Pay it?"))))
    page = open_page(site, sign_in=False, ignore_https_errors=True, viewport={"width": 360, "height": 700})
    page.goto(f"/runs/{run}")
    assert_accessible(page)
    sign_in("Continue with single sign-on", claims_of("ana", sub="private", email="ana@elsewhere.test"))
    expect(page.get_by_role("alert")).to_contain_text("not in a domain")
    assert_fits(page)
    assert ["403" in each for each in console_errors] == [True]
    console_errors.clear()

    with page.expect_websocket() as opened:
        sign_in("Use another account", claims_of("ana"))
    expect(page.get_by_text("Pay it?").first).to_be_visible()
    assert (page.url.partition("?")[0], opened.value.url[:4]) == (f"{site.url}/runs/{run}", "wss:")
    with opened.value.expect_event("framereceived", lambda frame: "stopped" in frame):
        site.api("POST", f"/runs/{run}/stop")

    page.goto("/documents")
    for megabytes, words in [(64, "BRANCHLINE_MAX_FILE_BYTES"), (3, "Uploaded")]:
        (file := tmp_path / f"{megabytes}.txt").write_bytes(b"A line of text.\n" * (megabytes * MEGABYTE // 16))
        page.get_by_label("Upload files").set_input_files(file)
        expect(page.locator("#toasts")).to_contain_text(words)
