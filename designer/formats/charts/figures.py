"""The labels and numbers of a chart, read from a table. A cell that is no number is an error, never a zero."""

import math
import re
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from typing import Any

from designer.errors import UserError
from designer.formats.charts.block import ChartBlock, ChartType, check_series
from designer.formats.tables import Sheet, Table, find_column
from designer.formats.values import ColumnReading, Conventions, Kind, Uncertain, is_placeholder

MOST_ROWS = 1_000
# For white paper. The pages' own, for both themes, are in static/designer/files/charts.css.
COLOURS = ("4347C9", "C8651B", "0F8A7E", "B83280", "6B7A1E", "2B7BBA", "8A4FBF", "6B7280")
_MOST_DECIMALS, _MOST_LABELLED = 4, 24
_UNPRINTABLE = re.compile("[\x00-\x20\ud800-\udfff\ufffe\uffff]+")
_LONGEST_LABEL = 200


@dataclass(frozen=True)
class Series:
    column: str
    values: list[float | None]  # None is a gap
    decimals: int = 0
    unit: str = ""

    @property
    def name(self) -> str:
        return _label(f"{self.column} ({self.unit})" if self.unit else self.column)

    @property
    def number_format(self) -> str:
        return "#,##0" + ("." + "0" * self.decimals if self.decimals else "")

    def shown(self, value: float | None) -> str:
        return "" if value is None else f"{value:,.{self.decimals}f}"


@dataclass(frozen=True)
class Chart:
    type: ChartType
    title: str
    x: str
    labels: list[str]
    series: list[Series]
    source: str = ""  # as `Sheet.source`

    @property
    def lies_down(self) -> bool:
        """Whether its bars run sideways, which leaves room for long labels."""
        return self.type == "bar" and len(self.labels) * max(map(len, self.labels)) > 70

    @property
    def shows_values(self) -> bool:
        return len(self.labels) * len(self.series) <= _MOST_LABELLED

    @property
    def axis(self) -> dict[str, int]:
        """Where a spreadsheet's own scale would mislead: bars start at zero, and small counts have no halves."""
        values = [value for each in self.series for value in each.values if value is not None]
        settings = {"min": 0} if self.type == "bar" and min(values, default=0) >= 0 else {}
        are_small_counts = all(value.is_integer() and abs(value) <= 10 for value in values)
        return settings | ({"major_unit": 1} if are_small_counts else {})

    @property
    def size(self) -> tuple[int, int]:
        """In a file, in pixels."""
        bars = len(self.labels) * (10 + 14 * len(self.series))
        return 620, min(820, max(260, 110 + bars)) if self.lies_down else 330

    def as_sheet(self) -> Sheet:
        columns = [[each.shown(value) for value in each.values] for each in self.series]
        types = {self.x: "text"} | {each.name: "number" for each in self.series}
        rows = list(zip(self.labels, *columns, strict=True))
        return Sheet(self.title, [self.x, *(each.name for each in self.series)], rows, types)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Chart":
        return replace(cls(**stored), series=[Series(**each) for each in stored["series"]])


def chart_of(block: ChartBlock, table: Table, source: str = "") -> Chart:
    x, *ys = (find_column(table.info.header, name, table.name) for name in (block.x, *block.y))
    ys = ys or [at for at in range(len(table.labels)) if at != x]
    check_series(block.type, len(ys))
    title = _label(block.title.strip() or f"{', '.join(table.labels[y] for y in ys) or 'Rows'} by {table.labels[x]}")
    if table.info.rows > MOST_ROWS:
        raise UserError(
            f"The chart “{title}” would draw {table.info.rows:,} rows, and the most is {MOST_ROWS:,}. "
            "Group the rows in a Table step first."
        )
    labels, *columns = list(zip(*([row[at] for at in (x, *ys)] for row in table.rows()), strict=True)) or [
        () for _ in (x, *ys)
    ]
    conventions = Conventions("comma" if table.info.decimal_comma else "usual")
    series = []
    for y, cells in zip(ys, columns, strict=True):
        try:
            series.append(_series(table.labels[y], cells, conventions, shares=block.type == "pie"))
        except Uncertain as error:
            place = f"column “{table.labels[y]}”, row {cells.index(error.cell) + 1:,}"
            raise UserError(f"The chart “{title}” can't draw {place}: {error}") from None
    return Chart(block.type, title, table.labels[x], [_label(each) or "(empty)" for each in labels], series, source)


def _series(column: str, cells: tuple[str, ...], conventions: Conventions, *, shares: bool) -> Series:
    reading = ColumnReading((cell for cell in cells if not is_placeholder(cell)), conventions)
    reading.check_units()
    numbers = {}
    for cell, key in reading.certain(dict).items():
        if not (isinstance(key.value, Decimal) and key.kind == Kind.NUMBER and math.isfinite(key.value)):
            raise Uncertain(cell, "is not a number. Choose a column of numbers, or filter that row out.")
        if shares and key.value < 0:
            raise Uncertain(cell, "is below zero, which a pie can't show. Use a bar chart.")
        numbers[cell] = key.value
    decimals = max((-int(number.as_tuple().exponent) for number in numbers.values()), default=0)
    # Rounding must not show a small number as nothing.
    needed = max((1 - number.adjusted() for number in numbers.values() if number), default=0)
    values = [float(numbers[cell]) if cell in numbers else None for cell in cells]
    return Series(column, values, max(0, min(decimals, max(_MOST_DECIMALS, needed))), next(iter(reading.units), ""))


def _label(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text).strip()[:_LONGEST_LABEL]
