import json

import pytest

from designer.formats.documents import ocr
from designer.llm.pictures import pictures_in
from runs.models import PromptPart
from runs.report import run_json
from runs.steps.batch_transform import rehearsal
from tests.support.agents import says
from tests.support.batch import keyed, table_of
from tests.support.documents import fact, pdf_bytes, with_scanned_page
from tests.support.endpoint import completion, error, running_endpoint
from tests.support.engine import example, run_agent, triage, upload

pytestmark = pytest.mark.django_db(transaction=True)

WRITTEN = "The depot closes in May."
ANALYSIS = [says("Look."), says({"notes": [{"quote": WRITTEN, "note": "It closes."}]}), says("It closes [1].")]


@pytest.fixture(autouse=True)
def sees_and_has_no_tesseract(monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MODEL_SEES", "yes")
    monkeypatch.setattr(ocr, "languages", lambda: "")


def scan(user, number=1):
    return upload(user, f"{number}.pdf", with_scanned_page(pdf_bytes(f"Cover of {fact(number)}"), WRITTEN))


def analyse(user, file, goal="Brief me.", **options):
    return run_agent(user, example("analysis"), {"documents": [file], "goal": goal}, **options)


def batch(user, files, columns, **options):
    agent = triage(columns=columns)
    agent["inputs"][0]["type"] = "files"
    return run_agent(user, agent, {"tickets": files}, **options)


def pictures_sent(requests):
    return sum(len(pictures_in(message)) for request in requests for message in request["messages"])


def test_an_analysis_cites_what_the_model_saw_and_pays_for_the_picture_once(simulator, user):
    model, file = simulator(script=[says(WRITTEN), *ANALYSIS, *ANALYSIS]), scan(user)
    run = analyse(user, file)
    data = run_json(run)["outputs"][0]["data"]
    assert (run.status, data["evidence"]) == ("completed", [{"rank": 1, "quote": WRITTEN, "page": 2}])
    assert "page 2" in data["receipt"]["documents"][0]["remarks"][0]
    assert (analyse(user, file, "What closes?").status, pictures_sent(model.requests())) == ("completed", 1)
    assert "base64" not in json.dumps(list(PromptPart.objects.values()), default=str)


def test_a_model_that_cannot_see_gets_no_picture(simulator, user, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MODEL_SEES", "no")
    model = simulator()
    assert "Page 2 of 1.pdf could not be read" in analyse(user, scan(user)).warnings[0]
    assert pictures_sent(model.requests()) == 0


def test_a_picture_counts_towards_the_budget_before_it_is_sent(simulator, user):
    model = simulator()
    assert (analyse(user, scan(user), max_tokens=2_000).status, model.requests()) == ("stopped", [])


def test_a_rows_quote_is_checked_against_what_the_model_saw(simulator, user):
    simulator(script=[says(WRITTEN), keyed({"clause": WRITTEN})])
    run = batch(user, [scan(user)], [{"name": "clause", "type": "quote"}])
    assert (run.status, table_of(run)[1]) == ("completed", ["1.pdf", WRITTEN, "2"])


def test_a_rows_saved_answer_does_not_hide_a_better_reading(simulator, user, monkeypatch):
    simulator()
    files, columns = [scan(user)], [{"name": "ref"}]
    monkeypatch.setenv("BRANCHLINE_MODEL_SEES", "no")
    assert [batch(user, files, columns).request_count for _ in range(2)] == [1, 0]
    monkeypatch.setenv("BRANCHLINE_MODEL_SEES", "yes")
    assert batch(user, files, columns).request_count == 2


def test_refused_pictures_leave_the_page_unread_and_the_row_filled(user, monkeypatch):
    def answer(body):
        if pictures_sent([body]):
            return error(400, "image input is not supported")
        return completion(json.dumps({"r1": {"ref": "A"}}))

    with running_endpoint(answer) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("BRANCHLINE_MODEL", "sim")
        run = batch(user, [scan(user)], [{"name": "ref"}])
    assert (table_of(run)[1], "Page 2 of 1.pdf could not be read" in run.warnings[0]) == (["1.pdf", "A"], True)


def test_a_rehearsal_counts_the_pictures_of_the_whole_job(simulator, user, monkeypatch):
    monkeypatch.setattr(rehearsal, "SAMPLE_ROWS", 2)
    simulator()
    files, columns = [scan(user, number) for number in range(6)], [{"name": "ref"}]
    estimate = batch(user, files, columns, rehearse=True).estimate
    whole = batch(user, files, columns, fresh=True)
    assert estimate["requests"] == whole.request_count == 12
    assert estimate["tokens"] == pytest.approx(whole.prompt_tokens + whole.completion_tokens, rel=0.1)
