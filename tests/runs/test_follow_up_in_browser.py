import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.documents import fact, pdf_bytes

pytestmark = pytest.mark.browser


def test_a_follow_up_is_asked_and_its_source_searched_from_the_keyboard(server, page):
    documents = [("north.pdf", pdf_bytes(fact(1), fact(2))), ("south.txt", fact(3))]
    run = server.start_run(server.create_agent("analysis"), documents=documents, goal="List the sites.")
    server.wait_for_run(run)
    page.goto(f"/runs/{run}")
    page.get_by_role("textbox", name="Your question").fill("Which site shipped first?")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Asked about")).to_be_visible()
    expect(page.get_by_text("Ask about this run")).to_be_visible()
    expect(page.locator("#heading .status")).to_have_text("Completed")
    assert_accessible(page)

    page.goto(page.locator("a.citation").first.get_attribute("href"))
    page.get_by_label("Find exact words").fill("first order")
    for number in (1, 2, 1):
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.get_by_text(f"Match {number} of 2")).to_be_visible()
        expect(page.get_by_text(f"Page {number} of 2")).to_be_visible()
