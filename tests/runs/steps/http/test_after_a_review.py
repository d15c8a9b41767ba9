"""Rows that a reviewer rejected stay unsent, whatever lies between the review and the send."""

import pytest

from tests.support.agents import agent, question
from tests.support.engine import resume, run_agent, upload
from tests.support.outside import http

pytestmark = pytest.mark.django_db(transaction=True)

REVIEW = question(answer="rows", source="{{rows}}", editable=["note"])
COMPUTE = {"op": "compute", "name": "twice", "formula": "id * 2"}


def reviewed(server, operation, source="{{shaped}}"):
    shaped = {"id": "shaped", "type": "table", "source": "{{ask}}", "operations": [operation]}
    send = http(server.url, method="POST", for_each=source, body="{{row.id}} {{row.note}}")
    return agent(REVIEW, shaped, send, inputs={"rows": "file"}, outputs=[("call", "table")])


def run_with(user, document, rows="id,note\n1,a\n2,b\n", answer="id,note,decision\n1,a,approve\n2,b,reject\n"):
    answers = {"ask": upload(user, "answer.csv", answer)}
    return run_agent(user, document, {"rows": upload(user, "rows.csv", rows)}, answers=answers)


def bodies(server):
    return sorted(seen.body.decode() for seen in server.seen)


@pytest.mark.parametrize(
    ("operation", "source", "sent"),
    [
        (COMPUTE, "{{shaped}}", "1 a"),
        ({"op": "sql", "query": "select decision, id, note from source"}, "{{shaped.table}}", "1 a"),
        ({"op": "sql", "query": "select id, note from source where decision = 'approve'"}, "{{shaped}}", "1 a"),
        ({"op": "sql", "query": "select * from source where decision = 'reject'"}, "{{shaped}}", "2 b"),
        ({"op": "filter", "column": "decision", "test": "==", "value": "reject"}, "{{shaped}}", "2 b"),
        ({"op": "filter", "formula": "decision = 'reject'"}, "{{shaped}}", "2 b"),
        ({"op": "filter", "formula": "decision = 'reject'"}, "{{ask}}", "1 a"),
    ],
)
def test_rejected_rows_are_sent_only_if_they_were_picked_out(user, desk, operation, source, sent):
    run = run_with(user, reviewed(server := desk(), operation, source))
    assert (run.status, bodies(server)) == ("completed", [sent])


def test_the_files_own_decision_column_is_not_the_reviews(user, desk):
    rows = "id,note,decision\n1,a,reject\n2,b,approve\n"
    answer = "id,note,decision,decision_2\n1,a,reject,approve\n2,b,approve,reject\n"
    run_with(user, reviewed(server := desk(), COMPUTE), rows, answer)
    assert bodies(server) == ["1 a"]


@pytest.mark.parametrize("source", ["{{shaped}}", "{{rows}}"])
def test_a_table_without_the_decision_is_a_caution(user, desk, source):
    run = run_with(user, reviewed(desk(), {"op": "select", "columns": ["id", "note"]}, source))
    assert "also sends the rows that were rejected" in " ".join(run.warnings)


def test_a_row_that_is_edited_in_a_second_review_is_not_sent_again(user, desk):
    listed = [{"id": 1, "note": "a"}]
    source, server = desk(lambda seen: listed), desk()
    send = http(server.url, method="POST", for_each="{{ask}}", body="{{row.id}} {{row.note}}")
    document = agent(http(source.url, "fetch"), REVIEW | {"source": "{{fetch}}"}, send, outputs=[("call", "table")])
    run = resume(run_agent(user, document), answers={"ask": "approve"})
    listed.append({"id": 2, "note": "b"})
    assert resume(run, redo=["fetch"]).status == "waiting"
    resume(run, answers={"ask": upload(user, "again.csv", "id,note\n1,edited\n2,b\n")})
    assert (bodies(server), run.warnings[0].startswith("1 row changed")) == (["1 a", "2 b"], True)
