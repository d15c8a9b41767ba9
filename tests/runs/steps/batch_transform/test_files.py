import io

import openpyxl
import pytest

from designer.definition.parsing import Invalid
from tests.support.batch import file_names, keyed, right_answer, table_of
from tests.support.engine import content_of, tickets_csv


def test_a_row_becomes_many_and_stays_once_if_it_yields_none(simulator, batch):
    simulator()
    run = batch("id,text\n1,K100000 and K100001\n2,nothing\n3,K100002\n", rows="many")
    assert [[row[0], *row[2:]] for row in table_of(run)[1:]] == [
        ["1", *right_answer(0)],
        ["1", *right_answer(1)],
        ["2", "", ""],
        ["3", *right_answer(2)],
    ]
    assert (run.status, run.outputs[0]["data"]) == ("completed", {"rows": 4, "failed": 0})


def test_a_split_adds_a_file_for_each_value_after_the_failed_rows(simulator, batch):
    simulator(poison="K100002")
    run = batch(tickets_csv(3) + tickets_csv(2, first=5).partition("\n")[2], split_by="Category")
    assert file_names(run) == [f"tickets-triage{end}.csv" for end in ("", "-failed", "-billing", "-delivery")]
    assert [row[0] for row in table_of(run, 3)] == ["id", "T-1", "T-6"]
    assert [part["name"] for part in run.outputs[0]["data"]["parts"]] == file_names(run)[2:]


def test_split_values_get_safe_and_distinct_names(simulator, batch):
    simulator()
    values = ["../a", "A/b", "a\\b", "", "failed", "é" * 300, "é" * 301]
    run = batch("team,text\n" + "".join(f"{value},K100000\n" for value in values), split_by="team", file_name="out")
    ends = ["_a", "A_b", "a_b (2)", "blank", "failed (2)", "é" * 30, "é" * 30 + " (2)"]
    assert file_names(run) == ["out.csv", *(f"out-{end}.csv" for end in ends)]
    assert [table_of(run, number)[1][0] for number in range(1, 8)] == values


def test_a_multiple_choice_is_filed_under_each_of_its_values(simulator, batch):
    simulator(script=[keyed({"tags": ["b", "a"]}, {"tags": ["b"]})])
    run = batch(
        tickets_csv(2), columns=[{"name": "tags", "type": "multi_choice", "choices": ["a", "b"]}], split_by="tags"
    )
    assert [[row[0] for row in table_of(run, part)[1:]] for part in (1, 2)] == [["T-0"], ["T-0", "T-1"]]


def test_too_many_values_keep_the_table_and_say_why_it_was_not_split(simulator, batch, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_PARTS", "3")
    simulator()
    run = batch(tickets_csv(5), split_by="id")
    assert (run.status, file_names(run)) == ("completed_with_warnings", ["tickets-triage.csv"])
    assert "BRANCHLINE_MAX_PARTS" in run.warnings[0]


def test_a_workbook_has_typed_cells_and_no_formula(simulator, batch):
    simulator()
    run = batch("id,text\n007,=K100042\n", columns=[{"name": "score", "type": "integer"}], file_name="Scores.xlsx")
    assert run.outputs[0]["text"] == "Wrote Scores.xlsx: 1 row."
    sheet = openpyxl.load_workbook(io.BytesIO(content_of(run.outputs[0]["files"][0]))).active
    assert [(cell.value, cell.data_type) for cell in sheet[2]] == [("007", "s"), ("=K100042", "s"), (42, "n")]


def test_another_format_is_refused(simulator, batch):
    simulator()
    with pytest.raises(Invalid, match=r"writes \.csv or \.xlsx"):
        batch(tickets_csv(1), file_name="out.docx")
