"""Least sure first, and teaching with corrections."""

import json
from copy import deepcopy
from datetime import timedelta
from uuid import UUID

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils.timezone import now
from playwright.sync_api import expect

from designer.editor.renaming import rename
from designer.json_text import json_file
from designer.models import Agent, Share
from runs.engine.purging import purge
from runs.models import Ranking, RowRank
from runs.pages.grid import neighbours, ranking
from runs.pages.grid.batches import batches_of
from tests.support.browser import assert_accessible
from tests.support.editor import Editor
from tests.support.engine import finish, run_agent, upload
from tests.support.run_page import parsed, words
from tests.support.topics import TOPICS, labelled, shown_examples, sorter, table

HTMX = {"headers": {"HX-Request": "true"}}
SORTED = {"tab": "rows", "sort": "least-sure"}


def messages(spoilt, each=14, first=100_000):
    """The simulator labels each row by its topic, except that it gives those in `spoilt` the next one."""
    rows = []
    for number, (text, topic) in enumerate(labelled(each), 1):
        marker = first + 5 * number + list(TOPICS).index(topic) + (number in spoilt)
        rows.append((f"Private {number}", text, f"K{marker}"))
    return table("name,text,ref", rows)


@pytest.fixture
def run(user, simulator, transactional_db, no_worker):
    model = simulator()
    content = messages([13, 61])
    content += content.splitlines()[13] + "\n"
    run = run_agent(user, sorter(use_columns=["text", "ref"]), {"rows": upload(user, "rows.csv", content)})
    run.model, run.url = model, f"/runs/{run.pk}/batches/{batches_of(run)[0].span}"
    return run


@pytest.fixture
def sent(monkeypatch):
    """The ids of the rankings that a worker was woken for."""
    ids = []
    monkeypatch.setattr(ranking, "send_task", lambda name, id: ids.append(UUID(id)))
    return ids


def grid(client, run, **query):
    page = parsed(client.get(f"/runs/{run.pk}", SORTED | query))
    return page, [int(number) for number in page.xpath("//table[@id='row-table']/tbody/tr/@data-row")]


def correct(client, run, number, label):
    assert client.post(f"{run.url}/rows/{number}", {"cell-0-0": label}).status_code == 204


def teach(client, run, *numbers):
    reply = client.post(f"{run.url}/teach", {"row": numbers}, **HTMX)
    run.agent.refresh_from_db()
    return reply


def taught(run):
    examples = run.agent.draft["steps"][0]["examples"]
    return [(row["cells"][0].split()[0], *row["answer"][0]) for row in examples["taught"]]


def edit_draft(run, change):
    draft = deepcopy(run.agent.draft)
    run.agent.save_draft(change(draft) or draft, run.agent.draft_version, run.owner)


@pytest.mark.parametrize("by_meaning", [True, False])
def test_spoilt_rows_come_first_with_the_reason_and_filters_and_pages_keep_the_order(
    signed_in, run, sent, request, by_meaning
):
    if by_meaning:
        request.getfixturevalue("simulated_embeddings")
    page, rows = grid(signed_in, run)
    assert rows[:3] == [1, 2, 3] and page.get_element_by_id("ranking-progress").get("hx-post")
    for _ in range(2):
        signed_in.post(f"{run.url}/rank")
    [ranking_id] = sent
    ranking.rank(ranking_id)
    ranking.rank(ranking_id)

    page, rows = grid(signed_in, run)
    assert set(rows[:2]) == {13, 61}
    assert words(page.xpath("//tr[@data-row=13]/td[last()]")[0]) == "7 of 7 got returns · 1 more row has the same words"
    assert ("by shared words" in words(page.get_element_by_id("ranking-done"))) != by_meaning
    assert sorted(rows + grid(signed_in, run, page=2)[1]) == list(range(1, 72))
    assert grid(signed_in, run, column="category", value="account")[1][:2] == [13, 71]
    assert rows[0] in grid(signed_in, run, row=rows[0])[1]

    drawer = parsed(signed_in.get(f"{run.url}/rows/{rows[1]}", SORTED))
    assert [int(drawer.get_element_by_id(f"turn-{way}").get("value")) for way in ("previous", "next")] == rows[0:3:2]
    assert len(drawer.xpath("//*[@id='similar-rows']//li")) == 5


def test_a_lost_sorting_starts_again_and_a_rebuild_sorts_anew(signed_in, run, sent):
    signed_in.post(f"{run.url}/rank")
    Ranking.objects.update(status="running", lease_until=now() - timedelta(seconds=1))
    assert grid(signed_in, run)[0].get_element_by_id("ranking-progress").get("hx-post")
    signed_in.post(f"{run.url}/rank")
    ranking.rank(sent[1])
    order = grid(signed_in, run)[1]
    correct(signed_in, run, 61, "billing")
    assert grid(signed_in, run)[1] == order

    signed_in.post(f"{run.url}/rebuild", **HTMX)
    assert "once the run has ended" in words(grid(signed_in, run)[0])
    run.refresh_from_db()
    finish(run)
    signed_in.post(f"{run.url}/rank")
    ranking.rank(sent[2])
    assert (grid(signed_in, run)[1][0], grid(signed_in, run, page=2)[1][-1], RowRank.objects.count()) == (13, 61, 71)
    assert purge(run.pk) and not RowRank.objects.exists()


@pytest.mark.parametrize("content", ["text\n", "text\nOne\n", "text\nPOISON\nOne\n", 'text\n" "\n!\n'])
def test_a_batch_with_little_to_compare_is_still_sorted(signed_in, user, simulator, transactional_db, sent, content):
    simulator(poison="POISON")
    run = run_agent(user, sorter(), {"rows": upload(user, "rows.csv", content)})
    signed_in.post(f"/runs/{run.pk}/batches/{batches_of(run)[0].span}/rank")
    ranking.rank(sent[0])
    page, rows = grid(signed_in, run)
    assert "No row differs" in words(page) and len(rows) == run.rows.count()


def test_a_sample_of_a_large_batch_keeps_its_rare_labels(monkeypatch):
    monkeypatch.setattr(neighbours, "_MOST_CANDIDATES", 40)
    labels = np.array([[0]] * 2_000 + [[1]] * 3)
    vectors = np.eye(2, dtype=np.float32)[labels[:, 0]]
    labels[7] = 1
    votes = neighbours.count_votes(labels, vectors.__getitem__, neighbours.candidates_among(labels))
    assert votes.doubt.argmax() == 7 and (votes.doubt[-3:] < 0).all()


def test_corrections_are_taught_once_and_travel_with_the_agent(signed_in, user, stranger, run):
    Share.objects.create(agent=run.agent, user=stranger, role=Share.Role.RUN)
    for number, label in ((13, "returns"), (71, "returns"), (61, "billing"), (2, "other")):
        correct(signed_in, run, number, label)
    dialog = words(parsed(signed_in.get(f"{run.url}/teach")))
    assert "It is shared with stranger" in dialog and "Row 13 is the same" in dialog and "Private" not in dialog

    assert "2 rows are now examples" in words(parsed(teach(signed_in, run, 13, 61, 71)))
    assert "already" in words(parsed(teach(signed_in, run, 13, 61)))
    assert "Private" not in str(run.agent.draft) and "examples" not in run.agent.revision.definition["steps"][0]
    correct(signed_in, run, 61, "other")
    teach(signed_in, run, 61)
    assert taught(run) == [("refund", "returns"), ("invoice", "other")]

    exported = signed_in.get(f"/agents/{run.agent_id}/export?draft=1").content
    run.agent.delete()
    signed_in.post("/agents/import", {"file": SimpleUploadedFile("a.json", exported)})
    assert Agent.objects.get().draft == json.loads(exported)
    run_agent(user, json.loads(exported), {"rows": upload(user, "rows.csv", messages([], each=1))})
    assert len(shown_examples(run.model.requests()[-1])) == 2


def test_teaching_follows_what_was_renamed_or_withheld_since_the_run(signed_in, run):
    correct(signed_in, run, 13, "returns")
    correct(signed_in, run, 61, "other")

    def change(draft):
        step = draft["steps"][0]
        step["columns"] = [
            {"name": "team", "type": "choice", "choices": ["billing", "delivery", "all returns", "account"]}
        ]
        step |= {"use_columns": ["text"], "examples": "{{rows}}"}
        return rename(draft, {"sort": "triage"})

    edit_draft(run, change)
    assert "team is “other”, which is not one of" in words(parsed(signed_in.get(f"{run.url}/teach")))
    teach(signed_in, run, 13, 61)
    examples = run.agent.draft["steps"][0]["examples"]
    assert (examples["table"], examples["sent"], examples["filled"]) == ("{{rows}}", ["text"], ["team"])
    assert taught(run) == [("refund", "all returns")]

    edit_draft(run, lambda draft: draft | {"steps": []})
    assert "has no step “sort” any more" in teach(signed_in, run, 61).content.decode()


def test_teaching_passes_over_an_emptied_answer_and_leaves_an_agent_that_can_be_imported(signed_in, run, monkeypatch):
    correct(signed_in, run, 2, "")
    correct(signed_in, run, 13, "returns")
    assert "The answer is empty" in words(parsed(signed_in.get(f"{run.url}/teach")))
    monkeypatch.setenv("BRANCHLINE_MAX_AGENT_BYTES", str(len(json_file(run.agent.draft)) + 100))
    assert "With these rows, the agent" in teach(signed_in, run, 13).content.decode()
    assert "examples" not in run.agent.draft["steps"][0]


def test_someone_who_may_only_run_the_agent_is_not_offered_teaching(client, stranger, run):
    Share.objects.create(agent=run.agent, user=stranger, role=Share.Role.RUN)
    type(run).objects.update(owner=stranger)
    client.force_login(stranger)
    correct(client, run, 13, "returns")
    assert "Teach with" not in words(grid(client, run)[0])
    assert teach(client, run, 13).status_code == 404


@pytest.mark.browser
def test_reviewing_and_teaching_in_a_browser(server, page):
    agent_id = server.create_agent(sorter(use_columns=["text", "ref"]))
    run_id = server.start_run(agent_id, rows=("rows.csv", messages([13, 61], first=910_000).encode()))
    server.wait_for_run(run_id)
    editor = Editor(page.context.new_page()).open(agent_id)
    editor.select("sort")

    page.goto(f"/runs/{run_id}")
    page.get_by_role("link", name="Least sure first").click()
    expect(page.locator("#ranking-done")).to_contain_text("first", timeout=30_000)
    page.locator("#row-table td.doubted").first.click()
    for button in ("Save and next", "Save and close"):
        row = page.locator(".row-drawer").get_attribute("data-row")
        expect(page.locator("#similar-rows")).to_contain_text("got")
        page.locator("#cell-0-0").select_option({"13": "returns", "61": "billing"}[row])
        page.get_by_role("button", name=button).click()
        expect(page.locator(f'.row-drawer[data-row="{row}"]')).to_be_hidden()
    page.get_by_role("button", name="Teach with these corrections").click()
    expect(page.locator("#dialog tbody tr")).to_have_count(2)
    assert_accessible(page)
    page.get_by_role("button", name="Add to the draft").click()
    expect(page.locator("#dialog")).to_contain_text("2 rows are now examples")

    # The editor was open all along, and its own change joins the taught rows.
    editor.field("Task").fill("Sort them well.")
    expect(editor.page.get_by_text("Added 2 taught rows to Examples")).to_be_visible()
    editor.page.locator('[data-keep="both"]').click()
    expect(editor.panel.locator("#taught-rows li")).to_have_count(2)
    editor.panel.get_by_role("button", name="Remove the example “invoice").click()
    expect(editor.panel.locator("#taught-rows li")).to_have_count(1)
    assert_accessible(editor.page)
    step = editor.steps()["sort"]
    assert (step["task"], step["examples"]["taught"][0]["answer"]) == ("Sort them well.", [["returns"]])
    editor.press("Remove all")
    expect(editor.panel.locator("#taught-rows")).to_have_count(0)
    assert "examples" not in editor.steps()["sort"]
