import io
from datetime import date

import openpyxl
import pytest

from designer.definition.parsing import Invalid
from designer.errors import UserError
from runs.engine.control import answer_question
from tests.support.agents import agent, question, says
from tests.support.engine import events, resume, rows_of, run_agent, upload
from tests.support.reviews import CLAIMS, LABELS, claims_review, file_review

pytestmark = pytest.mark.django_db(transaction=True)

HEADER = "id,note,amount,kind,decision\n"
ROWS = ['007,"Taxi,\nlate",10,travel,approve\n', "008,'=1+1,20,travel,approve\n", "009,Hotel,30,travel,approve\n"]
EDITED = HEADER + "".join(ROWS)


@pytest.fixture
def waiting(user, simulator):
    simulator(script=[LABELS])
    return run_agent(user, claims_review(), {"claims": upload(user, "claims.csv", CLAIMS)})


def delivered(run):
    assert (run.status, run.warnings) == ("completed", [])
    return rows_of(run.outputs[0]["files"][0])


@pytest.mark.parametrize("word", ["approve", " Reject"])
def test_one_word_decides_every_row(waiting, word):
    [asked] = waiting.questions
    assert (asked["answer"], asked["rows"]) == ("rows", 3)
    assert asked["columns"][3] == {"name": "kind", "type": "choice", "choices": ["travel", "other"], "editable": True}
    header, *rows = delivered(resume(waiting, answers={"ask": word}))
    assert (header[-1], rows[0][:2]) == ("decision", ["007", "Taxi,\nlate"])
    assert [row[-1] for row in rows] == [word.strip().lower()] * 3


def test_a_table_that_a_spreadsheet_sorted_and_saved_gives_only_the_real_edits(waiting, user):
    saved = 'Decision;ID;note;amount;kind\r\nREJECT;9;Hotel;30,00;travel\r\napprove;8;=1+1;20,5;Other\r\napprove;7;"Taxi,\r\nlate";10;travel\r\n'  # noqa: E501
    run = resume(waiting, answers={"ask": upload(user, "edited.csv", saved)})
    assert delivered(run)[1:] == [
        ["007", "Taxi,\nlate", "10", "travel", "approve"],
        ["008", "'=1+1", "20.5", "other", "approve"],
        ["009", "Hotel", "30", "travel", "reject"],
    ]
    assert run.outputs[0]["data"] == {"rows": 3, "approved": 2, "rejected": 1}
    [reviewed] = events(run, "rows.reviewed")
    assert reviewed["data"]["changes"] == [
        {"row": 2, "column": "amount", "before": "20", "after": "20.5"},
        {"row": 2, "column": "kind", "before": "travel", "after": "other"},
    ]


def test_a_table_that_will_not_do_is_refused_and_the_question_stays(waiting, user):
    refusals = {
        EDITED.replace(",20,", ",twenty,"): "Row 2 of edited.csv: amount is “twenty”, which is not a number",
        EDITED.replace("30,travel", "30,food"): "not one of travel, other",
        EDITED.replace("Hotel", "Inn"): "Its “note” is “Inn”, where that row had “Hotel”",
        EDITED.replace("30,travel,approve", "30,travel,"): "Row 3 of edited.csv has no decision",
        EDITED.replace("decision", "decison"): "has a column “decison”",
        EDITED.replace("amount", "sum"): "has no column “amount”",
        HEADER + ROWS[0]: "lacks 2 rows of the 3",
        EDITED + ROWS[2]: "Row 4 of edited.csv is none of the rows",
    }
    for content, told in refusals.items():
        with pytest.raises(UserError, match=told):
            answer_question(waiting, user, "ask", upload(user, "edited.csv", content).id)
    with pytest.raises(UserError, match="or give the edited table"):
        answer_question(waiting, user, "ask", "fine")
    assert not waiting.answers.exists()


def test_an_answer_in_advance_that_does_not_fit_says_why(user):
    inputs, wrong = {"claims": upload(user, "claims.csv", CLAIMS)}, upload(user, "other.csv", "a,b\n1,2\n")
    run = run_agent(user, file_review(), inputs, {"ask": wrong})
    assert run.status == "waiting"
    assert "other.csv has no column “id”" in run.questions[0]["unused_answer"]


def test_where_all_may_be_edited_rows_may_be_added_and_no_decisions_means_approval(user):
    inputs = {"claims": upload(user, "claims.csv", "name,decision\nLate,old\n")}
    edited = upload(user, "edited.csv", "name,decision\nSlow,old\nPrice,new\n")
    assert delivered(run_agent(user, file_review(), inputs, {"ask": edited})) == [
        ["name", "decision", "decision_2"],
        ["Slow", "old", "approve"],
        ["Price", "new", "approve"],
    ]


def test_a_workbooks_column_is_checked_only_if_its_cells_are_written_plainly(user):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["code", "amount", "share", "day"], ["007", 1.25, 0.5, date(2026, 3, 1)]):
        book.active.append(row)
    book.active["C2"].number_format = "0%"
    book.save(saved)
    [asked] = run_agent(user, file_review(), {"claims": upload(user, "claims.xlsx", saved.getvalue())}).questions
    assert [column["type"] for column in asked["columns"]] == ["text", "number", "text", "date"]


def test_with_no_rows_nobody_is_asked(user):
    run = run_agent(user, file_review(), {"claims": upload(user, "claims.csv", "id,note\n")})
    assert (delivered(run), events(run, "question.asked")) == ([["id", "note", "decision"]], [])


def test_what_cannot_be_reviewed_is_refused_before_the_run(user):
    inputs = {"claims": upload(user, "claims.csv", CLAIMS)}
    with pytest.raises(Invalid, match="has no column “sum”"):
        run_agent(user, file_review(editable=["sum"]), inputs)
    with pytest.raises(Invalid, match="needs a table"):
        run_agent(user, agent(question(answer="rows"), outputs=[("ask", "table")]))
    inputs = {"claims": upload(user, "claims.csv", "id\n" + "1\n" * 10_001)}
    with pytest.raises(Invalid, match="over the limit of 10,000 rows"):
        run_agent(user, file_review(), inputs)


@pytest.mark.parametrize("variable", ["BRANCHLINE_MAX_REVIEW_ROWS", "BRANCHLINE_MAX_REVIEW_BYTES"])
def test_the_limits_of_a_review_are_settings(user, monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    with pytest.raises(Invalid, match=f"over the limit of 1 .* raise {variable}"):
        run_agent(user, file_review(), {"claims": upload(user, "claims.csv", CLAIMS)})


def test_rejected_rows_are_no_choices_and_a_later_review_offers_the_rest(user, simulator):
    simulator(script=[says({"r1": {"theme": "Late"}})])
    listed = {"table": "{{ask}}", "column": "name"}
    column = {"name": "theme", "type": "choice", "choices_from": listed, "choices": ["other"]}
    label = {"id": "label", "type": "batch_transform", "source": "{{answers}}", "task": "Label.", "columns": [column]}
    steps = question(answer="rows", source="{{themes}}"), label, question("check", answer="rows", source="{{label}}")
    document = agent(*steps, inputs={"themes": "file", "answers": "file"}, outputs=[("check", "table")])
    inputs = {"themes": upload(user, "t.csv", "name\nLate\nOdd\n"), "answers": upload(user, "a.csv", "answer\nSlow\n")}
    edited = upload(user, "edited.csv", "name,decision\nLate,approve\nOdd,reject\n")
    [asked] = run_agent(user, document, inputs, {"ask": edited}).questions
    assert (asked["step"], asked["columns"][1]["choices"]) == ("check", ["Late", "other"])


def after_a_review(user, operations, last, output):
    steps = [question(answer="rows", source="{{themes}}")]
    if operations:
        steps.append({"id": "tidy", "type": "table", "source": "{{ask}}", "operations": operations})
    document = agent(*steps, *last("{{%s}}" % steps[-1]["id"]), inputs={"themes": "file"}, outputs=[output])  # noqa: UP031
    edited = upload(user, "edited.csv", "name,decision\nLate,approve\nOdd,reject\n")
    return run_agent(user, document, {"themes": upload(user, "t.csv", "name\nLate\nOdd\n")}, {"ask": edited})


SORTED = [{"op": "sort", "by": ["name"]}, {"op": "compute", "name": "n", "formula": "1"}]


def test_rejected_rows_are_no_choices_after_a_table_step_either(user, simulator):
    simulator(script=[says({"r1": {"theme": "Late"}, "r2": {"theme": "Late"}})])

    def labelling(source):
        column = {"name": "theme", "type": "choice", "choices_from": {"table": source, "column": "name"}}
        label = {"id": "label", "type": "batch_transform", "source": "{{themes}}", "task": "Do.", "columns": [column]}
        return label, question("check", answer="rows", source="{{label}}")

    [asked] = after_a_review(user, SORTED, labelling, ("check", "table")).questions
    assert asked["columns"][1]["choices"] == ["Late"]


@pytest.mark.parametrize(
    ("operations", "content", "names"),
    [
        ([], "Approved", ["Late.txt"]),
        (SORTED, "Approved", ["Late.txt"]),
        ([], "We {{row.decision}} it", ["Late.txt", "Odd.txt"]),
        ([{"op": "filter", "formula": "decision <> 'approve'"}], "Sorry", ["Odd.txt"]),
    ],
)
def test_a_rejected_row_gets_a_file_only_if_the_decision_is_looked_at(user, operations, content, names):
    step = {"id": "file", "type": "write_file", "file_name": "{{row.name}}.txt", "content": content}
    run = after_a_review(user, operations, lambda source: [step | {"for_each": source}], ("file", "file"))
    assert (run.status, [file["name"] for file in run.outputs[0]["files"]]) == ("completed", names)


def test_amounts_in_a_csv_file_are_checked_as_numbers(user):
    document = agent(
        question(answer="rows", source="{{claims}}"), inputs={"claims": "file"}, outputs=[("ask", "table")]
    )
    claims = upload(user, "c.csv", "id,amount,version\n1,10.50,1.2\n2,7,1.2.1\n3,,2\n")
    run = run_agent(user, document, {"claims": claims})
    assert [column["type"] for column in run.questions[0]["columns"]] == ["text", "number", "text"]
    edited = upload(user, "e.csv", "id,amount,version\n1,1O.50,1.2\n2,7,1.2.1\n3,,2\n")
    with pytest.raises(UserError, match="amount"):
        answer_question(run, user, "ask", edited)
