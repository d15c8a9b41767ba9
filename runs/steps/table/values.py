"""What a column's cells stand for: exact numbers, dates or text. What can be read two ways is an error."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from designer.errors import UserError
from designer.files.tables import parse_number
from runs.steps.table.frame import Cells, Column, Frame

NUMBER, DATE, TEXT, EMPTY = range(4)  # the order in which a mixed column sorts

_UNIT = re.compile(r"\s*([$€£¥₹₩₽%])\s*")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_CLOCK = r"(?:,? (?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?: ?(?P<half>[AP])M)?)?"
_YEAR_LAST = re.compile(rf"(?P<a>\d\d?)(?P<mark>[./-])(?P<b>\d\d?)(?P=mark)(?P<year>\d{{4}}){_CLOCK}")
_SPELLED = [
    re.compile(pattern + _CLOCK)
    for pattern in (
        r"(?P<year>\d{4})[./-](?P<month>\d\d?)[./-](?P<day>\d\d?)",
        r"(?P<day>\d\d?)[ -](?P<month>[A-Za-z]{3,9})[ -](?P<year>\d{4})",
        r"(?P<month>[A-Za-z]{3,9}) (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905


class Key(NamedTuple):
    kind: int
    value: Decimal | datetime | str


def split_choices(cell: str) -> list[str]:
    """The distinct values of a `multi_choice` cell."""
    return list(dict.fromkeys(part.strip() for part in cell.split("; ")))


def without_unit(text: str) -> tuple[str, str]:
    """`$5` as `5` and `$`."""
    match = _UNIT.search(text)
    if not match or (any(map(str.isdigit, text[: match.start()])) and any(map(str.isdigit, text[match.end() :]))):
        return text, ""
    return text[: match.start()] + text[match.end() :], match[1]


def number_readings(text: str) -> tuple[Decimal | None, Decimal | None]:
    """With a decimal point, and with a decimal comma."""
    if len(text) < 19 and text.isascii() and text.isdigit():
        return Decimal(text), Decimal(text)
    bare, _ = without_unit(text)
    point = parse_number(bare, False)
    return point, parse_number(bare, True) if "," in bare or "." in bare else point


@dataclass(frozen=True)
class ColumnValues:
    """Each distinct cell is read once."""

    table: str
    column: Column
    cells: Cells

    @classmethod
    def of(cls, frame: Frame, name: str) -> "ColumnValues":
        position = frame.position(name)
        return cls(frame.name, frame.columns[position], frame.cells[position])

    @cached_property
    def keys(self) -> dict[str, Key]:
        keys = {cell: self._key(cell, readings) for cell, readings in self._readings.items()}
        if len(self.units) > 1:
            raise self.fault(
                list(self.units.values())[1], f"is in another unit than “{next(iter(self.units.values()))}”."
            )
        return keys

    @cached_property
    def units(self) -> dict[str, str]:
        """Each currency or percent sign among the numbers, with its first cell."""
        found: dict[str, str] = {}
        for cell, readings in self._readings.items():
            if readings != (None, None) and (unit := without_unit(cell)[1]):
                found.setdefault(unit, cell)
        return found

    @cached_property
    def decimal_comma(self) -> bool | None:
        """None if it can't be told."""
        shown = {point is None for point, comma in self._readings.values() if (point is None) != (comma is None)}
        if len(shown) > 1 or self.column.mark == "mixed":
            return None
        return shown.pop() if shown else {"point": False, "comma": True}.get(self.column.mark)

    def key_of(self, text: str) -> Key:
        """A value to compare with, read as the column's own cells are where that matters."""
        point, comma = number_readings(text)
        preferred = comma if self.decimal_comma else point
        return self._key(text, (point, comma) if preferred is None else (preferred, preferred))

    def ranks(self, *, descending: bool = False) -> "dict[str, int]":
        """Each cell's place. Numbers come before dates and text, and empty cells last, in either direction."""
        ordered = sorted(set(self.keys.values()), reverse=descending)
        ordered.sort(key=lambda key: key.kind)
        places = {key: place for place, key in enumerate(ordered)}
        return {cell: places[key] for cell, key in self.keys.items()}

    def fault(self, cell: str, problem: str) -> UserError:
        rows = self.cells.index[self.cells == cell]
        where = f"row {rows.min():,} of {self.table}, column “{self.column.name}”" if len(rows) else "the filter"
        return UserError(f"“{cell[:80]}” in {where}, {problem}")

    @cached_property
    def _readings(self) -> dict[str, tuple[Decimal | None, Decimal | None]]:
        return {cell: number_readings(cell) for cell in dict.fromkeys(self.cells.tolist())}

    @cached_property
    def _day_first(self) -> bool | None:
        dates = [match for cell in self._readings if (match := _YEAR_LAST.fullmatch(cell.strip()))]
        shown = {int(match["a"]) > 12 for match in dates if (int(match["a"]) > 12) != (int(match["b"]) > 12)}
        return shown.pop() if len(shown) == 1 else None

    def _key(self, cell: str, readings: tuple[Decimal | None, Decimal | None]) -> Key:
        point, comma = readings
        if point is not None and comma is not None and point != comma:
            if self.decimal_comma is None:
                raise self.fault(
                    cell, f"could be {point:f} or {comma:f}. Set the step's decimal mark, and write numbers one way."
                )
            return Key(NUMBER, comma if self.decimal_comma else point)
        if (number := comma if point is None else point) is not None:
            return Key(NUMBER, number)
        if not (text := cell.strip()):
            return Key(EMPTY, "")
        if len(text) < 40 and text[-1] in "0123456789MZ" and (moment := self._date(cell)):
            return Key(DATE, moment)
        return Key(TEXT, unicodedata.normalize("NFKD", text.casefold()))

    def _date(self, cell: str) -> datetime | None:
        text = cell.strip()
        with suppress(ValueError, OverflowError):
            if _ISO.fullmatch(text):
                moment = datetime.fromisoformat(text)
                return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
            if match := _YEAR_LAST.fullmatch(text):
                return _moment(match, *self._month_and_day(cell, match))
            for pattern in _SPELLED:
                if match := pattern.fullmatch(text):
                    month = match["month"]
                    number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
                    return _moment(match, number, int(match["day"]))
        return None

    def _month_and_day(self, cell: str, match: re.Match[str]) -> tuple[int, int]:
        first, second = int(match["a"]), int(match["b"])
        if first == second or max(first, second) > 12:
            return min(first, second), max(first, second)
        day_first = self._day_first if self._day_first is not None else match["mark"] == "." or None
        if day_first is None:
            raise self.fault(cell, "could have the day or the month first. Write dates as 2024-03-31.")
        return (second, first) if day_first else (first, second)


def _moment(match: re.Match[str], month: int, day: int) -> datetime:
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "P")
    return datetime(int(match["year"]), month, day, hour, minute, second)
