"""A workbook's cell as text that remembers what it was, so that it can go back into a workbook unchanged."""

import json
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Literal, TypeAlias

from designer.formats.tables.cell_formats import as_shown, as_stored

Value: TypeAlias = str | bool | int | float | datetime | date | time | timedelta
Kind: TypeAlias = Literal["text", "boolean", "number", "date", "time", "duration", "uncalculated"]

_KINDS: dict[type, Kind] = {
    str: "text",
    bool: "boolean",
    int: "number",
    float: "number",
    datetime: "date",
    date: "date",
    time: "time",
    timedelta: "duration",
}


class StoredCell(str):
    """Any change to the text gives a plain `str`, so a stale value never outlives it."""

    __slots__ = ("kind", "link", "number_format", "value")
    kind: Kind
    value: Value
    number_format: str
    link: str


def cell_of(value: Value | None, number_format: str, link: str = "") -> str:
    """None is a formula with no saved result."""
    if value is None:
        return _remembering("", "uncalculated", "", number_format, link)
    text = as_stored(value, number_format)
    if not isinstance(value, str):
        return _remembering(text, _KINDS[type(value)], value, number_format, link)
    could_pass_for_a_value = len(text) < 30 and (text.lstrip("-")[:1].isdigit() or text.lower() in ("true", "false"))
    return _remembering(text, "text", text, "@", link) if link or could_pass_for_a_value else text


def shown(cell: str) -> str:
    """The cell as its workbook shows it, where that leaves nothing out."""
    if isinstance(cell, StoredCell) and cell.kind not in ("text", "uncalculated"):
        return as_shown(cell.value, cell.number_format)
    return cell


def originals_of(row: Sequence[str]) -> str:
    """What the row's cells remember, as a line of JSON. Empty if they are all plain."""
    if StoredCell not in map(type, row):
        return ""
    cells = [(at, cell) for at, cell in enumerate(row) if isinstance(cell, StoredCell) and cell]
    return json.dumps([[at, cell.kind, _packed(cell.value), cell.number_format, cell.link] for at, cell in cells])


def with_originals(row: list[str], line: str) -> list[str]:
    for at, kind, value, number_format, link in json.loads(line.strip() or "[]"):
        row[at] = _remembering(row[at], kind, _unpacked(value, kind), number_format, link)
    return row


def _remembering(text: str, kind: Kind, value: Value, number_format: str, link: str) -> StoredCell:
    cell = StoredCell(text)
    cell.kind, cell.value, cell.number_format, cell.link = kind, value, number_format, link
    return cell


def _packed(value: Value) -> str | float:
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.isoformat() if isinstance(value, date | time) else value


def _unpacked(value: str | float, kind: Kind) -> Value:
    if kind == "date":
        return datetime.fromisoformat(str(value))
    if kind == "time":
        return time.fromisoformat(str(value))
    return timedelta(seconds=float(value)) if kind == "duration" else value
