"""The jobs in docs/jobs in which a person reviews rows, done as those pages say."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.deliveries import word_table
from tests.support.document_parts import needs_tesseract
from tests.test_jobs import download, expect_status, open_agent, run, server, use_sample  # noqa: F401

pytestmark = pytest.mark.browser


def retype(page, cell, text):
    cell.dblclick()
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")
    expect(page.get_by_role("gridcell", name=text, exact=True).and_(page.locator(".edited"))).to_be_visible()


@needs_tesseract
def test_only_invoices_that_do_not_add_up_are_reviewed_and_each_to_pay_gets_a_form(page):
    open_agent(page, "Invoice check and approval forms")
    use_sample(page, "invoices")
    use_sample(page, "form")
    run(page, "waiting")

    grid = page.locator("row-review")
    expect(grid.locator(".review-rows tbody tr")).to_contain_text(["Brightwell Cleaning", "Silverline Telecom"])
    expect(grid.locator("mark").first).to_contain_text("Total due")
    retype(page, grid.get_by_role("gridcell", name="1934.20", exact=True), "1394.20")
    page.keyboard.press("a")
    expect(grid.get_by_role("heading", name="silverline-telecom.eml")).to_be_visible()
    page.keyboard.press("r")
    assert_accessible(page)
    page.get_by_role("button", name="Finish review").click()
    expect_status(page, "completed")

    lines = word_table(download(page, "Download approval-BC-0388.docx").read_bytes())
    assert lines[-3:] == [["Supplies", "64.20"], ["The lines add up to", "1394.20"], ["Total to pay", "1394.20"]]
    expect(page.get_by_text("approval-ST-5512.docx")).to_have_count(0)


def test_themes_are_edited_and_then_every_answer_is_counted_under_them(page):
    open_agent(page, "Survey themes")
    use_sample(page, "survey")
    run(page, "waiting")

    grid = page.locator("row-review")
    retype(page, grid.get_by_role("gridcell", name="Tools", exact=True), "Equipment")
    grid.get_by_role("button", name="Reject row 6").click()
    grid.get_by_role("button", name="Add a row").click()
    grid.get_by_role("textbox", name="theme").fill("Facilities")
    grid.get_by_role("button", name="Approve 5 undecided").click()
    page.get_by_role("button", name="Finish review").click()
    expect_status(page, "completed")

    expect(page.get_by_role("figure", name="Answers by theme")).to_be_visible()
    counts = {row[0]: row[1] for row in word_table(download(page, "Download survey-themes.docx").read_bytes())[1:]}
    assert (counts["Equipment"], counts["Facilities"], counts["Other"]) == ("9", "2", "1")
    assert "Contentment" not in counts and sum(map(int, counts.values())) == 40
