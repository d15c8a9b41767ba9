import json
import threading

import pytest
from playwright.sync_api import expect

from tests.support.agents import calls, says
from tests.support.browser import assert_accessible, assert_fits
from tests.support.chat import CONTRACT_REQUEST, CONTRACT_REVIEW, TABLE, WRONG_TABLE
from tests.support.editor import Editor
from tests.support.endpoint import completion, running_endpoint

pytestmark = pytest.mark.browser


def reply_of(line):
    if "text" in line:
        return completion(line["text"])
    return completion(None, tool_calls=[{"function": {"name": line["tool"], "arguments": line["arguments"]}}])


class Chat(Editor):
    def __init__(self, page, server, model):
        super().__init__(page)
        self.server, self.model = server, model
        self.log, self.proposal = page.locator("#chat-log"), page.locator("#proposal")

    def script(self, *lines):
        """A line may be an event, which the reply after it waits for."""
        replies, gate = [], None
        for line in lines:
            if isinstance(line, threading.Event):
                gate = line
            else:
                replies.append(lambda _, line=line, gate=gate: (gate and gate.wait(60), reply_of(line))[1])
                gate = None
        self.model.replies, self.model.bodies = replies, []

    def open_triage(self):
        self.page.goto(f"/agents/{self.server.create_agent('triage')}")
        self.page.get_by_role("link", name="Edit", exact=True).click()
        return self.ready()

    def say(self, message):
        self.page.get_by_label("Message", exact=True).fill(message)
        self.keys("Enter")

    def outputs(self):
        return [output["name"] for output in self.draft()["outputs"]]


@pytest.fixture(scope="module")
def scripted(start_server):
    """The simulator's script is fixed when it starts. This endpoint takes a new one, so the tests share a server."""
    with running_endpoint(completion()) as model:
        server = start_server({"OPENAI_BASE_URL": model.url, "BRANCHLINE_MODEL": "scripted"})
        yield server, model
        server.stop()


@pytest.fixture
def chat(scripted, open_page):
    return Chat(open_page(scripted[0]), *scripted)


def test_a_description_becomes_an_agent_with_a_branch_and_an_output_for_each_path(chat):
    page = chat.page
    chat.script(*CONTRACT_REVIEW)
    page.goto("/agents/new")
    assert_accessible(page)
    page.get_by_label("What should the agent do?").fill(CONTRACT_REQUEST)
    sample = {"name": "lease.txt", "mimeType": "text/plain", "buffer": b"Liability is unlimited."}
    page.get_by_label("Attach a sample").set_input_files(sample)
    chat.press("Build it")
    expect(chat.proposal).to_contain_text("Added the Branch step “Any uncapped?”")
    expect(chat.node("any")).to_have_attribute("data-change", "added")
    expect(chat.log.locator(".prose strong")).to_have_text("Word memo")
    expect(chat.log).to_contain_text("tokens")
    expect(chat.log).to_contain_text("lease.txt")
    chat.proposal.get_by_role("listitem").filter(has_text="Batch transform").get_by_text("Settings").click()
    expect(chat.proposal.get_by_text("Find what the contract says about liability.")).to_be_visible()
    assert "Liability is unlimited." in chat.model.bodies[0]["messages"][0]["content"]
    assert not chat.draft().get("steps")
    # Elsewhere, some line or other is half under the sticky buttons, which axe takes for a target that is too small.
    chat.log.evaluate("log => log.scrollTo(0, log.scrollHeight)")
    assert_accessible(page)

    chat.press("Apply")
    expect(page.locator("#agent-name")).to_have_text("Contract review")
    assert chat.outputs() == ["Memo", "No issues"]
    assert chat.edges() >= {("any", "memo", "some"), ("any", "all_clear", "none")}
    assert len(chat.draft()["inputs"][0]["sample"]) == 1
    expect(page.locator("#problems-button")).to_be_hidden()
    expect(page.locator("#save-state")).to_have_text("Draft saved")


def test_a_wrong_edit_is_repaired_applied_and_undone_with_the_nodes_left_in_place(chat):
    chat.open_triage().drag(chat.node("triage"), by=(0, 120))
    before = chat.draft()
    chat.script(WRONG_TABLE, says("Done."), TABLE, says("It has a <b>Table</b> output now."))
    chat.say("Add a Table output.")
    expect(chat.proposal).to_contain_text("Added the output “Rows”.")
    expect(chat.log).to_contain_text("It has a <b>Table</b> output now.")
    chat.log.get_by_text("1 problem sent back for repair").click()
    expect(chat.log.get_by_text("“triag”, which is not a step")).to_be_visible()

    chat.press("Apply")
    expect(chat.log).to_contain_text("Applied")
    assert chat.draft() == before | {"outputs": [*before["outputs"], TABLE["arguments"]]}
    chat.press("Undo", within=chat.page.locator("#editor"))
    assert chat.draft() == before


def test_a_reload_in_mid_reply_loses_nothing_and_stop_keeps_the_edits_so_far(chat):
    first, second = threading.Event(), threading.Event()
    chat.script(TABLE, first, calls("set_agent", name="Sorted"), second, says("Too late."))
    chat.open_triage().say("Add a table.")
    expect(chat.log).to_contain_text("Added the output “Rows”.")
    chat.page.reload()
    expect(chat.node(":output:1")).to_have_attribute("data-change", "added")
    first.set()
    expect(chat.log).to_contain_text("Named the agent “Sorted”.")
    chat.press("Stop")
    expect(chat.proposal).to_contain_text("Unfinished proposal")
    second.set()
    chat.page.reload()
    chat.press("Discard")
    expect(chat.node(":output:1")).to_have_count(0)
    assert chat.outputs() == ["Triaged tickets"]
    assert len(chat.model.bodies) <= 3


def test_a_draft_changed_elsewhere_is_shown_before_anything_is_applied(chat):
    chat.script(TABLE, says("Done."))
    theirs = chat.open_triage().draft() | {"description": "Changed in another tab"}
    chat.say("Add a table.")
    expect(chat.proposal).to_be_visible()
    agent_id = chat.page.locator("#editor").get_attribute("data-agent")
    assert chat.server.api("PUT", f"/agents/{agent_id}", data=json.dumps(theirs)).ok
    chat.press("Apply")
    expect(chat.page.locator("#toasts")).to_contain_text("Nothing was applied")
    expect(chat.proposal).to_contain_text("The draft has changed since")
    assert chat.draft() == theirs
    chat.press("Apply")
    expect(chat.log).to_contain_text("Applied")
    assert (chat.outputs(), chat.draft()["description"]) == (["Triaged tickets", "Rows"], theirs["description"])


def test_on_a_phone_the_proposal_can_be_seen_on_the_canvas(scripted, open_page):
    chat = Chat(open_page(scripted[0], viewport={"width": 390, "height": 800}, color_scheme="dark"), *scripted)
    chat.script(WRONG_TABLE, says("Done."))
    chat.open_triage().say("Add a table.")
    expect(chat.proposal).to_contain_text("1 problem remains")
    assert_fits(chat.page)
    assert_accessible(chat.page)
    chat.press("Preview")
    expect(chat.node(":output:1")).to_be_in_viewport()
    chat.press("Review in chat")
    expect(chat.proposal).to_be_visible()


def test_a_proposal_is_not_called_applied_after_undo_or_a_lost_reply(chat, console_errors):
    chat.open_triage().script(TABLE, says("Added."))
    chat.say("Add a Table output")
    expect(chat.proposal).to_contain_text("Added the output “Rows”")
    chat.page.route("**/decide", lambda route: (route.fetch(), route.abort()), times=1)
    chat.press("Apply")
    expect(chat.page.locator("#toasts")).to_contain_text("can't be reached")
    expect(chat.page.locator("#proposal-apply")).not_to_have_attribute("aria-busy", "true")
    assert "Rows" not in chat.outputs()
    chat.press("Apply")
    expect(chat.log.locator(".badge")).to_have_text("Applied")
    assert "Rows" in chat.outputs()
    chat.press("Undo", within=chat.page.locator("#toasts"))
    expect(chat.log.locator(".badge")).to_have_text("Not in the draft")
    console_errors[:] = [error for error in console_errors if "ERR_FAILED" not in error]
