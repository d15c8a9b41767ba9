"""The `filter` operation."""

from collections import defaultdict
from collections.abc import Iterable

from designer.definition.steps.table import Filter
from designer.errors import UserError
from designer.formats.tables import find_column
from designer.formats.values import ColumnReading, Kind, is_placeholder, read_cell
from designer.formats.values.comparing import ORDER, Scalar, folded, verdicts
from runs.steps.table.frame import Frame, Remarks
from runs.steps.table.values import ColumnValues, split_choices

_SAY_WHICH = "To compare the two columns, set the filter's “Value is” to “column”. To look for the word, to “text”."


class ColumnAsValue(UserError):
    """A filter compares numbers or dates with a word, and the word is a column's name."""


def filter_rows(operation: Filter, frame: Frame, remarks: Remarks) -> Frame:
    values = ColumnValues.of(frame, operation.column)
    if operation.value_is == "column" and "empty" not in operation.test:
        return _by_other_column(operation, frame, values, remarks)
    if frame.cells.empty:
        return frame
    check_value(operation, frame)
    with values.locating():
        holds = _verdicts(values, values.reading, operation.test, _scalar(operation.value))
    if unlike := [cell for cell, verdict in holds.items() if verdict is None]:
        value = _scalar(operation.value)
        noun = read_cell(str(value)).key.kind.noun
        if not any(verdict is not None and cell.strip() for cell, verdict in holds.items()):
            raise values.fault(unlike[0], f"can't be compared with “{value}”, which is {noun}.")
        _left_out(values, unlike, int(values.cells.isin(unlike).sum()), f"isn't {noun}", remarks)
    return frame.with_rows(frame.cells[values.cells.map(lambda cell: bool(holds[cell])).astype(bool)])


def check_value(operation: Filter, frame: Frame) -> None:
    """Where the tested column holds text, the word may be meant, and the checker only cautions."""
    if operation.value_is != "auto" or "empty" in operation.test or not isinstance(value := operation.value, str):
        return
    values = ColumnValues.of(frame, operation.column)
    if not names_column(frame.header, value) or frame.position(value) == frame.position(operation.column):
        return
    kinds = {meaning.key.kind for cell, meaning in values.reading.meanings.items() if not is_placeholder(cell)}
    if kinds and Kind.TEXT not in kinds:
        raise ColumnAsValue(f"“{value}” is a column, but the filter would compare with the word. {_SAY_WHICH}")


def names_column(header: list[str], value: str) -> bool:
    try:
        find_column(header, value, "")
    except UserError:
        return False
    return read_cell(value).key.kind == Kind.TEXT  # a column may be called 2024


def _scalar(value: object) -> Scalar:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case str() | int() | float():
            return value
    raise UserError("The value to compare with must be text or a number, not a file, a table or a list.")


def _verdicts(values: ColumnValues, reading: ColumnReading, test: str, value: Scalar) -> dict[str, bool | None]:
    cells, text = reading.meanings, folded(str(value))
    if test in ORDER:
        if not text:
            raise UserError(f"“{test}” needs a value to compare “{values.column.name}” with.")
        return verdicts(reading, test, value)
    if test == "contains":
        return {cell: text in folded(cell) for cell in cells}
    if "empty" in test:
        return {cell: bool(cell.strip()) == (test == "not_empty") for cell in cells}
    if values.column.type == "multi_choice":
        return {cell: (text in map(folded, [cell, *split_choices(cell)])) == (test == "==") for cell in cells}
    return {cell: equal == (test == "==") for cell, equal in verdicts(reading, "==", value).items()}


def _by_other_column(operation: Filter, frame: Frame, values: ColumnValues, remarks: Remarks) -> Frame:
    other = ColumnValues.of(frame, str(_scalar(operation.value)))
    pairs = list(zip(values.cells.tolist(), other.cells.tolist(), strict=True))
    facing: defaultdict[str, list[str]] = defaultdict(list)
    for cell, value in dict.fromkeys(pairs):
        facing[value].append(cell)
    holds: dict[tuple[str, str], bool | None] = {}
    for value, cells in facing.items():
        found: dict[str, bool | None] = dict.fromkeys(cells, False)
        with values.locating(), other.locating():
            if operation.test in ("==", "!=") and values.column.type != "multi_choice":
                equal = verdicts(values.reading.only(cells), "==", other.reading.only([value]))
                found = {cell: same == (operation.test == "==") for cell, same in equal.items()}
            elif operation.test in ORDER and value.strip():
                found = verdicts(values.reading.only(cells), operation.test, other.reading.only([value]))
            elif value.strip() or operation.test == "!=":
                found = _verdicts(values, values.reading.only(cells), operation.test, value)
        holds |= {(cell, value): verdict for cell, verdict in found.items()}
    if unlike := [pair for pair in pairs if holds[pair] is None]:
        odd = (cell for cell, value in unlike if not is_placeholder(value))
        _left_out(values, odd, len(unlike), f"can't be compared with “{other.column.name}”", remarks)
    return frame.with_rows(frame.cells.loc[[bool(holds[pair]) for pair in pairs]])


def _left_out(values: ColumnValues, cells: Iterable[str], count: int, why: str, remarks: Remarks) -> None:
    """Only a cell such as n/a is sure to hold no value that should have passed."""
    sentence = f"Left out {count:,} whose “{values.column.name}” {why}"
    if odd := next((cell for cell in cells if not is_placeholder(cell)), ""):
        remarks.warnings.append(f"{sentence}, such as “{odd[:80]}”. Correct such cells, or filter them out first.")
    else:
        remarks.notes.append(f"{sentence}: it has no value.")
