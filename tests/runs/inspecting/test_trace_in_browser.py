"""The trace of runs that go awry, in Chromium: on the run's page and in the editor."""

import json
import threading

import pytest
from playwright.sync_api import expect

from tests.support.agents import agent, question, writer
from tests.support.browser import assert_accessible
from tests.support.editor import Editor
from tests.support.endpoint import completion, error, running_endpoint
from tests.support.engine import triage
from tests.support.example_model import connection_to
from tests.support.run_page import new_tickets

pytestmark = pytest.mark.browser

ROWS = """rows => rows.sort((a, b) => a.offsetTop - b.offsetTop).map(row => ({
    words: "  ".repeat(row.ariaLevel - 1) + row.querySelector(".trace-label").innerText.replaceAll("\\n", " | "),
    markup: [row.className, row.innerText, ...[...row.querySelectorAll(".trace-bar")].map(bar => bar.outerHTML)],
}))"""

AWKWARD_RUN = [
    "Test",
    "  Go on",
    "  Work",
    "    Turn 1",
    "      Request 1",
    "        Try 1",
    "        Try 2",
    "    Sort",
    "      Request 1",
    "      Request 2",
    "      Saved tickets-sort.csv",
    "    Turn 2",
    "      Request 1",
    "    save_file",
    "      Saved memo.md",
    "    Turn 3",
    "      Request 1",
    "  All clear",
    "    Turn 1",
    "      Request 1",
    "      Request 2",
    "  Resumed after it failed",
    "  Recovered after an interruption",
]


def rows(page):
    expect(page.locator("run-trace")).to_have_attribute("aria-busy", "false")
    return page.get_by_role("treeitem").evaluate_all(ROWS)


def calls(tool, **arguments):
    call = {"id": tool, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return completion(None, "tool_calls", tool_calls=[call])


def test_a_run_that_retries_fails_crashes_and_waits_is_the_same_live_and_afterwards(serve, open_page, console_errors):
    asked, killed = threading.Event(), threading.Event()

    def never_answers(_):
        asked.set()
        killed.wait(120)
        return completion()

    replies = [
        error(429, "Slow down", {"retry-after": "0.1"}),
        calls("sort"),
        completion(json.dumps({"r1": {"late": True}, "r2": {"late": "perhaps"}})),
        completion(json.dumps({"r1": {"late": False}})),
        calls("save_file", name="memo.md", content="Two tickets."),
        completion("Saved."),
        error(400, "The content filter refused this."),
        never_answers,
        completion("All is well."),
    ]
    sort = {"id": "sort", "type": "batch_transform", "tool_of": "work", "source": "{{tickets}}", "task": "Late?"}
    steps = [question("go_on"), writer("work"), sort | {"columns": [{"name": "late", "type": "boolean"}]}]
    steps.append(writer("all_clear", prompt="Sum up {{work.text}}"))
    document = agent(*steps, inputs={"tickets": "file"}, outputs=[("work", "file"), ("all_clear", "text")])
    with running_endpoint(*replies) as endpoint:
        server = serve(connection_to(endpoint))
        run = server.start_run(server.create_agent(document), tickets=new_tickets(2))
        page = open_page(server, viewport={"width": 1440, "height": 1400})
        page.goto(f"/runs/{run}?tab=trace")
        expect(page.get_by_role("treeitem", selected=True)).to_contain_text("Needs an answer")
        page.locator("#questions").get_by_role("textbox").fill("Yes")
        page.get_by_role("button", name="Send answer").click()
        expect(page.locator("#outcome")).to_contain_text("“All clear” failed")
        page.get_by_role("button", name="Resume").click()
        assert asked.wait(60)
        expect(page.get_by_role("tree")).to_contain_text("Resumed after it failed")
        server.restart(kill=True)
        killed.set()
        expect(page.locator("#outputs")).to_contain_text("All is well.")
    expect(page.get_by_role("treeitem").first).not_to_contain_text("Running")
    console_errors.clear()

    live = rows(page)
    page.reload()
    assert rows(page) == live
    assert [row["words"].split(" | ")[0] for row in live if "Waited" not in row["words"]] == AWKWARD_RUN
    assert "  Go on | answered “Yes”" in [row["words"] for row in live]

    detail, selected = page.get_by_role("region", name="Detail"), page.get_by_role("treeitem", selected=True)
    page.get_by_role("treeitem", name="All clear").click()
    detail.get_by_role("link", name="Work: text").click()
    expect(selected).to_contain_text("Work")
    page.get_by_role("treeitem", name="Turn 1").first.click()
    expect(detail).to_contain_text("Calls sort with")
    assert_accessible(page)


def test_scrolled_rows_show_their_own_entries(page, server):
    document = triage(rows_per_request=1) | {"name": "Test"}
    run = server.start_run(server.create_agent(document), tickets=new_tickets(120))
    server.wait_for_run(run)
    page.goto(f"/runs/{run}?span=triage")
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("120 rows")
    at_first = rows(page)
    page.get_by_role("tree").evaluate("tree => tree.scrollTop = tree.scrollHeight")
    expect(page.get_by_role("treeitem", name="Request 120")).to_be_visible()
    assert [row["words"] for row in rows(page)[-3:-1]] == [f"    Request {n} | 1 row" for n in (119, 120)]
    page.get_by_role("tree").evaluate("tree => tree.scrollTop = 0")
    expect(page.get_by_role("treeitem").filter(has_text="Test")).to_be_visible()
    assert rows(page) == at_first


def test_a_debug_run_is_stopped_resumed_and_run_again_from_its_trace(page, server):
    document = agent(writer("first"), question(), writer("last", prompt="Tell {{ask}} of {{first}}"))
    editor, dock = Editor(page).open(server.create_agent(document)), page.locator("#debug")
    editor.press("Debug")
    editor.press("Run the draft")
    expect(editor.node("ask")).to_have_attribute("data-status", "waiting")
    editor.press("Stop", dock)
    expect(editor.node("ask")).to_have_attribute("data-status", "stopped")
    editor.press("Resume", dock)
    dock.locator("#debug-question").get_by_role("textbox").fill("Sales")
    editor.press("Send answer")
    expect(editor.node("last")).to_have_attribute("data-status", "completed")

    dock.get_by_role("treeitem", name="Last").click()
    editor.press("Run again from here")
    expect(dock.get_by_role("treeitem", name="First")).to_contain_text("saved result")
    expect(dock.locator(".trace-toolbar")).to_contain_text("3 steps, 1 model request")

    editor.select("last")
    editor.panel.get_by_role("tab", name="Last run").click()
    editor.panel.get_by_role("link", name="Ask", exact=True).click()
    expect(editor.field("Step name")).to_have_value("Ask")
