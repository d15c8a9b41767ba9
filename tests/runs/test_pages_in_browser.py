import re

import pytest
from playwright.sync_api import expect

from designer.wording import cost
from tests.support.browser import assert_accessible, assert_fits, csv_file
from tests.support.engine import example, tickets_csv

pytestmark = pytest.mark.browser
RUN_PAGE = re.compile(r"/runs/([0-9a-f-]{36})")


def started_run(page, server):
    page.wait_for_url(RUN_PAGE)
    return server.wait_for_run(RUN_PAGE.search(page.url)[1])


def test_the_link_opens_the_example_whose_sample_runs(serve, server, shared_simulator, open_page):
    new = serve(shared_simulator.env)
    page = open_page(new, sign_in=False)
    page.goto("/runs")
    expect(page.get_by_role("heading", name="Sign in with your link")).to_be_visible()

    page.goto(new.link)
    page.get_by_role("button", name="Use the sample").click()
    expect(page.locator(".file-card tbody tr")).to_have_count(5)
    expect(page.locator("#run-submit")).to_be_in_viewport()
    page.locator("#run-submit").click()
    assert started_run(page, new)["status"] == "completed"

    # The browser sends both servers the same cookies, and must stay signed in to each.
    page.goto(server.link)
    page.goto("/runs")
    expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()


def test_the_form_previews_keeps_what_was_given_and_starts_one_run(page, server):
    document = example("triage")
    document["inputs"].append({"name": "limit", "type": "number"})
    agent = server.create_agent(document)
    page.goto(f"/agents/{agent}/run")
    page.get_by_label("Limit").fill("ten")
    page.get_by_label("Tickets", exact=True).set_input_files(csv_file("bad.csv", 'id,message\n1,"open\n'))
    expect(page.locator(".file-card")).to_contain_text(re.compile("line 2", re.IGNORECASE))
    page.get_by_label("Tickets", exact=True).set_input_files(csv_file("march.csv", tickets_csv(40)))
    expect(page.locator(".file-card")).to_contain_text("40 rows")

    page.locator("#run-submit").click()
    expect(page.get_by_role("alert")).to_contain_text("“ten” is not a number")
    expect(page.get_by_label("Limit")).to_be_focused()
    expect(page.locator(".file-card")).to_contain_text("march.csv")
    assert_accessible(page)

    page.get_by_label("Limit").fill("10")
    page.locator("#run-submit").dblclick()
    assert started_run(page, server)["outputs"][0]["data"]["rows"] == 40
    page.goto(f"/agents/{agent}/runs")
    expect(page.locator("tbody tr")).to_have_count(1)


def test_a_kept_document_can_be_chosen_and_rehearsed_on_a_narrow_screen(open_page, server):
    assert server.api("POST", "/documents", files={"file": ("kept-tickets.csv", tickets_csv(150))}).ok
    page = open_page(server, viewport={"width": 320, "height": 700}, color_scheme="dark")
    agent = server.create_agent("triage")
    page.goto(f"/agents/{agent}/run")
    page.get_by_role("button", name="Choose from Documents").click()
    page.get_by_label("kept-tickets.csv").check()
    page.get_by_role("button", name="Use this file").click()
    expect(page.locator(".file-card")).to_contain_text("150 rows")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert_fits(page)
    assert_accessible(page)
    page.get_by_label("Other ways to try it").click()
    page.get_by_role("button", name="Rehearse and compare").click()
    assert started_run(page, server)["status"] == "completed"
    page.goto(f"/agents/{agent}/runs")
    expect(page.locator("tbody tr")).to_contain_text("Rehearsal")
    assert_fits(page)


def test_runs_are_filtered_run_again_and_deleted(page, server):
    agent = server.create_agent(example("triage") | {"name": "Listed in the browser"})
    server.wait_for_run(server.start_run(agent, tickets=("april.csv", tickets_csv(3).encode())))
    page.goto("/runs")
    page.get_by_role("combobox", name="Agent").select_option(agent)
    expect(page).to_have_url(f"/runs?agent={agent}")
    page.locator("#chip-completed").click()
    expect(page).to_have_url(f"/runs?agent={agent}&status=completed")
    assert_accessible(page)
    page.get_by_label("Started from").select_option("web")
    expect(page.get_by_text("No run matches")).to_be_visible()
    page.go_back()
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.get_by_label("Started from")).to_have_value("")

    page.get_by_label("More for april.csv").click()
    page.get_by_role("button", name="Run again").click()
    again = started_run(page, server)
    page.goto(f"/agents/{agent}/runs")
    page.get_by_label("More for april.csv").first.click()
    page.get_by_role("button", name="Delete…").click()
    page.get_by_role("button", name="Delete the run").click()
    expect(page.get_by_text("The run and its data were deleted.")).to_be_visible()
    expect(page.locator("tbody tr")).to_have_count(1)
    assert server.api("GET", f"/runs/{again['run']}").status_code == 404


def test_agents_are_searched_and_archived(page, server):
    server.create_agent(example("triage") | {"name": "Zebra <i>census</i>"})
    page.goto("/")
    page.get_by_label("Search agents").fill("zebra")
    expect(page).to_have_url("/agents?q=zebra")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert_accessible(page)
    page.get_by_label("More for Zebra").click()
    page.get_by_role("button", name="Archive").click()
    page.get_by_role("link", name="Archived").click()
    expect(page.get_by_role("link", name="Zebra <i>census</i>", exact=True)).to_be_visible()


def test_the_theme_is_remembered_and_a_lost_connection_is_said(page, console_errors):
    page.goto("/agents")
    page.get_by_label("Main menu").click()
    page.get_by_label("Dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 26)")

    page.context.set_offline(True)
    page.get_by_label("Search agents").fill("anything")
    expect(page.get_by_text("Branchline can't be reached")).to_be_visible()
    console_errors.clear()


def test_the_browser_writes_a_cost_as_the_server_does(page):
    amounts = [None, 0, 0.00001, 0.0042, 1.5, 1234.5]
    page.goto("/agents")
    written = page.evaluate("async (all) => all.map((await import('/static/js/formats.js')).cost)", amounts)
    assert written == list(map(cost, amounts))
