"""Laying out a call on the canvas, and following it through a server that is killed halfway."""

import pytest
from playwright.sync_api import expect

from tests.support.agents import agent
from tests.support.browser import assert_accessible
from tests.support.calling import call, for_each, labeller
from tests.support.editor import Editor
from tests.support.engine import csv_rows, tickets_csv
from tests.support.server import wait_until


@pytest.mark.browser
def test_a_call_is_set_up_in_the_panel_and_followed_in_the_trace(server, page):
    child = server.create_agent(labeller() | {"name": "Order finder"})
    step = call("", for_each="{{rows}}")
    parent = server.create_agent(agent(step, inputs={"rows": "file"}, outputs=[("call", "table")]))
    editor = Editor(page)
    editor.open(parent)
    editor.select("call")
    editor.choose("Agent", "Order finder")
    expect(page.get_by_role("tabpanel").get_by_text("needs its input “note”")).to_be_visible()
    expect(page.locator(".node-summary", has_text="Runs “Order finder”")).to_be_visible()
    editor.field("note").fill("{{row.message}}")
    expect(page.get_by_role("tabpanel").get_by_text("needs its input “note”")).to_be_hidden()
    draft = editor.draft()
    assert (draft["steps"][0]["agent"], draft["steps"][0]["inputs"]) == (child, {"note": "{{row.message}}"})

    run = server.start_run(server.create_agent(draft), rows=("tickets.csv", tickets_csv(5).encode()))
    page.goto(f"{server.url}/runs/{run}")
    expect(page.locator("#figures")).to_contain_text("5 completed", timeout=60_000)
    expect(page.locator("#heading")).to_contain_text("Completed")
    page.get_by_role("treeitem").filter(has_text="Row 2").click()
    assert_accessible(page)
    page.get_by_role("link", name="Open this run").click()
    expect(page.locator("#byline")).to_contain_text("Called by a run of Test (Row 2)")


def test_a_family_goes_on_after_its_server_is_killed(serve, simulator):
    model = simulator(latency=0.2)
    server = serve(model.env)
    parent = server.create_agent(for_each(server.create_agent(labeller())))
    run = server.start_run(parent, rows=("tickets.csv", tickets_csv(16).encode()))
    wait_until(lambda: len(model.requests()) >= 6)
    server.restart(kill=True)
    report = server.wait_for_run(run, timeout=120)

    assert (report["status"], report["usage"]["requests"]) == ("completed", 16)
    table = csv_rows(server.api("GET", f"/files/{report['outputs'][0]['files'][0]['id']}").content)
    assert [row[-1] for row in table[1:]] == [f"K{100000 + n}" for n in range(16)]
    assert len(model.requests()) <= 16 + 4  # only those in flight are asked again
