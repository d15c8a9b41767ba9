"""A part of a page whose request fails while the server is away is asked for again."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.agents import agent, question, writer

pytestmark = pytest.mark.browser

FAILURES = {"no reply": lambda route: route.abort(), "a proxy's reply": lambda route: route.fulfill(status=502)}


def fail_twice(page, address, failure="no reply"):
    """Gives the requests that it has made fail. The socket stays up, so no reconnection hides a missing retry."""
    failed = []

    def answer(route):
        if len(failed) == 2:
            return route.continue_()
        failed.append(route.request.url)
        return FAILURES[failure](route)

    page.route(re.compile(address), answer)
    return failed


@pytest.mark.parametrize("failure", FAILURES)
def test_a_question_and_a_traces_detail_arrive_after_an_outage(page, server, console_errors, failure):
    run = server.start_run(server.create_agent(agent(question(), writer())))
    server.wait_for_run(run)
    failed = [fail_twice(page, address, failure) for address in (r"/question$", r"/trace/detail\?")]
    page.goto(f"/runs/{run}?tab=canvas")

    expect(page.locator("#questions").get_by_role("textbox")).to_be_visible()
    expect(page.locator(".trace-detail-body")).to_have_attribute("aria-busy", "false")
    expect(page.locator(".trace-detail-body")).not_to_contain_text(re.compile("could not be loaded|Reconnecting"))
    expect(page.locator("#toasts")).to_be_empty()
    assert [len(each) for each in failed] == [2, 2]
    console_errors.clear()


def test_a_view_of_a_finished_run_arrives_after_an_outage(page, server, console_errors):
    run = server.start_run(server.create_agent(agent(writer())))
    server.wait_for_run(run)
    page.goto(f"/runs/{run}?tab=trace")
    failed = fail_twice(page, "/parts/inspector")
    page.locator("#view-canvas").click()

    expect(page.locator("#graph")).to_be_visible()
    assert len(failed) == 2
    console_errors.clear()


def test_the_canvas_needs_no_script_that_an_outage_could_keep_from_it(page, server):
    run = server.start_run(server.create_agent(agent(writer())))
    server.wait_for_run(run)
    page.goto(f"/runs/{run}?tab=trace")
    failed = fail_twice(page, r"/static/.*\.js")
    page.locator("#view-canvas").click()

    expect(page.locator("#graph").get_by_text("Write", exact=True).first).to_be_visible()
    assert failed == []


def test_a_steps_settings_arrive_after_an_outage(page, server, console_errors):
    page.goto(f"/agents/{server.create_agent(agent(writer()))}/edit")
    failed = fail_twice(page, r"/panel$")
    page.locator("#graph").get_by_text("Write", exact=True).first.click()

    expect(page.locator("#panel-settings")).to_be_visible()
    assert len(failed) == 2
    console_errors.clear()
