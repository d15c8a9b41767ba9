"""Learning in Chromium, from the panel to asking the model after all."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, assert_fits
from tests.support.editor import Editor
from tests.support.learning import as_csv, learner, messages

pytestmark = pytest.mark.browser


def test_turning_it_on_reading_the_account_and_asking_after_all(server, page):
    editor, agent = Editor(page), server.create_agent(learner(learn=None))
    editor.open(agent)
    editor.select("triage")
    editor.choose("Learn from the model", "On: at least 90% agree")
    draft = editor.draft()
    assert draft["steps"][0]["learn"] == {"agreement": 0.9}

    run = server.start_run(server.create_agent(draft), tickets=("tickets.csv", as_csv(messages(500)).encode()))
    learned = server.wait_for_run(run, 250)["learning"][0]["rows"]
    page.goto(f"{server.url}/runs/{run}?tab=rows&column=answered_by&value=learned")
    account = page.locator(".learning")
    expect(account).to_contain_text(f"{learned} of 500 rows were learned")
    expect(account).to_contain_text("You asked for 90%")
    expect(page.get_by_role("cell", name="Learned", exact=True).first).to_be_visible()
    account.get_by_text("How each label fared").click()
    expect(account.get_by_role("cell", name="delivery")).to_be_visible()
    assert_accessible(page)
    assert_fits(page)

    account.get_by_role("button", name="Ask the model about the learned rows").click()
    expect(account).to_contain_text("had the model answer the learned rows after all", timeout=60_000)
    assert server.wait_for_run(run)["outputs"][0]["data"]["learned"]["asked"] == 500
