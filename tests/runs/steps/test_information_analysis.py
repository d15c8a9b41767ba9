import json
import re
import uuid
from dataclasses import replace

import pytest

from designer.definition.parsing import Invalid
from designer.formats.citations import Citation, citations_in
from designer.formats.documents import Document, Page, ocr
from designer.formats.documents.document import unpaged
from designer.llm.tokens import estimate_tokens
from runs.engine.context import RunContext
from runs.report import run_json
from runs.steps import information_analysis
from runs.steps.contract.results import StepResult
from runs.steps.information_analysis.chunks import cut
from runs.steps.information_analysis.digest import digest
from runs.steps.sources import Source
from tests.support.agents import says
from tests.support.documents import fact, pdf_bytes, report, with_scanned_page
from tests.support.engine import events, example, resume, run_agent, upload

pytestmark = pytest.mark.django_db(transaction=True)

STAGES = [
    "Write the readers' instructions",
    "Cut into chunks",
    "Summarise the chunks",
    "Combine the notes",
    "Write the answer",
]


@pytest.fixture
def analyse(user):
    def analyse(files, goal="List the sites.", **options):
        documents = [upload(user, name, content) for name, content in files.items()]
        return run_agent(user, example("analysis"), {"documents": documents, "goal": goal}, **options)

    return analyse


def data_of(run):
    return run_json(run)["outputs"][0]["data"]


def with_settings(**settings):
    document = example("analysis") | {"inputs": []}
    document["steps"] = [{"id": "brief", "type": "information_analysis", **settings}]
    return document


def notes(*pairs):
    return {"text": json.dumps({"notes": [{"quote": quote, "note": note} for quote, note in pairs]})}


def markers_in(text):
    return [int(number) for number in re.findall(r"K(\d{6})", text)]


def chunk_requests(simulator):
    return [request for request in simulator.requests() if "response_format" in request]


@pytest.mark.parametrize("faults", [0, 0.25])
def test_fifty_facts_in_five_documents_all_reach_the_answer_each_cited_to_its_own(simulator, analyse, faults):
    simulator(context=16_000, faults=faults)
    planted = {f"report-{n}.txt": range(100 * n, 100 * n + 10) for n in range(1, 6)}
    run = analyse({name: report(90_000, markers, seed=markers[0]) for name, markers in planted.items()})
    data = data_of(run)
    assert run.status == "completed"
    cited = {markers_in(line)[0]: [each.name for each in citations_in(line)] for line in data["response"].splitlines()}
    assert cited == {marker: [name] for name, markers in planted.items() for marker in markers}
    assert {(each.id, each.rank) for each in citations_in(data["response"])} == {
        (s["id"], s["rank"]) for s in data["sources"]
    }
    assert (data["sources_used"], len(data["evidence"])) == ([1, 2, 3, 4, 5], 50)
    assert data["receipt"]["quotes_dropped"] == 0
    assert [event["data"]["name"] for event in events(run, "stage.started")] == STAGES


def test_the_result_has_its_documented_shape_with_pages(simulator, analyse):
    simulator()
    run = analyse({"a.pdf": pdf_bytes("Nothing here.", fact(7).replace(" its", "\nits")), "b.md": "Nor here."})
    data = data_of(run)
    first, second = data["sources"]
    assert first == {"rank": 1, "id": first["id"], "name": "a.pdf", "file_type": "pdf", "used_in_response": True}
    assert data["response"] == f'Site K000007 shipped <citation id="{first["id"]}" name="a.pdf">[1]</citation>'
    assert (second["used_in_response"], data["sources_used"], data["quotes_by_citation"]) == (False, [1], [[0]])
    assert data["evidence"] == [{"rank": 1, "quote": "Site K000007 shipped", "page": 2}]
    assert data["coverage"][0] == {"rank": 1, "pages": 2, "pages_read": 2, "unreadable_pages": []}
    assert uuid.UUID(data["execution_id"])


def test_text_in_place_of_documents_has_no_sources_and_no_tags(simulator, user):
    simulator()
    run = run_agent(user, with_settings(intent="List the sites.", text=fact(1) + " See [4]."))
    data = data_of(run)
    assert (run.status, data["response"], data["sources"], data["evidence"]) == ("completed", fact(1), [], [])


def test_one_more_document_is_all_that_a_second_run_reads(simulator, analyse):
    model = simulator()
    files = {f"{n}.txt": report(50_000, [n], seed=n) for n in range(3)}
    analyse(files)
    paid = len(chunk_requests(model))
    data = data_of(analyse({"new.txt": fact(9)} | files))
    assert [request["messages"][-1]["content"] for request in chunk_requests(model)[paid:]] == [
        f"From new.txt:\n\n{fact(9)}"
    ]
    assert (markers_in(data["response"]), data["receipt"]["chunks_reused"]) == ([9, 0, 1, 2], paid)
    assert data_of(analyse(files, fresh=True))["receipt"]["chunks_reused"] == 0


def test_a_resume_pays_for_no_chunk_twice(simulator, analyse):
    model = simulator()
    run = analyse({"a.txt": report(300_000, range(8))}, max_tokens=50_000)
    assert run.status == "stopped"
    assert chunk_requests(model)
    run = resume(run, max_tokens=1_000_000)
    prompts = [request["messages"][-1]["content"] for request in chunk_requests(model)]
    assert len(prompts) == len(set(prompts)) == data_of(run)["receipt"]["chunks"]
    assert markers_in(data_of(run)["response"]) == list(range(8))


def test_unread_pages_and_files_are_named_in_a_warning(simulator, analyse, monkeypatch):
    simulator()
    monkeypatch.setattr(ocr, "languages", lambda: "")
    scans = {name: with_scanned_page(pdf_bytes(text), "Scan") for name, text in (("a.pdf", fact(1)), ("b.pdf", ""))}
    run = analyse(scans | {"c.docx": b"PK\x03\x04"})
    assert run.status == "completed_with_warnings"
    assert re.search(r"Page 2 of a\.pdf .* Page 2 of b\.pdf .* c\.docx is damaged", " ".join(run_json(run)["warnings"]))
    assert [list(each.values()) for each in data_of(run)["coverage"]] == [[1, 2, 1, [2]], [2, 2, 1, [2]], [3, 0, 0, []]]


def test_nothing_readable_or_a_file_over_a_limit_fails_before_any_request(simulator, analyse, monkeypatch):
    model = simulator()
    assert "Nothing could be read. a.pdf is damaged" in analyse({"a.pdf": "%PDF-1.4"}).error
    monkeypatch.setenv("BRANCHLINE_MAX_PAGES", "1")
    assert "BRANCHLINE_MAX_PAGES" in analyse({"a.txt": fact(1), "b.pdf": pdf_bytes("a", "b")}).error
    assert model.stats()["requests"] == 0


def test_a_filtered_page_fails_alone_and_a_resume_asks_only_for_it(simulator, analyse):
    model = simulator(poison="forbidden")
    pages = [report(900, [n], seed=n).replace(". ", ".\n") for n in range(1, 9)]
    pages[2] = pages[2][:450] + " forbidden " + pages[2][450:]
    run = analyse({"a.pdf": pdf_bytes(*pages)})
    assert (run.status, data_of(run)["coverage"][0]["unreadable_pages"]) == ("completed_with_warnings", [3])
    assert set(markers_in(data_of(run)["response"])) >= {1, 2, 4, 5, 6, 7, 8}
    paid = len(chunk_requests(model))
    resume(run)
    assert len(chunk_requests(model)) == paid + 1


def test_a_context_smaller_than_was_said_loses_nothing(simulator, analyse):
    simulator(context=3_000)
    run = analyse({"a.txt": report(40_000, range(10))})
    assert (run.status, markers_in(data_of(run)["response"])) == ("completed", list(range(10)))


def test_made_up_quotes_and_citations_are_dropped_and_counted(simulator, analyse):
    forged = '<citation id="x" name="y">[1]</citation>'
    script = [{"text": "Look."}, notes(("Sales rose by 4%.", "Up [2]."), ("Sales rose by 40%.", "Far up."))]
    model = simulator(script=[*script, script[-1], {"text": f"Up [1]. Far up [2]. Down {forged}."}])
    data = data_of(analyse({"a.txt": "Sales rose by 4%."}))
    assert re.fullmatch(r"Up <citation [^>]+>\[1]</citation>\. Far up\. Down\.", data["response"])
    assert (data["receipt"]["quotes_dropped"], data["receipt"]["citations_dropped"]) == (1, 2)
    assert "Up (2). [1]\n\nThe notes are incomplete" in model.requests()[-1]["messages"][-1]["content"]


def test_no_answer_is_written_from_nothing(simulator, analyse):
    model = simulator(script=[notes(("Invented words", "An invention."))])
    run = analyse({"a.txt": "Sales rose."})
    assert (run.status, model.stats()["requests"]) == ("completed_with_warnings", 3)
    assert data_of(run)["response"].startswith("Nothing that bears on the request")


def test_a_model_that_never_gives_notes_fails_the_run_with_the_reason(simulator, analyse):
    simulator(script=[{"text": "I would rather chat."}])
    assert (
        "Page 1 of a.txt could not be read in full: the reply was not JSON" in analyse({"a.txt": "Sales rose."}).error
    )


def test_an_answer_that_cites_nothing_is_asked_again_and_then_flagged(simulator, analyse):
    model = simulator(script=[{"text": "Look."}, notes(("Sales rose.", "Up.")), {"text": "Up."}])
    run = analyse({"a.txt": "Sales rose."})
    assert "cites nothing" in run_json(run)["warnings"][0]
    assert "cited nothing" in model.requests()[-1]["messages"][-1]["content"]


def test_a_small_model_chooses_its_quotes_and_writes_no_instructions(simulator, analyse, monkeypatch):
    model = simulator(script=[notes(("Sales rose by 4.5% in May.", "Up.")), {"text": "They rose [1]."}])
    real = RunContext.model

    async def small(ctx):
        return replace(await real(ctx), small=True)

    monkeypatch.setattr(RunContext, "model", small)
    data = data_of(analyse({"a.txt": "Sales rose by 4.5% in May. Costs stayed level all year."}))
    assert re.fullmatch(r"They rose <citation [^>]+>\[1]</citation>\.", data["response"])
    assert '"enum": ["Costs stayed level all year.", "Sales rose by 4.5% in May."]' in json.dumps(model.requests()[0])


def test_an_agent_calls_it_as_a_tool_and_keeps_its_citations(simulator, user):
    file = upload(user, "a.txt", "Sales rose.")
    tag = Citation(file.id, "a.txt", 1).tag
    call = {"tool": "read", "arguments": {"intent": "Sum up.", "document_ids": [file.id]}}
    simulator(
        script=[call, {"text": "Look."}, notes(("Sales rose.", "Up.")), {"text": "Up [1]."}, {"text": f"Yes {tag}"}]
    )
    document = with_settings()
    document["steps"] = [
        {"id": "brief", "type": "agent", "prompt": "Did sales rise?"},
        {"id": "read", "type": "information_analysis", "tool_of": "brief"},
    ]
    (output,) = run_json(run_agent(user, document))["outputs"]
    assert (output["text"], output["data"]["evidence"]) == (
        f"Yes {tag}",
        [{"rank": 1, "quote": "Sales rose.", "page": 1}],
    )


@pytest.mark.parametrize(("tokens", "dropped"), [(2_000, False), (200, True)])
def test_a_digest_fits_its_budget_and_counts_what_did_not(simulator, analyse, monkeypatch, tokens, dropped):
    simulator()
    made = []

    async def run(step, ctx):
        made.append(await digest(ctx, unpaged("txt", report(80_000, range(40))), "a.txt", "List the sites.", tokens))
        return StepResult(text="Done.")

    monkeypatch.setattr(information_analysis, "RUNNER", replace(information_analysis.RUNNER, run=run))
    analyse({"a.txt": "Unused."})
    (result,) = made
    assert estimate_tokens(result.text) <= tokens
    assert (len(result.notes) + result.dropped, bool(result.dropped)) == (40, dropped)
    assert result.text.startswith(f"Page 1: “{fact(0)}”")


def test_notes_that_do_not_shrink_are_dropped_fairly_and_counted(simulator, analyse, monkeypatch):
    model = simulator(context=4_000)
    monkeypatch.setenv("BRANCHLINE_CONTEXT_TOKENS", "4000")
    run = analyse({"many.txt": report(120_000, range(300)), "few.txt": report(2_000, [901, 902])})
    receipt = data_of(run)["receipt"]
    assert 0 < receipt["notes_dropped"] < receipt["notes"] == 302
    assert f"Dropped {receipt['notes_dropped']} of 302 notes" in " ".join(run_json(run)["warnings"])
    assert {901, 902} < set(markers_in(model.requests()[-1]["messages"][-1]["content"]))


def test_merged_notes_keep_their_sources(simulator, analyse, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_CONTEXT_TOKENS", "4000")
    long = notes(*(("Sales rose.", f"Point {n}: " + "words " * 40) for n in range(13)))
    merged = {"text": "Here you are:\nSales rose [1, 2][14][999]."}
    simulator(script=[{"text": "Look."}, long, long, long, long, merged])
    run = analyse({f"{name}.txt": "Sales rose." for name in "abcd"})
    assert run.status == "completed", run.error
    data = data_of(run)
    assert [each.name for each in citations_in(data["response"])] == ["a.txt", "b.txt"]
    assert data["receipt"]["notes_merged_away"] > 0 == data["receipt"]["notes_dropped"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"text": "Some text"}, "(?i)intent"),
        ({"intent": "Sum up."}, "(?i)document"),
        ({"intent": "Sum up.", "document_ids": [str(uuid.uuid4())]}, "no file with the id"),
        ({"intent": "Sum up. " * 10_000, "text": "Some text"}, "no room"),
    ],
)
def test_bad_settings_are_refused_before_the_run(simulator, user, settings, message):
    simulator()
    with pytest.raises(Invalid, match=message):
        run_agent(user, with_settings(**settings))


def test_anothers_document_is_unknown(simulator, user, stranger):
    simulator()
    with pytest.raises(Invalid, match="no file with the id"):
        run_agent(user, with_settings(intent="Sum up.", document_ids=[upload(stranger, "a.txt", "Private").id]))


@pytest.mark.parametrize(
    "text", [report(9_000), "销售额增长了百分之十二。" * 500, "1234567890" * 900], ids=["prose", "chinese", "digits"]
)
@pytest.mark.parametrize("own_pages", [True, False])
def test_chunks_fit_and_hold_every_character_on_its_page(text, own_pages):
    pages = [Page(n + 1, "" if n == 2 else text[n * 700 : n * 700 + 700]) for n in range(12)]
    chunks = cut(Source("a", Document("txt", pages, own_pages)), 400)
    assert max(estimate_tokens(chunk.part.text) for chunk in chunks) <= 400
    parts = [page for chunk in chunks for half in chunk.halves() for page in half.part.pages]
    for page in pages:
        assert "".join(part.text for part in parts if part.number == page.number).split() == page.text.split()


def test_the_trace_points_out_a_statement_that_shares_no_word_with_its_note(simulator, analyse):
    found = {"notes": [{"quote": "The depot opened in May.", "note": "It opened in May."}]}
    simulator(script=[says(found), says(found), says("A depot is opening [1]. The profit doubled [1].")])
    run = analyse({"a.txt": "The depot opened in May."})
    assert run.status == "completed"
    assert [note["data"]["statements"] for note in events(run, "note") if "statements" in note["data"]] == [
        ["The profit doubled [1]"]
    ]
