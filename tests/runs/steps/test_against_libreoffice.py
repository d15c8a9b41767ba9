"""Awkward but ordinary workbooks, saved by LibreOffice. Its own SUM and RANK say what is right."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pytest

from tests.support.engine import rows_of, run_agent, upload
from tests.support.libreoffice import saved_as
from tests.support.tables import workbook

AMOUNTS = [1499.4, 0.4, 10400.125, -85.5, 950]
DAYS = [date(2024, 3, 5), date(2023, 12, 2), date(2024, 1, 11), date(1999, 11, 2), date(2023, 3, 5)]
CLOCK = [time(9, 30), time(13), time(0, 5), time(10, 15, 30), time(10, 15)]
LENGTHS = [timedelta(hours=hours) for hours in (26.5, 3, 100, 9.25, 0.5)]


def hide_a_row(sheet):
    sheet.row_dimensions[3].hidden = True


def use_the_1904_calendar(sheet):
    sheet.parent.epoch = datetime(1904, 1, 1)


# Each has the values, their format, the rows above the header, and a last touch.
BOOKS = {
    "whole": (AMOUNTS, "0"),
    "thousands": (AMOUNTS, '#,##0,"k"'),
    "accounting": (AMOUNTS, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'),
    "euros": (AMOUNTS, "#,##0\\ [$€-407];[Red]\\-#,##0\\ [$€-407]"),
    "francs": (AMOUNTS, "[$CHF] #,##0.00"),
    "credits": (AMOUNTS, '#,##0.00 "Dr";#,##0.00 "Cr"'),
    "units": (AMOUNTS, '0.0 "kg"'),
    "scientific": (AMOUNTS, "0.0E+00"),
    "fractions": (AMOUNTS, "# ?/?"),
    "percent": ([0.0449, 1.25, -0.003, 0.5, 0.045], "0%"),
    "three-decimals": ([1.234, 12.345, 0.125, 2.5, 100.001], "0.000"),
    "formulas": (["=1/3", "=2/3", "=10*1.1", "=0.1+0.2", "=-22/7"], "0.00"),
    "titled": (AMOUNTS, "#,##0", [["Sales report"], ["Made on", date(2024, 4, 1)], []]),
    "hidden": (AMOUNTS, "0.0", [], hide_a_row),
    "day-first": (DAYS, "dd/mm/yy"),
    "no-year": (DAYS, "d-mmm"),
    "weekdays": (DAYS, "[$-40C]dddd d mmmm yyyy", [], use_the_1904_calendar),
    "moments": ([datetime.combine(DAYS[0], at) for at in CLOCK], "m/d/yyyy"),
    "clock": (CLOCK, "h:mm AM/PM"),
    "lengths": (LENGTHS, "[h]:mm"),
}


def book(values, number_format, above=(), last_touch=None):
    top = len(above) + 2
    cells = f"Data!B{top}:B{top + 4}"
    answers = [f"=SUM({cells})", *(f"=RANK(Data!B{top + row},{cells},1)" for row in range(5))]
    rows = [[name, (value, number_format)] for name, value in zip("abcde", values, strict=True)]
    return workbook(last_touch, Data=[*above, ["name", "value"], *rows], Answers=[[(each, "0.00") for each in answers]])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    files = {f"{name}.xlsx": book(*recipe) for name, recipe in BOOKS.items()}
    return {kind: saved_as(kind, files, tmp_path_factory.mktemp(kind)) for kind in ("xlsx", "xls", "ods")}


def agent(operations):
    return {
        "format": 1,
        "name": "Check",
        "inputs": [{"name": "book", "type": "file"}],
        "steps": [{"id": name, "type": "table", "source": "{{book}}", "operations": [op]} for name, op in operations],
        "edges": [{"from": "order", "to": "sum"}] * (len(operations) - 1),
        "outputs": [{"name": name, "format": "table", "from": name} for name, _ in operations],
    }


@pytest.mark.parametrize("name", BOOKS)
def test_sums_and_orders_are_those_of_libreoffice(saved, name, user, transactional_db):
    total, *ranks = next(openpyxl.load_workbook(saved["xlsx"][name], data_only=True)["Answers"].values)
    operations = [("order", {"op": "sort", "by": ["value"]})]
    if isinstance(BOOKS[name][0][0], float | str):
        operations.append(("sum", {"op": "group", "values": [{"name": "sum", "fn": "sum", "column": "value"}]}))
    for kind, files in saved.items():
        run = run_agent(user, agent(operations), {"book": upload(user, f"book.{kind}", files[name].read_bytes())})
        assert (run.error, bool(run.warnings)) == (None, name == "hidden"), kind
        order, *sums = (rows_of(output["files"][0])[1:] for output in run.outputs)
        assert [row[0] for row in order] == [letter for _, letter in sorted(zip(ranks, "abcde", strict=True))], kind
        for [[text]] in sums:
            ours = Decimal(re.sub(r"[^\d.-]", "", text)) / (100 if "%" in text else 1)
            assert float(ours) == pytest.approx(total, rel=1e-12), kind
