import re
import shutil
import threading

import pytest
from playwright.sync_api import expect

from designer.examples import examples
from tests.support.browser import assert_accessible, assert_fits
from tests.support.endpoint import running_endpoint
from tests.support.example_model import answer_as_a_competent_model, connection_to
from tests.support.server import wait_until
from tests.support.web_server import web_server

pytestmark = pytest.mark.browser

SAMPLES = examples()["urgent-tickets"].folder
MONDAY, TUESDAY = ["M-101", "M-103", "M-106", "M-109"], ["M-112", "M-115"]


@pytest.fixture
def model():
    with running_endpoint(answer_as_a_competent_model) as endpoint:
        yield endpoint


@pytest.fixture
def tickets():
    """It takes Monday's last ticket, but holds back the reply until `release` is set."""
    release = threading.Event()

    def reply(seen):
        if seen.json["reference"] == MONDAY[-1]:
            release.wait(120)
        return 201, {"ticket": seen.json["reference"]}

    with web_server(reply) as server:
        server.release = release
        yield server
        release.set()


@pytest.mark.timeout(300)
def test_dropped_files_reach_the_ticket_server_exactly_once_across_a_restart(
    model, tickets, serve, open_page, tmp_path
):
    (folder := tmp_path / "messages").mkdir()
    watching = {"BRANCHLINE_WATCH_ROOT": str(tmp_path), "BRANCHLINE_WATCH_QUIET_SECONDS": "1"}
    server = serve(connection_to(model) | watching | {"BRANCHLINE_PRIVATE_HOSTS": tickets.host})
    page = open_page(server)
    page.goto("/examples")
    page.locator("button[value=urgent-tickets]").click()
    page.wait_for_url(re.compile(r"/agents/[\w-]{36}"))
    agent = page.url.split("/")[4][:36]
    page.goto(f"/agents/{agent}/runs")
    page.get_by_role("link", name="Triggers").click()
    page.get_by_role("link", name="Watched folder").click()
    page.get_by_label("Folder", exact=True).fill("messages")
    page.get_by_label("Ticket server").fill(f"{tickets.url}/tickets")
    page.get_by_role("button", name="Watch the folder").click()
    expect(page.get_by_text("Runs as admin")).to_be_visible()
    assert_accessible(page)
    history = page.get_by_role("link", name="History").get_attribute("href")

    shutil.copy(SAMPLES / "monday.csv", folder)
    wait_until(lambda: len(tickets.seen) == len(MONDAY), 120)
    server.stop(kill=True)
    tickets.release.set()
    shutil.copy(SAMPLES / "tuesday.csv", folder)
    server.start()

    page.goto(history)
    monday, tuesday = (page.get_by_role("row").filter(has_text=name) for name in ("monday.csv", "tuesday.csv"))
    expect(tuesday.locator("[data-status]")).to_have_text("Completed")
    expect(monday.locator("[data-status]")).to_have_text("Completed with warnings")
    assert sorted(seen.json["reference"] for seen in tickets.seen) == MONDAY + TUESDAY
    runs = server.api("GET", f"/agents/{agent}/runs").json()
    assert len(runs) == 2 and "unknown whether" in " ".join(runs[1]["warnings"])
    page.set_viewport_size({"width": 320, "height": 700})
    assert_fits(page)
