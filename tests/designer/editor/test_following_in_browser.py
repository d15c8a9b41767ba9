"""On the canvas: what follows an edit, what is flagged, and what comes back after tabs were closed."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.columns import RISK, batch, keep, of_rows, routed, table
from tests.support.editor import Editor

pytestmark = pytest.mark.browser


@pytest.fixture
def opened(page, server):
    return lambda document: Editor(page).open(server.create_agent(document))


def test_a_renamed_column_is_followed_in_one_undo_step(opened, page):
    document = of_rows(batch(split_by="risk"), table(keep("risk")))
    editor = opened(document)
    editor.select("sort")
    name = editor.field("Name")
    name.fill("")
    editor.keys("Tab")
    name.fill("danger")
    editor.keys("Tab")
    expect(page.locator("#toasts")).to_contain_text("Changed it in “Sort” and “Pick” too.")
    steps = editor.steps()
    assert (steps["sort"]["split_by"], steps["pick"]["operations"][0]["column"]) == ("danger", "danger")
    editor.press("Undo")
    steps = editor.steps()
    assert (steps["sort"]["split_by"], steps["pick"]["operations"][0]["column"]) == ("risk", "risk")
    assert steps["sort"]["columns"][0].get("name") != "danger"


def test_a_reworded_choice_is_followed_and_a_removed_one_is_a_caution(opened, page):
    editor = opened(routed(RISK))
    editor.select("read")
    editor.field("Choices").fill("high risk\nlow risk")
    editor.press("Save")
    expect(page.locator("#save-state")).to_have_text("Saved as revision 2")
    assert editor.steps()["fork"]["paths"][0]["when"]["right"] == "high risk"
    expect(page.locator("#problems-button")).to_be_hidden()

    editor.field("Choices").fill("low risk")
    expect(editor.node("fork")).to_contain_text("1 caution")
    editor.press("1 caution")
    page.locator("#problems button").click()
    expect(editor.panel.locator(".is-caution")).to_contain_text("“high risk” is not a choice of “risk”")
    assert_accessible(page)


def test_a_filter_offers_the_choices_of_the_column_just_named(opened):
    editor = opened(of_rows(batch(), table(keep("", value=""))))
    editor.select("pick")
    editor.field("Column").fill("risk")
    editor.keys("Tab")
    expect(editor.panel.locator("#setting-operations-0-value-list option")).to_have_count(2)


def test_a_budget_may_be_typed_with_its_thousands(opened):
    editor = opened(routed(RISK))
    editor.press("Agent settings")
    editor.field("Most tokens a run").fill("100,000")
    assert editor.draft()["budget"] == {"max_tokens": 100_000}


@pytest.mark.parametrize(("second", "told"), [("fine", "All of them are back"), ("memo", "are in History")])
def test_the_edits_of_every_tab_that_was_closed_offline_come_back(server, page, second, told):
    agent_id = server.create_agent(routed(RISK))
    tabs = [Editor(page.context.new_page()).open(agent_id) for _ in range(2)]
    for tab, step, words in zip(tabs, ("memo", second), ("Tab one", "Tab two"), strict=True):
        tab.select(step)
        tab.drawn()
        tab.page.evaluate("() => { window.fetch = () => Promise.reject(new TypeError()); }")  # also while it closes
        tab.field("Prompt").fill(words)
        expect(tab.page.locator("#save-state")).to_have_text("Offline: kept in this browser")
    for tab in tabs:
        tab.page.close()
    editor = Editor(page).open(agent_id)
    expect(page.locator("#toasts")).to_contain_text(told)
    prompts = {step.get("prompt") for step in editor.draft()["steps"]}
    assert len(prompts & {"Tab one", "Tab two"}) == (2 if second == "fine" else 1)
    assert page.evaluate("Object.keys(localStorage).filter(key => key.startsWith('draft'))") == []
    page.goto(f"/agents/{agent_id}/history")
    for words in ("Tab one", "Tab two"):
        expect(page.get_by_role("navigation", name="Earlier drafts")).to_contain_text(words)
    assert_accessible(page)
