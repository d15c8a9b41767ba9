import io
import json
import zipfile

import pytest
from lxml import etree

from designer.formats.citations import Citation
from runs.steps.footnotes import footnotes_for
from tests.support.agents import calls, says
from tests.support.documents import pdf_bytes
from tests.support.engine import content_of, run_agent, upload

in_a_run = pytest.mark.django_db(transaction=True)
WORD = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
SALES, DEPOT = "Sales rose by 4% at R&D <North>.", "The Leeds depot closes in May."
NOTES = {"notes": [{"quote": SALES, "note": "Sales are up."}, {"quote": DEPOT, "note": "Leeds closes."}]}
READING = [says("Look."), {"text": json.dumps(NOTES)}, says("Leeds will close [2].\n\nSales are up [1].")]
READ = {"id": "read", "type": "information_analysis", "intent": "Brief me."}
FROM_PAGE_1, FROM_PAGE_2 = f" a.pdf, page 1: “{SALES}”", f" a.pdf, page 2: “{DEPOT}”"


def footnotes_of(run):
    """Their texts, in the order of their marks."""
    assert run.status == "completed", run.error
    with zipfile.ZipFile(io.BytesIO(content_of(run.outputs[0]["files"][0]))) as archive:
        body, notes = (etree.fromstring(archive.read(f"word/{part}.xml")) for part in ("document", "footnotes"))
    marks = body.xpath("//w:footnoteReference/@w:id", namespaces=WORD)
    return [notes.xpath("string(w:footnote[@w:id=$id])", id=mark, namespaces=WORD) for mark in marks]


def deliver(user, file, *steps, edges=()):
    steps = [step | {"document_ids": [file.id]} if step["id"] == "read" else step for step in steps]
    outputs = [{"name": "Memo", "format": "file", "description": "The memo", "from": "write"}]
    return run_agent(user, {"format": 1, "name": "Memo", "steps": steps, "edges": list(edges), "outputs": outputs})


@pytest.fixture
def report(user):
    return upload(user, "a.pdf", pdf_bytes(SALES, DEPOT))


@in_a_run
def test_each_citation_of_an_answer_is_a_footnote_with_its_own_page_and_quote(simulator, user, report):
    simulator(script=READING)
    write = {"id": "write", "type": "write_file", "file_name": "memo.docx", "content": "# Memo\n\nIn short: {{read}}"}
    run = deliver(user, report, READ, write, edges=[{"from": "read", "to": "write"}])
    assert footnotes_of(run) == [FROM_PAGE_2, FROM_PAGE_1]


@in_a_run
def test_an_agents_rewrite_of_its_tools_answer_says_how_its_quotes_were_chosen(simulator, user, report):
    tag = Citation(report.id, "a.pdf", 1).tag
    content = f"Sales are up {tag}.\n\nWe lose the depot {tag}. Quite so {tag}."
    simulator(script=[calls("read"), *READING, calls("save_file", name="memo.docx", content=content), says("Done.")])
    run = deliver(user, report, {"id": "write", "type": "agent", "prompt": "Write it."}, READ | {"tool_of": "write"})
    assert footnotes_of(run) == [
        FROM_PAGE_1,
        f"{FROM_PAGE_2} (closest to this wording)",
        f"{FROM_PAGE_1}; page 2: “{DEPOT}” (all that was quoted from it)",
    ]


def result(response, *quotes):
    return {
        "response": response,
        "sources": [{"rank": 1, "id": "a", "file_type": "pptx"}],
        "evidence": [{"rank": 1, "quote": quote, "page": page} for page, quote in enumerate(quotes, 1)],
        "quotes_by_citation": [[place] for place in range(len(quotes))],
    }


TAG = Citation("a", "a.pptx", 1).tag


def test_cells_with_the_same_words_keep_their_own_quotes():
    table = f"| Leeds | Yes {TAG} | Yes {TAG} |\n| York | Yes {TAG} |"
    notes = footnotes_for([table], [{"sources": "a field", "evidence": None}, result(table, "One", "Two", "Three")])
    assert [[(quote.unit, quote.page) for quote in note.quotes] for note in notes] == [
        [("slide", n)] for n in (1, 2, 3)
    ]


def test_a_long_passage_is_cut_down_to_the_sentence_that_matters():
    answer, filler = f"The depot closes in May {TAG}.", "Nothing else changed this year. " * 10
    [note] = footnotes_for([answer], [result(answer, f"{filler}{DEPOT} {filler}".strip())])
    assert note.quotes[0].text == f"… {DEPOT} …"
