import re

import pytest
from django.urls import reverse
from django.utils.html import strip_tags
from playwright.sync_api import expect

from runs.engine.control import answer_question, delete_run
from runs.engine.start import start_run
from runs.models import Run
from tests.support.browser import assert_accessible
from tests.support.engine import csv_rows, finish, rows_of, run_agent, upload
from tests.support.reviews import Grid, file_review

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
    return grid.do("reuse", source=re.search(r'data-earlier="(\w+)"', html)[1])


def state(grid):
    return [[*row["cells"], row["decision"]] for row in grid.shown["rows"]]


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
        "2 of these rows were reviewed before, with the same cells, in another run: 1 approved, 1 rejected, 1 edited. "
        f"That review was finished by {user.username}, just now."
    )
    assert grid.shown["counts"]["open"] == 4

    assert sorted(reuse(grid, html)["reused"]) == [3, 4]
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
    assert reuse(grid, html)["reused"] == [1]
    assert state(grid) == [["1", "11.50", "approve"], ["2", "20.00", "approve"], ["3", "33.00", ""]]
    assert "Nothing was changed" in reuse(grid, html)["refusal"]

    grid.do("clear", rows=[1, 99])
    assert state(grid) == [["1", "10.50", ""], ["2", "20.00", "approve"], ["3", "33.00", ""]]


def test_a_row_that_now_stands_twice_is_left_to_the_reviewer(reviewed, signed_in):
    run = again(reviewed, CLAIMS + "3,30.00\n")
    grid = Grid(signed_in, run)
    reuse(grid, offer(signed_in, run))
    assert [row[-1] for row in state(grid)] == ["approve", "reject", "", ""]


def test_the_latest_review_of_these_rows_counts_even_if_it_is_unfinished(reviewed, signed_in):
    Grid(signed_in, again(reviewed, CLAIMS)).do("decide", decisions={2: "approve"})
    Grid(signed_in, again(reviewed, "id,amount\n9,90.00\n")).do("decide", decisions={1: "reject"})
    run = again(reviewed, CLAIMS)
    grid, html = Grid(signed_in, run), offer(signed_in, run)
    assert "That review was not finished." in words(html)
    reuse(grid, html)
    assert [row[-1] for row in state(grid)] == ["", "approve", ""]


def test_a_review_that_the_page_did_not_offer_is_not_used(reviewed, signed_in):
    second = again(reviewed, CLAIMS)
    answer_question(second, second.owner, "ask", "reject", on_worker=False)
    run = again(reviewed, CLAIMS)
    grid, html = Grid(signed_in, run), offer(signed_in, run)
    assert "0 approved, 3 rejected" in words(html)
    delete_run(second)
    assert "Nothing was changed" in reuse(grid, html)["refusal"]
    assert grid.shown["counts"]["open"] == 3


def test_an_answer_given_in_advance_is_no_review(reviewed, signed_in):
    again(reviewed, "id,amount\n7,70.00\n", answers={"ask": ["approve"]})
    assert not offer(signed_in, again(reviewed, "id,amount\n7,70.00\n"))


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


@pytest.mark.browser
def test_a_second_run_is_reviewed_with_the_decisions_of_the_first(server, page):
    agent = server.create_agent(file_review(editable=["amount"]))

    def review(content):
        run = server.start_run(agent, claims=("claims.csv", content.encode()))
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
