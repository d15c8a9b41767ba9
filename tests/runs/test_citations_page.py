import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.documents import fact, pdf_bytes

pytestmark = pytest.mark.browser


def test_a_citation_opens_its_own_quote_and_leads_to_it_in_the_file(server, page):
    documents = [("north.pdf", pdf_bytes(fact(1), "Nothing here.", fact(2))), ("broken.pdf", b"%PDF-1.4")]
    run = server.start_run(server.create_agent("analysis"), documents=documents, goal="List the sites.")
    server.wait_for_run(run)
    page.goto(f"/runs/{run}")
    output = page.locator(".run-output")
    expect(output.get_by_role("region", name="Sources")).to_contain_text("All 3 pages read")
    expect(output.get_by_role("region", name="Sources")).to_contain_text("broken.pdf is damaged")

    output.locator("a.citation").nth(1).click()
    card = page.get_by_role("dialog", name="Quotes from north.pdf")
    expect(card.locator("blockquote")).to_have_text([fact(2)])
    assert_accessible(page)
    with page.expect_popup() as opened:
        card.get_by_role("link", name="Page 3").click()
    expect(opened.value.locator("mark")).to_have_text(fact(2))
    expect(opened.value.get_by_text("Page 3 of 3")).to_be_visible()

    page.keyboard.press("Escape")
    expect(card).to_be_hidden()
    page.set_viewport_size({"width": 320, "height": 640})
    assert_fits(page)
