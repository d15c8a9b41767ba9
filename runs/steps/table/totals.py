"""Rows that are themselves totals, and that an operation would take for rows like the others."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from designer.definition.steps.table import Group, Operation, Select, Sort
from designer.formats.tables.totals import TOTAL_STEM, TOTAL_WORDS
from designer.formats.values import Kind, read_cell
from designer.wording import counted
from runs.steps.table.frame import Frame, Remarks
from runs.steps.table.values import ColumnValues

_TOTAL = f"(?:{TOTAL_WORDS})"
_ALONE, _AT_AN_END = re.compile(rf"{_TOTAL}:?", re.I), re.compile(rf"{_TOTAL}\b.{{0,40}}|.{{0,40}}\b{_TOTAL}:?", re.I)
_LABEL_COLUMNS, _COLUMNS_ADDED_UP = 6, 3
_ROUNDING = Decimal("0.002")  # a total of unrounded figures differs a little from the sum of the rounded ones


class Label(NamedTuple):
    """The cell that calls its row a total."""

    column: int
    text: str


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
    first = f"“{label.text.strip()}” in row {frame.cells.index[row]:,} of {frame.name}"
    if frame.total_row == "skip":
        remarks.notes.append(f"Left out {counted(len(totals), 'total row')}, starting with {first}.")
        return frame.with_rows(frame.cells.drop(frame.cells.index[list(totals)]))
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
        for row, (at, text) in labels.items()
        if text in frame.total_labels
        or (_ALONE.fullmatch(text.strip()) and not "".join(frame.cells.iloc[row, :at]).strip())
    }
    columns = dict.fromkeys(measured or _beside(frame, labels)) if labels else {}
    rows = {row for at in columns for row in _adding_up(ColumnValues.at(frame, at), labels, certain)}
    return {row: labels[row] for row in sorted(rows)}


def _labels(frame: Frame) -> dict[int, Label]:
    found: dict[int, Label] = {}
    for at in range(min(len(frame.columns), _LABEL_COLUMNS)):
        cells = frame.cells[at].tolist()
        likely = (cell for cell in set(cells) if len(cell) < 60 and TOTAL_STEM.search(cell.lower()))
        if named := {cell for cell in likely if _AT_AN_END.fullmatch(cell.strip())}:
            found = {row: Label(at, cell) for row, cell in enumerate(cells) if cell in named} | found
    return found


def _beside(frame: Frame, labels: dict[int, Label]) -> list[int]:
    """The first columns in which the last labelled row has a number to the right of its label."""
    row = max(labels)
    cells = list(enumerate(frame.cells.iloc[row].tolist()))[labels[row].column + 1 :]
    return [at for at, cell in cells if read_cell(cell).key.kind in (Kind.NUMBER, Kind.TIME)][:_COLUMNS_ADDED_UP]


def _adding_up(values: ColumnValues, labels: dict[int, Label], certain: set[int]) -> list[int]:
    """The labelled rows that are `certain` totals, or that hold the sum of the rows above or of all others."""
    keys = values.reading.keys_in(values.reading.styles[0])
    numbers = [key.value if isinstance(key.value, Decimal) else None for key in map(keys.__getitem__, values.cells)]
    everything = sum((number for row, number in enumerate(numbers) if number and row not in labels), Decimal())
    found, above = [], Decimal()
    for row, number in enumerate(numbers):
        if number is None:
            continue
        sums = [above, everything] if row in labels else []
        if row in certain or any(total and abs(number - total) <= abs(total) * _ROUNDING for total in sums):
            found.append(row)
            above = Decimal()
        else:
            above += number
    return found
