import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits, csv_file
from tests.support.engine import example, tickets_csv
from tests.support.evaluations import CATEGORIES, expected_csv

pytestmark = pytest.mark.browser


def press(page, name):
    """A button that htmx drives does nothing until the page's scripts have run."""
    button = page.get_by_role("button", name=name, exact=True)
    button.wait_for()
    page.wait_for_load_state()
    button.click()


def test_a_run_becomes_a_case(server, page):
    page.goto(f"/runs/{server.start_run(server.create_agent('triage'), tickets=('in.csv', tickets_csv(3)))}")
    press(page, "Make a case")
    page.get_by_role("button", name="Make the case").click()
    expect(page.locator("#cases")).to_contain_text("Expected: in-triage.csv")


def test_from_a_new_set_to_a_failing_row_and_a_comparison(server, page):
    agent = example("triage")
    agent_id = server.create_agent(agent)
    page.goto(f"/agents/{agent_id}/evaluations")
    page.get_by_role("button", name="New set").click()
    page.get_by_label("Name").fill("March tickets")
    expect(page.get_by_label("Line-by-line evaluation")).to_be_checked()
    page.get_by_label("File type").select_option("CSV")
    page.get_by_role("button", name="Create the set").click()

    page.get_by_role("link", name="Add a case").click()
    page.wait_for_url("**/cases/new")
    page.get_by_label("Tickets", exact=True).set_input_files(csv_file("march.csv", tickets_csv(199)))
    expect(page.get_by_text("My order K100000")).to_be_visible()
    wanted = csv_file("march-expected.csv", expected_csv(199, wrong=range(58)))
    page.locator("#expected input[type=file]").first.set_input_files(wanted)
    expect(page.locator("#expected")).to_contain_text("199 rows")
    assert_accessible(page)
    page.get_by_role("button", name="Save the case").click()
    press(page, "Edit Exact match: category")
    page.get_by_label("Key column").select_option("id")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#evaluators")).to_contain_text("rows pair by id")

    press(page, "Run now")
    expect(page.get_by_role("heading", level=1)).to_contain_text("141 of 199 rows passed")
    expect(page.locator("#chip-failing")).to_contain_text("58")
    expect(page.locator("#matrix")).to_contain_text("delivery was answered as billing in 12 rows")
    assert_accessible(page)
    page.get_by_role("button", name="Open march.csv, row 1 (key T-0)").click()
    expect(page.locator("#drawer")).to_contain_text("Expected “delivery”, got “billing”.")
    page.locator("#drawer").get_by_role("button", name="Next").click()
    expect(page.locator("#drawer")).to_contain_text("My order K100001 has not arrived.")
    results = page.url
    page.get_by_role("link", name="Open trace").click()
    expect(page.locator("#drawer")).to_contain_text("K100001")

    # The simulator picks a choice by its place, so this order fixes the 58 rows and breaks the rest.
    agent["steps"][0]["columns"][0]["choices"] = CATEGORIES[1:] + CATEGORIES[:1]
    assert server.api("PUT", f"/agents/{agent_id}", json=agent, headers={"If-Match": "1"}).ok
    page.goto(results)
    page.get_by_role("button", name="Run again").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("58 of 199 rows passed (29.1%), 83 fewer")
    page.get_by_role("button", name="Compare with").click()
    page.locator("#compare-menu a").click()
    expect(page.locator("#verdict")).to_contain_text("58 rows fixed, 141 broken")
    expect(page.locator("#verdict")).to_contain_text("The loss is more than noise")
    assert_accessible(page)

    page.get_by_role("link", name="March tickets").click()
    expect(page.locator(".chart.main")).to_contain_text("Revision 2")
    press(page, "Add a schedule")
    expect(page.get_by_label("Cron")).to_be_hidden()
    page.get_by_role("button", name="Schedule", exact=True).click()
    expect(page.locator("#schedules")).to_contain_text("Every Monday at 06:00")
    assert_accessible(page)
    page.set_viewport_size({"width": 320, "height": 700})
    assert_fits(page)
    page.goto(results)
    assert_fits(page)
