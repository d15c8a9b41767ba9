"""Rows that are themselves totals, and that an operation would take for rows like the others."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from designer.definition.steps.table_operations import Compute, Filter, Group, Operation, Pivot, Select, Sort, Sql
from designer.formats.sql.reading import read_formula
from designer.formats.tables.totals import TOTAL_STEM, TOTAL_WORDS
from designer.formats.values import Kind, read_cell
from designer.wording import counted
from runs.steps.table.frame import Frame, Remarks
from runs.steps.table.values import ColumnValues, filled

_TOTAL = f"(?:{TOTAL_WORDS})"
_ALONE, _AT_AN_END = re.compile(rf"{_TOTAL}:?", re.I), re.compile(rf"{_TOTAL}\b.{{0,40}}|.{{0,40}}\b{_TOTAL}:?", re.I)
_LABEL_COLUMNS, _COLUMNS_ADDED_UP = 6, 3
_ROUNDING = Decimal("0.002")  # a total of unrounded figures differs a little from the sum of the rounded ones


class Label(NamedTuple):
    """The cell that calls its row a total."""

    column: int
    text: str
    is_first: bool  # of the row's filled cells


def without_totals(operation: Operation, frame: Frame, remarks: Remarks) -> Frame:
    """The rows to work on. Totals stay among them, with a warning, until the user says what they are."""
    if frame.total_row == "keep":
        return frame
    measured: list[int] = []
    harmless: Iterable[str] = ()  # a label in one of these columns still tells its row from the others
    match operation:
        case Group():
            names = (value.column for value in operation.values if value.fn in ("sum", "mean", "max"))
            measured = [frame.position(name) for name in names if name]
            harmless, harm = operation.by, "was counted with the other rows"
        case Pivot():
            measured = [frame.position(operation.value)] if operation.value and operation.fn != "count" else []
            harmless, harm = [*operation.rows, operation.columns], "was counted with the other rows"
        case Sql():
            harm = "was queried with the other rows"
        case Compute() | Filter() if operation.formula and read_formula(operation.formula).spans_rows:
            harm = "was counted with the other rows"
        case Select():
            harmless, harm = operation.columns, "lost its label, so later operations take it for a row like the others"
        case Sort():
            harm = "was sorted in among the other rows"
        case _:
            return frame
    kept_apart = set() if frame.total_row == "skip" else set(map(frame.position, harmless))
    if not (totals := find_totals(frame, measured, kept_apart)):
        return frame
    row, label = next(iter(totals.items()))
    first = f"“{label.text.strip()}” in row {frame.row(row)[0]:,} of {frame.name}"
    if frame.total_row == "skip":
        remarks.notes.append(f"Left out {counted(len(totals), 'total row')}, starting with {first}.")
        return frame.with_rows("NOT " + frame.db.among("rowid::VARCHAR", map(str, totals)))
    more = f", as do {len(totals) - 1:,} more" if len(totals) > 1 else ""
    remarks.warnings.append(
        f"{first} looks like a total{more}, and {harm}. "
        "Set “Total rows” to skip or keep, on the file (total_row) or on the step."
    )
    return frame


def find_totals(frame: Frame, measured: list[int], ignored: set[int]) -> dict[int, Label]:
    """By position, the totals of the `measured` columns, or of any. Labels in the `ignored` columns don't count."""
    labels = {row: label for row, label in _labels(frame).items() if label.column not in ignored}
    # Further along a row, the bare word may be a value, such as a kind of loss.
    certain = {
        row
        for row, label in labels.items()
        if label.text in frame.total_labels or (label.is_first and _ALONE.fullmatch(label.text.strip()))
    }
    columns = dict.fromkeys(measured or _beside(frame, labels)) if labels else {}
    rows = {row for at in columns for row in _adding_up(ColumnValues(frame, frame.columns[at]), labels, certain)}
    return {row: labels[row] for row in sorted(rows)}


def _labels(frame: Frame) -> dict[int, Label]:
    found: dict[int, Label] = {}
    searched = {column.cell for column in frame.columns[:_LABEL_COLUMNS]} - frame.db.without_totals
    if not searched:
        return found
    # One search of each row is quicker than one of each cell.
    stem, short = f"'(?i){TOTAL_STEM.pattern}'", (f"if(length({cell}) < 60, {cell}, '') AS {cell}" for cell in searched)
    hits = frame.db.create(
        f"SELECT {', '.join(short)} FROM {frame.table} WHERE regexp_matches(concat({', '.join(searched)}), {stem})"
    )
    for at, column in enumerate(frame.columns[:_LABEL_COLUMNS]):
        if column.cell in frame.db.without_totals:
            continue
        values = ColumnValues(frame, column)
        likely = frame.db.stream(
            f"SELECT DISTINCT {column.cell} FROM {hits} WHERE regexp_matches({column.cell}, {stem})"
        )
        if not (named := [cell for (cell,) in likely if _AT_AN_END.fullmatch(cell.strip())]):
            frame.db.without_totals.add(column.cell)
            continue
        before = filled(f"concat({', '.join([each.cell for each in frame.columns[:at]] or ['NULL'])})")
        rows = frame.db.execute(
            f"SELECT rowid, {column.cell}, NOT {before} FROM {frame.table} WHERE {values.among(named)}"
        )
        found = {row: Label(at, cell, is_first) for row, cell, is_first in rows} | found
    return found


def _beside(frame: Frame, labels: dict[int, Label]) -> list[int]:
    """The first columns in which the last labelled row has a number to the right of its label."""
    row = max(labels)
    cells = list(enumerate(frame.row(row)[1]))[labels[row].column + 1 :]
    return [at for at, cell in cells if read_cell(cell).key.kind in (Kind.NUMBER, Kind.TIME)][:_COLUMNS_ADDED_UP]


def _adding_up(values: ColumnValues, labels: dict[int, Label], certain: set[int]) -> list[int]:
    """The labelled rows that are `certain` totals, or that hold the sum of the rows above or of all others."""
    keys = (
        {}
        if values.plain and values.plain.kind in ("integer", "number")
        else values.reading.keys_in(values.reading.styles[0])
    )

    def numbers() -> Iterator[tuple[int, Decimal | None]]:
        for row, cell in values.frame.db.stream(f"SELECT rowid, {values.cell} FROM {values.frame.table}"):
            value = keys[cell].value if keys else cell and Decimal(cell)
            yield row, value if isinstance(value, Decimal) else None

    everything = sum((number for row, number in numbers() if number and row not in labels), Decimal())
    found, above = [], Decimal()
    for row, number in numbers():
        if number is None:
            continue
        sums = [above, everything] if row in labels else []
        if row in certain or any(total and abs(number - total) <= abs(total) * _ROUNDING for total in sums):
            found.append(row)
            above = Decimal()
        else:
            above += number
    return found
