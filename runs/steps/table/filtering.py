"""The `filter` operation."""

import unicodedata
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal

from designer.definition.steps.table import Filter
from designer.errors import UserError
from runs.steps.comparing import CODE, ORDER
from runs.steps.table.frame import Frame
from runs.steps.table.values import DATE, EMPTY, NUMBER, TEXT, ColumnValues, Key, split_choices


def filter_rows(operation: Filter, frame: Frame, notes: list[str]) -> Frame:
    values = ColumnValues.of(frame, operation.column)
    if frame.cells.empty:
        return frame
    if operation.test in ("empty", "not_empty"):
        holds: Callable[[str], bool] = _is_empty
    elif operation.test == "contains":
        holds = _contains(_as_text(operation.value))
    elif operation.test in ORDER:
        holds = _in_order(operation, values, notes)
    else:
        holds = _equals(operation.value, values)
    wanted = operation.test not in ("!=", "not_empty")
    verdicts = {cell: holds(cell) == wanted for cell in set(values.cells.tolist())}
    return frame.with_rows(frame.cells[values.cells.map(verdicts.__getitem__).astype(bool)])


def _as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case str() | int() | float():
            return str(value)
    raise UserError("The value to compare with must be text or a number, not a file, a table or a list.")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())


def _is_empty(cell: str) -> bool:
    return not cell.strip()


def _contains(part: str) -> Callable[[str], bool]:
    folded = _folded(part)
    return lambda cell: folded in _folded(cell)


def _key(value: object, values: ColumnValues) -> Key:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Key(NUMBER, Decimal(str(value)))
    return values.key_of(_as_text(value))


def _comparable(key: Key, value: object) -> Decimal | datetime | str:
    """Against a date with no time, a cell counts by its day alone."""
    if isinstance(key.value, datetime) and ":" not in _as_text(value):
        return key.value.replace(hour=0, minute=0, second=0, microsecond=0)
    return key.value


def _equals(value: object, values: ColumnValues) -> Callable[[str], bool]:
    text = _folded(_as_text(value).strip())
    if values.column.type == "multi_choice":
        return lambda cell: text in map(_folded, [cell.strip(), *split_choices(cell)])
    key = _key(value, values)
    if key.kind in (TEXT, EMPTY) or CODE.fullmatch(text):
        return lambda cell: _folded(cell.strip()) == text
    keys, as_written = values.keys, isinstance(value, str)
    return lambda cell: _comparable(keys[cell], value) == key.value and not (as_written and CODE.fullmatch(cell))


def _in_order(operation: Filter, values: ColumnValues, notes: list[str]) -> Callable[[str], bool]:
    key, keys, compare = _key(operation.value, values), values.keys, ORDER[operation.test]
    kinds = {other.kind for other in keys.values()} - {EMPTY}
    unlike = [cell for cell, other in keys.items() if other.kind not in (key.kind, EMPTY)]
    noun = {NUMBER: "a number", DATE: "a date"}.get(key.kind, "text")
    if key.kind == EMPTY:
        raise UserError(f"“{operation.test}” needs a value to compare “{values.column.name}” with.")
    if unlike and key.kind not in kinds:
        raise values.fault(unlike[0], f"can't be compared with “{_as_text(operation.value)}”, which is {noun}.")
    if unlike:
        count = int(values.cells.isin(unlike).sum())
        notes.append(f"Left out {count:,} whose “{values.column.name}” isn't {noun}, such as “{unlike[0][:80]}”.")
    return lambda cell: keys[cell].kind == key.kind and compare(_comparable(keys[cell], operation.value), key.value)
