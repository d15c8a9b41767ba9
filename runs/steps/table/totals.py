"""Rows that are themselves totals, and that a sum would count a second time."""

import re
from decimal import Decimal

from designer.definition.steps.table import Group
from designer.formats.tables.totals import TOTAL_WORDS
from designer.wording import counted
from runs.steps.table.frame import Frame, Remarks
from runs.steps.table.values import ColumnValues

_TOTAL = f"(?:{TOTAL_WORDS})"
_ALONE, _AT_AN_END = re.compile(rf"{_TOTAL}:?", re.I), re.compile(rf"{_TOTAL}\b.{{0,40}}|.{{0,40}}\b{_TOTAL}:?", re.I)
_LABEL_COLUMNS = 6
_ROUNDING = Decimal("0.002")  # a total of unrounded figures differs a little from the sum of the rounded ones


def without_totals(operation: Group, frame: Frame, remarks: Remarks) -> Frame:
    """The rows to group. Totals stay among them, with a warning, until the user says what they are."""
    measured = [value.column for value in operation.values if value.column and value.fn in ("sum", "mean", "max")]
    if frame.total_row == "keep" or not measured:
        return frame
    labels = _labels(frame)
    columns = [ColumnValues.of(frame, name) for name in dict.fromkeys(measured)]
    if not labels and frame.had_totals:  # an earlier operation may have dropped the column that said so
        labels = dict.fromkeys(range(len(frame.cells)), (-1, ""))
    if frame.total_row != "skip":  # a total that is a group of its own adds to no other
        by = {frame.position(name) for name in operation.by}
        labels = {row: (at, label) for row, (at, label) in labels.items() if at not in by}
    # Further along a row, the bare word may be a value, such as a kind of loss.
    plain = {
        row
        for row, (at, label) in labels.items()
        if _ALONE.fullmatch(label.strip()) and not "".join(frame.cells.iloc[row, :at]).strip()
    }
    if not (rows := sorted({row for values in columns for row in _adding_up(values, labels, plain)})):
        return frame
    label = labels[rows[0]][1].strip() or columns[0].cells.iloc[rows[0]]
    first = f"“{label}” in row {frame.cells.index[rows[0]]:,} of {frame.name}"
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


def _adding_up(values: ColumnValues, labels: dict[int, tuple[int, str]], plain: set[int]) -> list[int]:
    """The rows among `labels` that are `plain` totals, or that hold the sum of the rows above or of all others."""
    if not labels:
        return []
    keys = values.reading.keys_in(values.reading.styles[0])
    numbers = [key.value if isinstance(key.value, Decimal) else None for key in map(keys.__getitem__, values.cells)]
    named = {row for row, (_, label) in labels.items() if label}
    everything = sum((number for row, number in enumerate(numbers) if number and row not in named), Decimal())
    found, above, count = [], Decimal(), 0
    for row, number in enumerate(numbers):
        if number is None:
            continue
        if row in named:
            sums = [above, everything]
        else:
            sums = [everything - number, *([above] if count > 1 else [])] if row in labels else []
        if row in plain or any(total and abs(number - total) <= abs(total) * _ROUNDING for total in sums):
            found.append(row)
            above, count = Decimal(), 0
        else:
            above, count = above + number, count + 1
    return found
