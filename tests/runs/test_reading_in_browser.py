import pytest
from playwright.sync_api import expect

from tests.runs.test_reading_settings import table_agent, workbook
from tests.support.browser import assert_accessible, assert_fits

pytestmark = pytest.mark.browser

BOOK = workbook(
    Summary=[["region", "sales"], ["North", 600], ["South", 100]],
    Orders=[["Kunde", "due", "sales"], ["Hill", "02/01/2024", 2], ["Quay", "01/02/2024", 5]],
)


def test_a_files_doubts_are_settled_beside_its_preview(server, page):
    document = table_agent({"op": "sort", "by": ["due"]}, {"op": "select", "columns": ["customer", "due"]})
    saved = server.create_agent(document)
    page.goto(f"/agents/{saved}/run")
    page.set_input_files("#run-input-f", {"name": "orders.xlsx", "mimeType": "application/zip", "buffer": BOOK})
    page.get_by_label("Sheet").select_option("Orders")
    expect(page.get_by_text("could have the day or the month first")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Date order").select_option("mdy")
    expect(page.get_by_text("could have the day or the month first")).to_be_hidden()
    page.get_by_label("Use as “customer”").select_option(label="Kunde")
    expect(page.get_by_role("columnheader", name="customer")).to_be_visible()
    expect(page.locator(".file-card .tone-waiting")).to_have_count(0)
    page.get_by_role("button", name="Preview orders.xlsx").click()
    expect(page.locator("#drawer").get_by_role("columnheader", name="customer")).to_be_visible()
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 320, "height": 800})
    assert_fits(page)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_text("Completed", exact=True).first).to_be_visible()
