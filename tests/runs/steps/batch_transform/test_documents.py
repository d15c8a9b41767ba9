import pytest

from tests.support.batch import keyed, new_cells, table_of
from tests.support.documents import fact, pdf_bytes, report
from tests.support.engine import example, run_agent, tickets_csv, upload

COLUMNS = [{"name": "ref"}, {"name": "clause", "type": "quote"}]


@pytest.fixture
def extract(user, transactional_db):
    def run(documents):
        agent = example("triage")
        agent["inputs"][0]["type"] = "files"
        agent["steps"][0]["columns"] = COLUMNS
        return run_agent(user, agent, {"tickets": [upload(user, *document) for document in documents]})

    return run


def test_sixty_documents_give_sixty_rows_each_with_its_own_quote(simulator, extract):
    simulator()
    documents = [(f"{n}.txt", report(500, [n], seed=n)) for n in range(58)]
    documents += [("58.pdf", pdf_bytes("The first page.", fact(58))), ("long.txt", report(120_000, [59]))]
    run = extract(documents)
    header, *rows = table_of(run)
    assert (run.status, header) == ("completed", ["document", "ref", "clause", "clause_page"])
    assert [row[:3] for row in rows] == [[name, f"K{n:06}", fact(n)] for n, (name, _) in enumerate(documents)]
    assert rows[58][3] == "2" and 14 <= int(rows[59][3]) <= 18


def test_an_unreadable_document_is_a_failed_row(simulator, extract):
    simulator()
    run = extract([("broken.pdf", b"%PDF-1.4 nothing"), ("same.txt", fact(1)), ("same.txt", fact(2)), ("e.txt", " ")])
    assert [row[:2] for row in table_of(run)[1:]] == [
        ["broken.pdf", ""],
        ["same.txt", "K000001"],
        ["same.txt", "K000002"],
        ["e.txt", ""],
    ]
    assert run.status == "completed_with_warnings"
    assert [row[0] in row[-1] for row in table_of(run, 1)[1:]] == [True, True]


def test_a_made_up_quote_reaches_no_file(simulator, extract):
    simulator(script=[keyed({"ref": "A", "clause": "Liability is unlimited."})])
    assert "not in the text word for word" in extract([("a.txt", fact(1))]).error


def test_the_parts_of_a_split_give_one_row_each(simulator, user, transactional_db):
    simulator()
    agent = example("triage")
    agent["steps"][0]["split_by"] = "category"
    summary = {"id": "sum", "type": "batch_transform", "source": "{{triage.parts}}", "task": "Sum the group up."}
    agent["steps"].append(summary | {"columns": [{"name": "ref"}]})
    agent["edges"], agent["outputs"][0]["from"] = [{"from": "triage", "to": "sum"}], "sum"
    run = run_agent(user, agent, {"tickets": upload(user, "t.csv", tickets_csv(7))})
    assert new_cells(run, old=0)[:3] == [
        ["t-triage-billing.csv", "K100005"],
        ["t-triage-delivery.csv", "K100006"],
        ["t-triage-returns.csv", "K100002"],
    ]


def test_a_document_that_the_endpoint_refuses_as_too_long_is_read_in_parts(simulator, extract):
    model = simulator(context=3_000)
    run = extract([("a.txt", report(24_000, [7]))])
    assert (run.status, table_of(run)[1][:3]) == ("completed", ["a.txt", "K000007", fact(7)])
    assert model.stats()["status_400"] >= 1
