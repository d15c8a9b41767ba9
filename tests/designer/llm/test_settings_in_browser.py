import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits

pytestmark = pytest.mark.browser


def test_a_model_is_connected_tested_and_removed(page, simulator):
    page.goto("/settings")
    page.get_by_role("button", name="vLLM").click()
    page.get_by_label("Address").fill("not an address")
    page.get_by_label("API key").fill("sk-typed-in-the-browser")
    page.get_by_label("Model", exact=True).fill("my-model")
    page.get_by_role("button", name="Connect", exact=True).click()
    expect(page.get_by_text("must be a web address")).to_be_visible()
    expect(page.get_by_label("API key")).to_have_value("sk-typed-in-the-browser")
    assert_accessible(page)
    page.get_by_label("Address").fill(simulator().url)
    page.get_by_role("button", name="Connect", exact=True).click()

    page.get_by_role("button", name="Test my-model").click()
    expect(page.get_by_text("It works")).to_be_visible()
    assert "sk-typed-in-the-browser" not in page.content()
    assert_accessible(page)
    page.set_viewport_size({"width": 320, "height": 700})
    assert_fits(page)

    page.get_by_role("button", name="More for vllm").click()
    page.get_by_role("button", name="Remove connection").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove connection").click()
    expect(page.get_by_role("button", name="Test my-model")).to_have_count(0)
