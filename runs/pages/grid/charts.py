"""A small chart of each new column's values."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain
from typing import NamedTuple

from django.core.cache import cache
from django.db.models import TextField
from django.db.models.functions import Cast

from designer.definition.columns import Column
from designer.formats.tables import parse_number
from runs.pages.grid.batches import Batch
from runs.pages.grid.filters import RowFilter

MOST_ROWS = 100_000
_MOST_VALUES, _LONGEST_VALUE, _BINS = 100, 300, 12
_ROWS_AT_ONCE = 200


class Bar(NamedTuple):
    label: str
    rows: int
    percent: int  # of the longest bar
    query: str = ""  # shows its rows, or all rows again if it is `chosen`
    chosen: bool = False


@dataclass(frozen=True)
class Chart:
    name: str
    distinct: int
    empty: int
    values: list[Bar] = field(default_factory=list)
    bins: list[Bar] = field(default_factory=list)
    lowest: str = ""
    highest: str = ""


def charts_of(shown: RowFilter) -> list[Chart]:
    """They count all rows, whatever the filters, so they stay the same until the run has another event."""
    batch = shown.batch
    charts = cache.get_or_set(f"charts:{batch.run.pk}:{batch.span}:{batch.run.last_seq}", lambda: _count(batch)) or []
    return [replace(chart, values=[_linked(bar, chart.name, shown) for bar in chart.values]) for chart in charts]


def _linked(bar: Bar, column: str, shown: RowFilter) -> Bar:
    if (shown.column, shown.value) == (column, bar.label):
        return bar._replace(query=shown.query(column="", value=""), chosen=True)
    return bar._replace(query=shown.query(column=column, value=bar.label))


def _count(batch: Batch) -> list[Chart]:
    answers = list(batch.rows.order_by("number").values_list(Cast("answer", TextField()), flat=True)[:MOST_ROWS])
    counts: list[Counter[str]] = [Counter() for _ in batch.columns]
    # Parsed and counted many at a time, which is five times as fast as row by row.
    for start in range(0, len(answers), _ROWS_AT_ONCE):
        lines = chain.from_iterable(json.loads(f"[{','.join(answers[start : start + _ROWS_AT_ONCE])}]"))
        for counted, cells in zip(counts, zip(*lines, strict=True), strict=False):
            counted.update(cells)
    return [_chart(batch, column, counted) for column, counted in zip(batch.columns, counts, strict=True)]


def _chart(batch: Batch, column: Column, counts: Counter[str]) -> Chart:
    if column.type == "multi_choice":
        counts = Counter(choice for cell in counts.elements() for choice in cell.split("; "))
    distinct, empty = len(counts.keys() - {""}), counts[""]
    if distinct > _BINS and len(places := _places(batch, column, counts)) > _BINS:
        ordered = sorted(places, key=places.__getitem__)
        bins = _bins(ordered, places, counts)
        return Chart(column.name, distinct, empty, bins=bins, lowest=ordered[0], highest=ordered[-1])
    common = [(value, count) for value, count in counts.most_common(_MOST_VALUES) if len(value) <= _LONGEST_VALUE]
    if column.type in ("text", "quote"):
        common = [(value, count) for value, count in common if count > 1]
    bars = [Bar(value, count, _percent(count, common[0][1])) for value, count in common]
    return Chart(column.name, distinct, empty, values=bars)


def _places(batch: Batch, column: Column, counts: Counter[str]) -> dict[str, float]:
    """Where each number or date lies on a line."""
    if column.type == "date":
        return {value: date.fromisoformat(value).toordinal() for value in counts if value}
    if column.type not in ("number", "integer"):
        return {}
    numbers = {value: parse_number(value, batch.decimal_comma) for value in counts}
    return {value: float(number) for value, number in numbers.items() if number is not None}


def _bins(ordered: list[str], places: dict[str, float], counts: Counter[str]) -> list[Bar]:
    low, reach = places[ordered[0]], places[ordered[-1]] - places[ordered[0]] or 1
    groups: list[list[str]] = [[] for _ in range(_BINS)]
    for value in ordered:
        groups[min(int((places[value] - low) / reach * _BINS), _BINS - 1)].append(value)
    totals = [sum(counts[value] for value in group) for group in groups]
    return [
        Bar(f"{group[0]} to {group[-1]}" if group else "", total, _percent(total, max(totals)))
        for group, total in zip(groups, totals, strict=True)
    ]


def _percent(count: int, most: int) -> int:
    return -(-100 * count // most)  # rounded up, so that a rare value still shows
