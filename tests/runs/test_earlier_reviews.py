import re

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils.html import strip_tags
from playwright.sync_api import expect

from runs.engine.control import answer_question, delete_run
from runs.engine.start import start_run
from runs.models import Run
from tests.support.agents import agent, question, says
from tests.support.browser import assert_accessible
from tests.support.calling import call
from tests.support.engine import csv_rows, finish, rows_of, run_agent, upload
from tests.support.reviews import LABELS, Grid, claims_review, file_review

pytestmark = pytest.mark.django_db(transaction=True)

CLAIMS = "id,amount\n1,10.50\n2,20.00\n3,30.00\n"


def again(run, content, user=None, **arguments):
    user = user or run.owner
    inputs = {"claims": upload(user, "claims.csv", content)}
    arguments = {"origin": Run.Origin.COMMAND, "on_worker": False} | arguments
    return finish(start_run(run.agent.revision, user, inputs, **arguments))


def offer(client, run):
    return client.get(reverse("run-review-earlier", args=[run.pk]), {"key": run.questions[0]["key"]}).text


def words(html):
    return " ".join(strip_tags(html).split())


def reuse(grid, html):
    return grid.do("reuse", version=re.search(r'data-offer="(\w+)"', html)[1])


def state(grid):
    return [[*row["cells"], row["decision"]] for row in grid.shown["rows"]]


def decisions_reused(client, run):
    return [row["decision"] for row in reuse(Grid(client, run), offer(client, run))["rows"]]


@pytest.fixture
def reviewed(user, signed_in, no_worker):
    run = run_agent(user, file_review(editable=["amount"]), {"claims": upload(user, "claims.csv", CLAIMS)})
    assert not offer(signed_in, run)
    grid = Grid(signed_in, run)
    grid.edit(1, 1, "11.50")
    grid.do("decide", decisions={1: "approve", 2: "reject", 3: "approve"})
    grid.finish()
    run.refresh_from_db()
    return finish(run)


def test_only_unchanged_rows_get_their_earlier_decision_and_only_when_asked(reviewed, signed_in, user):
    run = again(reviewed, "id,amount\n4,40.00\n3,31.00\n2,20.00\n1,10.50\n")
    grid, html = Grid(signed_in, run), offer(signed_in, run)
    assert words(html).startswith(
        "2 of these rows are unchanged since they were reviewed: 1 approved, 1 rejected. "
        "Cells were edited in 1 row. "
        f"Finished by {user.username} just now, in another run."
    )
    assert grid.shown["counts"]["open"] == 4

    assert sorted(reuse(grid, html)["reused"]) == ["3", "4"]
    assert not offer(signed_in, run)
    grid.do("decide", decisions={1: "approve", 2: "reject"})
    grid.finish()
    run.refresh_from_db()
    assert rows_of(finish(run).outputs[0]["files"][0])[1:] == [
        ["4", "40.00", "approve"],
        ["3", "31.00", "reject"],
        ["2", "20.00", "reject"],
        ["1", "11.50", "approve"],
    ]


def test_work_done_here_is_kept_and_what_was_reused_can_be_taken_back(reviewed, signed_in):
    run = again(reviewed, CLAIMS)
    grid, html = Grid(signed_in, run), offer(signed_in, run)
    grid.do("decide", decisions={2: "approve", 1: ""})
    grid.edit(3, 1, "33.00")
    reused = reuse(grid, html)["reused"]
    assert state(grid) == [["1", "11.50", "approve"], ["2", "20.00", "approve"], ["3", "33.00", ""]]
    assert "nothing left" in reuse(grid, html)["refusal"]

    grid.do("undo_reuse", reused=reused)
    assert state(grid) == [["1", "10.50", ""], ["2", "20.00", "approve"], ["3", "33.00", ""]]


def test_undo_spares_what_another_tab_has_changed_since(reviewed, signed_in):
    run = again(reviewed, CLAIMS)
    grid = Grid(signed_in, run)
    reused = reuse(grid, offer(signed_in, run))["reused"]
    Grid(signed_in, run).edit(2, 1, "99.00")
    grid.do("undo_reuse", reused=reused)
    assert state(grid) == [["1", "10.50", ""], ["2", "99.00", "reject"], ["3", "30.00", ""]]


def test_a_row_that_now_stands_twice_is_left_to_the_reviewer(reviewed, signed_in):
    run = again(reviewed, CLAIMS + "3,30.00\n")
    assert decisions_reused(signed_in, run) == ["approve", "reject", "", ""]


def test_each_row_gets_what_was_last_done_to_it_whichever_run_began_first(reviewed, signed_in):
    first, second = again(reviewed, CLAIMS), again(reviewed, CLAIMS)
    Grid(signed_in, first).do("decide", decisions={1: "reject"})
    answer_question(second, second.owner, "ask", "approve", on_worker=False)
    Grid(signed_in, first).do("decide", decisions={3: "reject"})
    Grid(signed_in, again(reviewed, "id,amount\n9,90.00\n")).do("decide", decisions={1: "reject"})
    run = again(reviewed, CLAIMS)
    assert "Left unfinished just now, in another run. Finished by" in words(offer(signed_in, run))
    assert decisions_reused(signed_in, run) == ["approve", "approve", "reject"]


def test_nothing_is_filled_in_that_the_page_did_not_offer(reviewed, signed_in):
    second = again(reviewed, CLAIMS)
    answer_question(second, second.owner, "ask", "reject", on_worker=False)
    run = again(reviewed, CLAIMS)
    grid, html = Grid(signed_in, run), offer(signed_in, run)
    assert "reviewed: 3 rejected." in words(html)
    delete_run(second)
    assert "nothing was filled in" in reuse(grid, html)["refusal"]
    assert grid.shown["counts"]["open"] == 3


def test_a_debug_run_does_not_overrule_a_real_review(reviewed, signed_in):
    trial = again(reviewed, CLAIMS, origin=Run.Origin.DEBUG)
    answer_question(trial, trial.owner, "ask", "approve", on_worker=False)
    assert decisions_reused(signed_in, again(reviewed, CLAIMS)) == ["approve", "reject", "approve"]


def test_a_sorted_answer_file_turns_no_row_into_another(user, signed_in):
    first = run_agent(user, file_review(), {"claims": upload(user, "claims.csv", CLAIMS)})
    backwards = upload(user, "sorted.csv", "id,amount\n3,30.00\n2,20.00\n1,10.50\n")
    answer_question(first, user, "ask", backwards, on_worker=False)
    run = again(first, CLAIMS)
    grid = Grid(signed_in, run)
    reuse(grid, offer(signed_in, run))
    assert state(grid) == [["1", "10.50", ""], ["2", "20.00", "approve"], ["3", "30.00", ""]]


def test_another_document_of_the_same_name_is_another_row(user, signed_in, simulator):
    simulator(script=[says({"r1": {"kind": "pay"}})] * 3)
    read = {
        "id": "read",
        "type": "batch_transform",
        "source": "{{claims}}",
        "task": "Read.",
        "columns": [{"name": "kind"}],
    }
    document = agent(
        read, question(answer="rows", source="{{read}}"), inputs={"claims": "files"}, outputs=[("ask", "table")]
    )
    first = run_agent(user, document, {"claims": [upload(user, "bill.txt", "Pay 40.")]})
    answer_question(first, user, "ask", "approve", on_worker=False)

    def offer_on(text):
        inputs = {"claims": [upload(user, "bill.txt", text)]}
        return offer(signed_in, finish(start_run(first.revision, user, inputs, origin="command", on_worker=False)))

    assert not offer_on("Pay 9000.")
    assert "1 approved" in offer_on("Pay 40.")


def test_a_called_agents_review_is_offered_alike_on_its_own_run_and_on_its_callers(reviewed, signed_in, user):
    calling = call(str(reviewed.agent_id), inputs={"claims": "{{claims}}"})
    document = agent(calling, inputs={"claims": "file"}, outputs=[("call", "table")])
    parent = run_agent(user, document, {"claims": upload(user, "claims.csv", CLAIMS)})
    assert words(offer(signed_in, parent)) == words(offer(signed_in, parent.children.get()))
    assert decisions_reused(signed_in, parent) == ["approve", "reject", "approve"]


def test_an_answer_given_in_advance_is_no_review(reviewed, signed_in):
    again(reviewed, "id,amount\n7,70.00\n", answers={"ask": ["approve"]})
    assert not offer(signed_in, again(reviewed, "id,amount\n7,70.00\n"))


def test_a_review_that_was_begun_before_marks_had_steps_keeps_its_work(user, signed_in):
    run = run_agent(user, file_review(), {"claims": upload(user, "claims.csv", CLAIMS)})
    Grid(signed_in, run).do("decide", decisions={2: "reject"})
    call_command("migrate", "runs", "0012", verbosity=0)
    call_command("migrate", verbosity=0)
    assert [row[-1] for row in state(Grid(signed_in, run))] == ["", "reject", ""]
    assert decisions_reused(signed_in, again(run, CLAIMS)) == ["", "reject", ""]


def test_other_columns_are_other_rows(reviewed, signed_in):
    assert not offer(signed_in, again(reviewed, CLAIMS.replace("id,", "customer,")))


def test_nobody_is_offered_a_review_from_a_run_that_they_may_not_see(reviewed, client, stranger):
    reviewed.agent.shares.create(user=stranger, role="run")
    client.force_login(stranger)
    assert not offer(client, again(reviewed, CLAIMS, stranger))


def test_an_edit_that_is_no_longer_allowed_leaves_its_row_undecided(reviewed, signed_in, user):
    reviewed.agent.publish(file_review(editable=["id"], prompt="Is it fraud?"), user)
    run = again(reviewed, CLAIMS)
    grid, html = Grid(signed_in, run), offer(signed_in, run)
    assert "It asked: “" in words(html)
    reuse(grid, html)
    assert state(grid) == [["1", "10.50", ""], ["2", "20.00", "reject"], ["3", "30.00", "approve"]]


@pytest.mark.parametrize("is_finished", [True, False])
def test_taking_a_correction_back_does_not_restore_an_overruled_review(
    user, signed_in, simulator, no_worker, is_finished
):
    simulator(script=[LABELS])
    run = run_agent(user, claims_review(), {"claims": upload(user, "claims.csv", "id\n1\n2\n3\n")})

    def go_on():
        run.refresh_from_db()
        return finish(run)

    def set_first_amount(amount):
        batch = f"/runs/{run.pk}/batches/{run.rows.first().batch}"
        assert signed_in.post(f"{batch}/rows/1", {"cell-0-0": amount}).status_code == 204
        signed_in.post(f"{batch}/rebuild")
        assert go_on().status == "waiting"
        return Grid(signed_in, run)

    answer_question(run, user, "ask", "approve")
    go_on()
    grid = set_first_amount("11")
    grid.do("decide", decisions={1: "approve", 2: "approve", 3: "reject"})
    if is_finished:
        grid.finish()
        go_on()
    grid = set_first_amount("10")
    reuse(grid, offer(signed_in, run))
    grid.finish()
    assert [row[-1] for row in rows_of(go_on().outputs[0]["files"][0])[1:]] == ["approve", "approve", "reject"]
    assert run.status == "completed"


@pytest.mark.browser
def test_a_second_run_is_reviewed_with_the_decisions_of_the_first(server, page):
    saved = server.create_agent(file_review(editable=["amount"]))

    def review(content):
        run = server.start_run(saved, claims=("claims.csv", content.encode()))
        server.wait_for_run(run)
        page.goto(f"/runs/{run}")
        return run

    review(CLAIMS)
    page.get_by_role("button", name="Reject 3 undecided").click()
    page.get_by_role("button", name="Finish review").click()
    expect(page.get_by_text("0 approved, 3 rejected").first).to_be_visible()

    run, button = review(CLAIMS + "4,40.00\n"), page.get_by_role("button", name="Use those decisions and edits")
    expect(button).to_be_visible()
    assert_accessible(page)
    button.click()
    expect(button).to_be_hidden()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Approve 4 undecided")).to_be_visible()
    button.click()
    page.get_by_role("button", name="Approve 1 undecided").click()
    page.get_by_role("button", name="Finish review").click()
    expect(page.get_by_text("1 approved, 3 rejected").first).to_be_visible()
    [file] = server.wait_for_run(run)["outputs"][0]["files"]
    rows = csv_rows(server.api("GET", f"/files/{file['id']}").content)
    assert [row[-1] for row in rows[1:]] == ["reject", "reject", "reject", "approve"]
