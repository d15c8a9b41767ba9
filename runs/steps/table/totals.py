"""Rows that are themselves totals, and that a sum would count a second time."""

import re
from decimal import Decimal

from designer.definition.steps.table import Group
from designer.files.tables.totals import TOTAL_WORDS
from designer.formats.values import Kind
from designer.wording import counted
from runs.steps.table.frame import Frame, Remarks
from runs.steps.table.values import ColumnValues

_TOTAL = f"(?:{TOTAL_WORDS})"
_ALONE, _AT_AN_END = re.compile(rf"{_TOTAL}:?", re.I), re.compile(rf"{_TOTAL}\b.{{0,40}}|.{{0,40}}\b{_TOTAL}:?", re.I)
_LABEL_COLUMNS = 6
_ROUNDING = Decimal("0.002")  # a total of unrounded figures differs a little from the sum of the rounded ones


def without_totals(operation: Group, frame: Frame, remarks: Remarks) -> Frame:
    """The rows to group. Totals stay among them, with a warning, until the user says what they are."""
    by = {frame.position(name) for name in operation.by}
    measured = [value.column for value in operation.values if value.column and value.fn in ("sum", "mean", "max")]
    if frame.total_row == "keep" or not measured or not (labels := _labels(frame)):
        return frame
    if frame.total_row != "skip":  # a total that is a group of its own adds to no other
        labels = {row: (at, label) for row, (at, label) in labels.items() if at not in by}
    rows = sorted({row for name in dict.fromkeys(measured) for row in _adding_up(ColumnValues.of(frame, name), labels)})
    if not rows:
        return frame
    first = f"“{labels[rows[0]][1].strip()}” in row {frame.cells.index[rows[0]]:,} of {frame.name}"
    if frame.total_row == "skip":
        remarks.notes.append(f"Left out {counted(len(rows), 'total row')}, starting with {first}.")
        return frame.with_rows(frame.cells.drop(frame.cells.index[rows]))
    more = f", as do {len(rows) - 1:,} more" if rows[1:] else ""
    remarks.warnings.append(
        f"{first} looks like a total{more}, and was counted with the other rows. "
        "Set “Total rows” to skip or keep, on the file (total_row) or on the step."
    )
    return frame


def _labels(frame: Frame) -> dict[int, tuple[int, str]]:
    """By a row's position: the column and the cell that call it a total."""
    found: dict[int, tuple[int, str]] = {}
    for at in range(min(len(frame.columns), _LABEL_COLUMNS)):
        cells = frame.cells[at].tolist()
        if named := {cell for cell in set(cells) if len(cell) < 60 and _AT_AN_END.fullmatch(cell.strip())}:
            found = {row: (at, cell) for row, cell in enumerate(cells) if cell in named} | found
    return found


def _adding_up(values: ColumnValues, labels: dict[int, tuple[int, str]]) -> list[int]:
    """The labelled rows that hold the sum of the rows above or of all others, or that are a table's one plain Total."""
    if not labels:
        return []
    keys = values.reading.keys_in(values.reading.styles[0])
    numbers = [Decimal(key.value) if key.kind == Kind.NUMBER else None for key in map(keys.__getitem__, values.cells)]  # type: ignore[arg-type]
    everything = sum((number for row, number in enumerate(numbers) if number and row not in labels), Decimal())
    plain = [row for row, (_, label) in labels.items() if _ALONE.fullmatch(label.strip())]
    last = [row for row in plain if len(plain) == 1 and values.cells.index[row] == values.cells.index.max()]
    found, above = [], Decimal()
    for row, number in enumerate(numbers):
        if number is None:
            continue
        sums = (above, everything) if row in labels else ()
        if row in last or any(total and abs(number - total) <= abs(total) * _ROUNDING for total in sums):
            found.append(row)
            above = Decimal()
        else:
            above += number
    return found
