import io
import json

import pytest

from runs.report import run_json
from runs.steps.information_analysis import prompts
from tests.support.engine import example, resume, run_agent, upload

pytestmark = pytest.mark.django_db(transaction=True)

TEXT = "Sales rose by 4%. Each unit costs 12.50 to make."
LOOK, ANSWER = {"text": "Look."}, {"text": "Up [1]. It costs 12.50 [2]."}
SALES = ("Sales rose by 4%.", "Sales are up.")
COST, MISQUOTED = ("Each unit costs 12.50 to make.", "It costs 12.50."), ("A unit costs 12.50.", "It costs 12.50.")


@pytest.fixture
def analyse(user):
    def analyse(content=TEXT, name="plan.txt"):
        return run_agent(user, example("analysis"), {"documents": [upload(user, name, content)], "goal": "Brief me."})

    return analyse


def notes(*pairs):
    return {"text": json.dumps({"notes": [{"quote": quote, "note": note} for quote, note in pairs]})}


def prompt_of(request):
    return request["messages"][-1]["content"]


def receipt_of(run):
    return run_json(run)["outputs"][0]["data"]["receipt"]


def test_a_quote_that_fails_is_asked_for_again_and_paid_for_once(simulator, analyse):
    model = simulator(script=[LOOK, notes(SALES, MISQUOTED), notes(SALES, COST), ANSWER])
    run = analyse()
    assert (run.status, receipt_of(run)["notes"], receipt_of(run)["quotes_dropped"]) == ("completed", 2, 0)
    assert MISQUOTED[0] in prompt_of(model.requests()[2]) and SALES[1] not in prompt_of(model.requests()[2])
    assert "incomplete" not in prompt_of(model.requests()[3])
    assert (receipt_of(analyse())["notes"], len(model.requests())) == (2, 4)


@pytest.mark.parametrize(
    "second", [notes(MISQUOTED), notes(), notes((SALES[0], "Sales grew.")), {"text": "Sorry."}], ids=range(4)
)
def test_a_note_that_stays_lost_is_told_to_the_writer_and_the_user(simulator, analyse, second):
    model = simulator(script=[LOOK, notes(SALES, MISQUOTED), second, {"text": "Up [1]."}, notes(COST), ANSWER])
    run = analyse()
    assert (run.status, receipt_of(run)["quotes_dropped"]) == ("completed_with_warnings", 1)
    assert "Left out 1 note on page 1 of plan.txt" in run_json(run)["warnings"][0]
    assert "incomplete: some of plan.txt is missing" in prompt_of(model.requests()[-1])
    assert (resume(run).status, receipt_of(run)["notes"], len(model.requests())) == ("completed", 2, 6)


def test_a_note_that_quotes_the_request_is_no_loss(simulator, analyse):
    model = simulator(script=[LOOK, notes(SALES, COST, ("Brief me.", "A brief is wanted.")), ANSWER])
    run = analyse()
    assert (run.status, receipt_of(run)["notes"], len(model.requests())) == ("completed", 2, 3)


@pytest.mark.parametrize(("empty_replies", "instructions"), [(1, "Look."), (3, prompts.USUAL_INSTRUCTIONS)])
def test_empty_instructions_are_not_accepted(simulator, analyse, empty_replies, instructions):
    planning = ([{"text": " \n"}] * empty_replies + [LOOK])[:3]
    model = simulator(script=[*planning, notes(SALES, COST), ANSWER])
    assert analyse().status == "completed"
    assert instructions in model.requests()[-2]["messages"][0]["content"].split("\n\n")


@pytest.mark.parametrize(("case", "count"), [("faa", 8), ("meeting", 4)])
def test_a_real_models_tidied_notes_are_all_kept(simulator, analyse, public_data, monkeypatch, case, count):
    monkeypatch.setenv("BRANCHLINE_CONTEXT_TOKENS", "128000")
    if case == "faa":
        import pypdfium2 as pdfium

        whole, part = pdfium.PdfDocument(public_data / "documents/federal-register-2020-17221.pdf"), io.BytesIO()
        first = pdfium.PdfDocument.new()
        first.import_pages(whole, list(range(5)))  # one chunk, which holds all that the notes quote
        first.save(part)
        content, name = part.getvalue(), "faa.pdf"
    else:
        turns = json.loads((public_data / "documents/qmsum-ES2004a.json").read_text())["meeting_transcripts"]
        content, name = "\n".join(f"{turn['speaker']}: {turn['content']}" for turn in turns), "meeting.txt"
    written = (public_data.parent / f"cases/agents/notes-{case}.json").read_text()
    model = simulator(script=[LOOK, {"text": written}, {"text": "So it is [1]."}])
    run = analyse(content, name)
    assert (receipt_of(run)["notes"], receipt_of(run)["quotes_dropped"], len(model.requests())) == (count, 0, 3)
