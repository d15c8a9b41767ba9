"""Ordinary workbooks and exports, from the upload to the delivered table."""

from pathlib import Path

import pytest

from designer.definition.parsing import Invalid
from tests.support.agents import agent
from tests.support.engine import example, queue_agent, rows_of, run_agent, upload

pytestmark = pytest.mark.django_db(transaction=True)

CASES = Path(__file__).parents[1] / "designer" / "files" / "tables" / "cases"
ALL = {"op": "top", "count": 9}


def case(user, name):
    return upload(user, name, (CASES / name).read_bytes())


def document(*operations, inputs=("f",)):
    step = {"id": "t", "type": "table", "source": "{{f}}", "operations": list(operations)}
    return agent(step, inputs=dict.fromkeys(inputs, "file"), outputs=[("t", "table")])


def lines(run, delimiter=","):
    """The header, then the rows."""
    assert run.outputs, run.error
    return ["|".join(row) for row in rows_of(run.outputs[0]["files"][0], delimiter)]


def total(*columns, by=None, fn="sum"):
    return {"op": "group", "by": [by] if by else [], "values": [{"name": "t", "fn": fn, "column": c} for c in columns]}


def sort(by, **settings):
    return {"op": "sort", "by": [by], **settings}


def since(column, value):
    return {"op": "filter", "column": column, "test": ">=", "value": value}


@pytest.mark.parametrize(
    ("name", "operation", "rows"),
    [
        ("rounded-by-format.xlsx", total("Hours", "Rate"), ["4.6|21.99%"]),
        ("thousands-format.xlsx", total("Sales"), ["3899"]),
        ("month-format.xlsx", total("Amount", by="Paid"), ["2023-03-05|1", "2024-03-05|2", "2024-01-09|4"]),
        ("chf.xlsx", total("Sales", fn="max"), ["CHF 1,200.00"]),
        ("merged-region.xlsx", total("Sales", by="Region"), ["North|600", "South|100"]),
        ("keys-accent-forms.csv", total("sales", by="city"), ["Orléans|15", "Lyon|7"]),
    ],
)
def test_totals(user, name, operation, rows):
    run = run_agent(user, document(operation), {"f": case(user, name)})
    assert (lines(run)[1:], run.status) == (rows, "completed")


@pytest.mark.parametrize(
    ("name", "operation", "first_cells"),
    [
        ("dates-d-mmm-yy.xlsx", sort("Due"), "B C A D"),
        ("dates-d-mmm-yy.xlsx", since("Due", "2024-02-01"), "A D"),
        ("dates-dd-mm-yyyy.xlsx", sort("Due"), "B C A D"),
        ("dates-two-digit-year.csv", sort("due"), "B C A D"),
        ("dates-two-digit-year.csv", since("due", "14/02/24"), "A D"),
        ("months.csv", sort("month"), "Jan 2024 Feb 2024 Mar 2024 Apr 2024"),
        ("times.csv", sort("start"), "d a b c"),
        ("lower-ampm.csv", sort("at"), "a b c"),
        ("amounts-with-code.csv", sort("amount", descending=True), "D B A C"),
        ("reais.csv", sort("v"), "c a b"),
        ("customers.csv", {"op": "dedupe", "by": ["email"]}, "1 2 3 5 6 7 8"),
        ("sums.csv", {"op": "filter", "column": "line_sum", "test": "!=", "value": "total", "value_is": "column"}, "B"),
    ],
)
def test_orders_and_choices_of_rows(user, name, operation, first_cells):
    run = run_agent(user, document(operation), {"f": case(user, name)})
    found = [line.partition("|")[0] for line in lines(run, ";" if name == "reais.csv" else ",")[1:]]
    assert (" ".join(found), run.status) == (first_cells, "completed")


@pytest.mark.parametrize(("other", "on"), [("join-days.csv", "Day"), ("join-accounts.csv", "Account")])
def test_a_workbook_joins_an_export(user, other, on):
    join = document({"op": "join", "table": "{{g}}", "on": on, "how": "inner"}, inputs="fg")
    run = run_agent(user, join, {"f": case(user, "join-left.xlsx"), "g": case(user, other)})
    assert (len(lines(run)) - 1, run.status) == (2, "completed")


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("two-header-rows.xlsx", "2023 Revenue"),
        ("two-header-rows-b.xlsx", "Budget Q2"),
        ("notes-above-header.xlsx", "Bay"),
    ],
)
def test_headers(user, name, column):
    header, *rows = lines(run_agent(user, document(ALL), {"f": case(user, name)}))
    assert (column in header.split("|"), len(rows)) == (True, 3)


def test_a_total_row_is_a_warning_only_where_a_sum_takes_it_in(user):
    given, summing = {"f": case(user, "total-row.csv")}, document(total("sales"))
    [warning] = run_agent(user, summing, given).warnings
    assert "“Total” in row 3 of total-row.csv looks like a total" in warning
    assert run_agent(user, document({"op": "select", "columns": ["sales"]}, total("sales")), given).warnings
    filtering = document({"op": "filter", "column": "shop", "test": "!=", "value": "Total"}, total("sales"))
    skipping = summing | {"steps": [summing["steps"][0] | {"total_row": "skip"}]}
    settled = [
        run_agent(user, summing, given | {"f.total_row": "skip"}),
        run_agent(user, filtering, given),
        run_agent(user, skipping, given),
        run_agent(user, summing, given | {"f.total_row": "keep"}),
    ]
    assert [(lines(run)[1], run.warnings) for run in settled] == [("300", [])] * 3 + [("600", [])]
    assert run_agent(user, document(ALL), given).status == "completed"


SUBTOTALS = "shop,sales\nQuay,5\nHill,20\nNorth total,25\nMill,30\nPier,40\nSouth total,70\n"


@pytest.mark.parametrize("total_row", ["auto", "skip"])
def test_a_subtotal_is_still_known_after_another_step_took_some_of_its_parts(user, total_row):
    first = {"op": "filter", "column": "sales", "test": ">", "value": 10}
    steps = [
        {"id": "some", "type": "table", "source": "{{f}}", "operations": [first]},
        {"id": "t", "type": "table", "source": "{{some}}", "operations": [total("sales")], "total_row": total_row},
    ]
    summing = agent(*steps, inputs={"f": "file"}, outputs=[("t", "table")])
    run = run_agent(user, summing, {"f": upload(user, "sales.csv", SUBTOTALS)})
    if total_row == "skip":
        assert (lines(run)[1], run.warnings) == ("90", [])
    else:
        assert "“North total”" in run.warnings[0] and "as do 1 more" in run.warnings[0]


@pytest.mark.parametrize(("setting", "rows", "warns"), [("", 6, True), ("skip", 4, False), ("keep", 6, False)])
@pytest.mark.parametrize(
    "step",
    [
        {"type": "batch_transform", "source": "{{f}}", "task": "Label it.", "columns": [{"name": "kind"}]},
        {"type": "write_file", "for_each": "{{f}}", "file_name": "{{row.shop}}.txt", "content": "{{row.sales}}"},
    ],
)
def test_a_step_that_goes_through_rows_warns_of_totals_until_they_are_settled(
    user, simulator, step, setting, rows, warns
):
    simulator()
    given = {"f": upload(user, "sales.csv", SUBTOTALS)} | ({"f.total_row": setting} if setting else {})
    run = run_agent(user, agent(step | {"id": "t"}, inputs={"f": "file"}, outputs=[("t", "file")]), given)
    assert (run.outputs[0]["data"]["rows"], "“North total” in row 3" in " ".join(run.warnings)) == (rows, warns)


@pytest.mark.parametrize(
    ("name", "operation", "words"),
    [("formulas-uncached.xlsx", total("Total"), "formula"), ("two-sheets.xlsx", ALL, "f.sheet=Summary")],
)
def test_what_a_reader_had_to_guess_is_a_warning(user, name, operation, words):
    run = run_agent(user, document(operation), {"f": case(user, name)})
    assert (run.status, words in " ".join(run.warnings)) == ("completed_with_warnings", True)


def test_a_guessed_encoding_gives_the_right_text_or_says_how_to(user):
    given = {"f": case(user, "cp1252-damaged-pounds.csv")}
    assert "f.encoding=" in run_agent(user, document(ALL), given).notices[0]
    assert "The refund of å£40" in lines(run_agent(user, document(ALL), given | {"f.encoding": "cp1252"}))[1]


def test_a_filter_that_takes_a_column_for_a_word_is_refused_before_the_run(user):
    operation = {"op": "filter", "column": "line_sum", "test": "!=", "value": "total"}
    with pytest.raises(Invalid, match="“total” is a column"):
        queue_agent(user, document(operation), {"f": case(user, "sums.csv")})


@pytest.mark.parametrize(
    ("name", "words", "setting", "rows"),
    [
        ("month-sheets.xlsx", "“February”, “March”", {"tickets.sheet": "*"}, 6),
        ("no-header.csv", "looks like data", {"tickets.header_row": 0}, 3),
    ],
)
def test_a_batch_warns_until_the_doubt_is_settled(user, simulator, name, words, setting, rows):
    simulator()
    given = {"tickets": case(user, name)}
    assert words in " ".join(run_agent(user, example("triage"), given).warnings)
    run = run_agent(user, example("triage"), given | setting)
    assert (run.status, run.outputs[0]["data"]["rows"]) == ("completed", rows)


def test_a_code_fence_is_not_sent_as_a_row(user, simulator):
    simulator()
    run = run_agent(user, example("triage"), {"tickets": case(user, "code-fence.csv")})
    assert run.outputs[0]["data"]["rows"] == 2
