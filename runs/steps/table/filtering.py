"""The `filter` operation."""

import re
from collections import defaultdict
from collections.abc import Iterable

from designer.definition.steps.table_operations import Filter
from designer.errors import UserError
from designer.formats.sql.sandbox import quoted
from designer.formats.tables import find_column
from designer.formats.values import ColumnReading, Kind, is_placeholder, read_cell
from designer.formats.values.comparing import ORDER, Scalar, folded, verdicts
from runs.steps.table.frame import Frame, Remarks
from runs.steps.table.plain import DATE, NUMBER
from runs.steps.table.values import ColumnValues, filled, split_choices

_SAY_WHICH = "To compare the two columns, set the filter's “Value is” to “column”. To look for the word, to “text”."


class ColumnAsValue(UserError):
    """A filter compares numbers or dates with a word, and the word is a column's name."""


def filter_rows(operation: Filter, frame: Frame, remarks: Remarks) -> Frame:
    values = ColumnValues.of(frame, operation.column)
    if operation.value_is == "column" and "empty" not in operation.test:
        return _by_other_column(operation, frame, values, remarks)
    if not frame.size:
        return frame
    check_value(operation, frame)
    value = _scalar(operation.value)
    alike = _alike(values, operation.test, str(value))
    groups = frame.db.execute(
        f"SELECT arg_min({values.cell}, rowid), {alike}, count(*) FROM {frame.table} GROUP BY 2 ORDER BY min(rowid)"
    )
    reading = ColumnReading((cell for cell, _, _ in groups), values.column.conventions)
    with values.locating():
        holds = _verdicts(values, reading, operation.test, value)
    if unlike := {cell: rows for cell, _, rows in groups if holds[cell] is None}:
        noun = read_cell(str(value)).key.kind.noun
        if not any(verdict is not None and cell.strip() for cell, verdict in holds.items()):
            raise values.fault(next(iter(unlike)), f"can't be compared with “{value}”, which is {noun}.")
        _left_out(values, unlike, sum(unlike.values()), f"isn't {noun}", remarks)
    return frame.with_rows(frame.db.among(alike, (group for cell, group, _ in groups if holds[cell])))


def _alike(values: ColumnValues, test: str, value: str) -> str:
    """SQL that is equal for cells which must get the same verdict, so that only the first of them is judged."""
    cell = values.cell
    if "empty" in test:
        return f"{filled(cell)}::VARCHAR"
    if values.column.type == "multi_choice" or not values.plain:
        return cell
    kind, read = values.plain
    if test == "contains":
        return f"contains(lower({cell}), {quoted(folded(value))})::VARCHAR"
    if kind in ("integer", "number") and re.fullmatch(NUMBER, value, re.ASCII):
        return f"concat({read} < {value}, {read} > {value})"
    if kind in ("date", "moment") and re.fullmatch(DATE, value, re.ASCII) and read_cell(value).key.kind == Kind.DATE:
        return f"concat({read}::DATE < '{value}', {read}::DATE > '{value}')"
    if kind in ("code", "words") and test not in ORDER and value.isascii():
        return f"concat({read} = {quoted(folded(value))})"
    return cell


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
    both = f"{values.cell}, {other.cell}"
    counts = frame.db.stream(f"SELECT {both}, count(*) FROM {frame.table} GROUP BY ALL ORDER BY min(rowid)")
    pairs = {(cell, value): rows for cell, value, rows in counts}
    facing: defaultdict[str, list[str]] = defaultdict(list)
    for cell, value in pairs:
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
        _left_out(
            values, odd, sum(map(pairs.__getitem__, unlike)), f"can't be compared with “{other.column.name}”", remarks
        )
    kept = frame.db.create_from("ab", (pair for pair in pairs if holds[pair]))
    return frame.with_rows(f"EXISTS (FROM {kept} WHERE a = {values.cell} AND b = {other.cell})")


def _left_out(values: ColumnValues, cells: Iterable[str], count: int, why: str, remarks: Remarks) -> None:
    """Only a cell such as n/a is sure to hold no value that should have passed."""
    sentence = f"Left out {count:,} whose “{values.column.name}” {why}"
    if odd := next((cell for cell in cells if not is_placeholder(cell)), ""):
        remarks.warnings.append(f"{sentence}, such as “{odd[:80]}”. Correct such cells, or filter them out first.")
    else:
        remarks.notes.append(f"{sentence}: it has no value.")
