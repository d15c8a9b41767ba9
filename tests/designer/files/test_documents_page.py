import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.documents import pdf_bytes

pytestmark = pytest.mark.browser


def test_upload_search_preview_and_delete(page):
    page.goto("/documents")
    contents = {
        "walnut report.pdf": pdf_bytes("First page", "Second page"),
        "walnut prices.csv": b"id,price\n007,3.10\n",
    }
    files = [{"name": name, "mimeType": "text/plain", "buffer": content} for name, content in contents.items()]
    page.get_by_label("Upload files").set_input_files(files)
    expect(page.get_by_text("Uploaded 2 files.")).to_be_visible()
    expect(page.locator("#files")).to_contain_text("1 row, 2 columns")
    assert_accessible(page)

    page.get_by_label("Search by name").fill("walnut rep")
    expect(page.locator("#files tbody tr")).to_have_count(1)
    page.get_by_role("link", name="walnut report.pdf", exact=True).click()
    page.locator("#drawer").get_by_role("link", name="Next").click()
    expect(page.locator("#drawer")).to_contain_text("Second page")
    assert_accessible(page)
    page.keyboard.press("Escape")

    page.set_viewport_size({"width": 320, "height": 640})
    assert_fits(page)
    page.get_by_role("button", name="Delete walnut report.pdf").click()
    page.locator("#dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No files match")).to_be_visible()
