import docx
import pytest
from playwright.sync_api import expect

from tests.support.agents import agent, question, saves, says, writer
from tests.support.browser import assert_accessible, assert_fits

pytestmark = pytest.mark.browser


def start_review(page, agent_id, clause):
    page.goto(f"/agents/{agent_id}/run")
    page.get_by_label("clause").fill(clause)
    page.locator("main").get_by_role("button", name="Run", exact=True).click()
    page.wait_for_url("**/runs/*")


def test_both_paths_of_the_clause_review_with_a_restart_while_it_waits(serve, simulator, open_page, console_errors):
    clean = [says({"risky": False}), says("No issues were **found**.")]
    risky = [says({"risky": True}), saves(content="# Risks\n\n- No cap"), says("The memo is ready.")]
    model = simulator(script=clean + risky)
    server = serve(model.env)
    page, agent_id = open_page(server), server.create_agent("review")

    start_review(page, agent_id, "Each side pays its own costs.")
    expect(page.locator(".prose strong").first).to_have_text("found")

    start_review(page, agent_id, "The buyer pays for everything.")
    expect(page.get_by_role("radio", name="Legal")).to_be_visible()
    server.restart(kill=True)
    page.get_by_role("radio", name="Legal").check()
    page.get_by_role("button", name="Send answer").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download memo.docx").first.click()

    heading = docx.Document(str(download.value.path())).paragraphs[0]
    assert (heading.text, heading.style.name) == ("Risks", "Heading 1")
    assert len(model.requests()) == 5
    assert "memo for Legal" in model.requests()[3]["messages"][-1]["content"]
    while_it_was_down = ("ERR_CONNECTION", "WebSocket connection")
    console_errors[:] = [error for error in console_errors if not any(words in error for words in while_it_was_down)]


def test_a_draft_is_sent_back_and_then_approved_from_the_inbox(server, page):
    steps = writer(prompt="Order K100001 is late."), question(answer="approval", review="write")
    run_id = server.start_run(server.create_agent(agent(*steps, outputs=[("write", "text")])))
    server.wait_for_run(run_id)
    card = page.locator(f'[data-run="{run_id}"]')

    page.goto("/inbox")
    expect(card.get_by_label("The draft")).to_have_text("Order K100001 is late.")
    card.get_by_text("Ask for changes").click()
    card.get_by_label("What should change?").fill("Mention K100002 too.")
    assert_accessible(page)
    card.get_by_role("button", name="Send back").click()
    expect(card).to_contain_text("Nothing more to answer")

    assert server.wait_for_run(run_id)["status"] == "waiting"
    page.set_viewport_size({"width": 320, "height": 700})
    expect(card.get_by_label("The draft")).to_contain_text("K100002")
    assert_fits(page)
    card.get_by_role("button", name="Approve").click()
    expect(card).to_contain_text("Nothing more to answer")
    assert server.wait_for_run(run_id)["status"] == "completed"


def test_the_runs_list_keeps_its_counts_true(server, page):
    agent_id = server.create_agent(agent(question()))
    run_id = server.start_run(agent_id)
    server.wait_for_run(run_id)
    page.goto(f"/agents/{agent_id}/runs")
    expect(page.locator("#chip-waiting .count")).to_have_text("1")

    assert server.api("POST", f"/runs/{run_id}/answer", json={"step": "ask", "value": "Yes"}).ok
    expect(page.locator("#chip-completed .count")).to_have_text("1")
    expect(page.locator(f"#status-{run_id}")).to_have_text("Completed")
    expect(page.locator("#chip-waiting")).to_have_count(0)

    server.start_run(agent_id)
    expect(page.get_by_role("link", name="Show 1 new run")).to_be_visible()
    page.locator("#chip-completed").click()
    page.wait_for_url("**/runs?status=completed")


def test_a_citation_in_the_inbox_opens_its_passage(server, page):
    search = {"id": "find", "type": "rag_search", "query": "depot", "document_ids": ["{{notes}}"]}
    agent_id = server.create_agent(agent(search, question(prompt="Is this so? {{find}}"), inputs={"notes": "file"}))
    server.wait_for_run(run_id := server.start_run(agent_id, notes=("diary.txt", "The depot K000001 is new.")))
    page.goto("/inbox")
    page.locator(f'[data-run="{run_id}"] a.citation').first.click()
    expect(page.get_by_role("dialog", name="Quotes from diary.txt")).to_contain_text("The depot K000001 is new.")
    assert_accessible(page)
