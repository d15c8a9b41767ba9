"""A run owns its results: nothing that is done to another run, or that fails in this one, takes them away."""

import pytest

from runs.engine.control import delete_run
from runs.engine.whole_job import start_whole_job
from runs.models import SavedAnswer
from runs.pages.grid.batches import batches_of
from tests.runs.inspecting.test_grid import batch_url, correct, settle, triage_filter_and_note
from tests.support.batch import keyed, new_cells
from tests.support.documents import fact, pdf_bytes
from tests.support.engine import csv_rows, example, finish, resume, run_agent, upload
from tests.support.run_page import parsed, tickets, words

pytestmark = pytest.mark.django_db(transaction=True)


def triage(user, content, **options):
    return run_agent(user, example("triage"), {"tickets": upload(user, "tickets.csv", content)}, **options)


def answer(ref):
    return {"category": "other", "ref": ref}


def ask_again(client, run, rows):
    client.post(batch_url(run, "ask-again"), {"rows": rows})
    return settle(run)


def test_a_rebuild_asks_nothing_after_the_run_that_paid_is_deleted(signed_in, user, simulator):
    model = simulator()
    first, second = triage(user, tickets(300)), triage(user, tickets(300))
    before, paid = new_cells(second), model.stats()["requests"]
    delete_run(first)
    correct(signed_in, second, "triage", {1: "other"})
    assert new_cells(second) == [["other", before[0][1]], *before[1:]]
    assert (model.stats()["requests"], batches_of(second)[0].counts["reused"]) == (paid, 300)


def test_a_later_batch_keeps_its_unchanged_rows_too(signed_in, user, simulator):
    model = simulator()
    first, second = triage_filter_and_note(user, tickets(6)), triage_filter_and_note(user, tickets(6))
    paid = model.stats()["requests"]
    delete_run(first)
    correct(signed_in, second, "note", {2: "mine"})
    assert correct(signed_in, second, "triage", {1: "other"})["T-2"] == "mine"
    assert model.stats()["requests"] == paid


def test_a_rebuild_asks_nothing_after_the_default_model_has_changed(signed_in, user, simulator):
    simulator()
    run, other = triage(user, tickets(5)), simulator()
    correct(signed_in, run, "triage", {1: "other"})
    assert (run.status, other.stats()["requests"]) == ("completed", 0)


def test_asking_again_in_one_run_leaves_another_as_it_was(signed_in, user, simulator):
    simulator(script=[keyed(answer("old"), answer("two")), keyed(answer("new"))])
    first, second = triage(user, tickets(2)), triage(user, tickets(2))
    assert new_cells(ask_again(signed_in, second, "1"))[0] == ["other", "new"]
    correct(signed_in, first, "triage", {2: "billing"})
    assert new_cells(first) == [["other", "old"], ["billing", "two"]]


def test_a_failed_row_stays_failed_in_a_rebuild_though_another_run_got_its_answer(signed_in, user, simulator):
    simulator(script=[keyed(answer("one"), ...), *[keyed({"category": "none", "ref": ""})] * 4, keyed(answer("two"))])
    first = triage(user, tickets(2))
    assert (first.status, triage(user, tickets(2)).status) == ("completed_with_warnings", "completed")
    correct(signed_in, first, "triage", {1: "billing"})
    assert new_cells(first) == [["billing", "one"], ["", ""]]


def test_a_correction_never_passes_for_the_answer_of_an_identical_row(signed_in, user, simulator):
    simulator()
    run = triage(user, "message\nK100001\nK100001\nK100002\n")
    correct(signed_in, run, "triage", {1: "other", 2: "account"})
    SavedAnswer.objects.all().delete()
    run.corrections.filter(number=2).update(value="returns")
    correct(signed_in, run, "triage", {3: "billing"})
    assert [row[0] for row in new_cells(run, 1)] == ["other", "returns", "billing"]
    assert [row[0] for row in new_cells(ask_again(signed_in, run, "1"), 1)] == ["delivery", "returns", "billing"]


def test_identical_rows_far_apart_all_get_the_new_answer(signed_in, user, simulator):
    simulator(script=[keyed(answer("old")), keyed(answer("new"))])
    run = triage(user, "message\n" + "late\n" * 12_000)
    assert {row[1] for row in new_cells(ask_again(signed_in, run, "11999"), 1)} == {"new"}
    assert run.request_count == 2


@pytest.mark.parametrize("stored", ["with its warning", "by the first release"])
def test_a_documents_warning_outlives_the_saved_answers(signed_in, user, simulator, monkeypatch, stored):
    simulator()
    monkeypatch.setattr("designer.formats.documents.Document.unread_warning", lambda _, name: f"{name} is part scan.")
    document = example("triage") | {"inputs": [{"name": "tickets", "type": "files"}]}
    run = run_agent(user, document, {"tickets": [upload(user, "a.pdf", pdf_bytes(fact(1)))]})
    SavedAnswer.objects.all().delete()
    if stored == "by the first release":
        run.rows.update(warning=None)
    correct(signed_in, run, "triage", {1: "billing"})
    assert (run.warnings, run.request_count) == (["a.pdf is part scan."], 1)


def test_the_whole_job_has_the_sample_that_its_rehearsal_showed(user, simulator):
    model = simulator()
    first, rehearsal = triage(user, tickets(50)), triage(user, tickets(50), rehearse=True)
    delete_run(first)
    whole = finish(start_whole_job(rehearsal, user, origin="web", on_worker=False))
    assert (new_cells(whole), model.stats()["markers_repeated"]) == (new_cells(rehearsal), 0)


def test_a_row_that_is_asked_again_in_vain_keeps_its_answer_and_its_correction(signed_in, user, simulator):
    simulator()
    run = triage(user, tickets(3, poisoned=[2]))
    correct(signed_in, run, "triage", {2: "other"})
    before = new_cells(run)
    simulator(poison="POISON")
    assert new_cells(ask_again(signed_in, run, "2")) == before
    assert run.warnings[0].startswith("Asking again gave no answer for 1 row, so it stays as it was. Row 2:")


def test_a_failed_ask_again_keeps_the_output_and_a_resume_finishes_it(
    signed_in, user, simulator, monkeypatch, free_port
):
    simulator()
    run = triage(user, tickets(3))
    correct(signed_in, run, "triage", {2: "other"})
    file = run.outputs[0]["files"][0]
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{free_port}/v1")
    assert (ask_again(signed_in, run, "2").status, run.corrections.count()) == ("failed", 1)
    assert (run.outputs[0]["files"], run.outputs[0]["outdated"]) == ([file], True)
    outputs = parsed(signed_in.get(f"/runs/{run.pk}")).get_element_by_id("outputs")
    assert "last finished version" in words(outputs) and outputs.xpath(f".//*[@data-file='{file['id']}']")

    model = simulator()
    assert (new_cells(resume(run))[1][0], model.stats()["markers"]) == ("returns", 1)
    assert "outdated" not in run.outputs[0] and not run.corrections.exists()


def test_downloaded_rows_hold_the_corrections_that_wait(signed_in, triaged):
    signed_in.post(batch_url(triaged, "rows/1"), {"cell-0-0": "other"})
    signed_in.post(batch_url(triaged, "rows/7"), {"cell-0-0": "other", "cell-0-1": "by hand"})
    rows = csv_rows(signed_in.get(batch_url(triaged, "rows.csv")).getvalue())
    assert (rows[1][2:], rows[7][2:]) == (["other", "K100001"], ["other", "by hand"])
    page = parsed(signed_in.get(f"/runs/{triaged.pk}"))
    assert "with the 3 corrections" in words(page.get_element_by_id("rows-menu"))
    assert "3 corrections are not in this version" in words(page.get_element_by_id("outputs"))


def test_a_stale_drawer_leaves_another_tabs_correction_and_asks_before_replacing_it(signed_in, triaged):
    def form_of(response):
        return dict(parsed(response).xpath("//form")[0].form_values())

    address = batch_url(triaged, "rows/1")
    stale = form_of(signed_in.get(address))
    signed_in.post(address, stale | {"cell-0-0": "other"})
    assert signed_in.post(address, stale | {"go": "2"}).status_code == 200
    signed_in.post(address, stale | {"cell-0-1": "mine"})
    assert [made.value for made in triaged.corrections.order_by("column")] == ["other", "mine"]

    refused = signed_in.post(address, stale | {"cell-0-0": "billing"})
    assert refused.status_code == 422 and "has become “other” since you opened" in words(parsed(refused))
    signed_in.post(address, form_of(refused))
    assert [made.value for made in triaged.corrections.order_by("column")] == ["billing", "mine"]


def test_a_stale_discard_leaves_the_corrections_that_it_never_counted(signed_in, triaged):
    signed_in.post(batch_url(triaged, "rows/1"), {"cell-0-0": "other"})
    (stale,) = parsed(signed_in.get(f"/runs/{triaged.pk}")).xpath("//button[text()='Discard']/@hx-post")
    signed_in.post(batch_url(triaged, "rows/2"), {"cell-0-0": "other"})
    signed_in.post(stale)
    assert triaged.corrections.count() == 2
