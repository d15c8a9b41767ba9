"""A small chart of each new column's values."""

import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from django.db.models import TextField
from django.db.models.functions import Cast

from designer.definition.columns import Column
from designer.files.tables import parse_number
from runs.grid.batches import Batch
from runs.grid.filters import RowFilter

MOST_ROWS = 100_000
_MOST_VALUES, _LONGEST_VALUE, _BINS = 100, 300, 12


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
    batch = shown.batch
    # Most rows share their answer with others, so each is counted as text and parsed once.
    answers = Counter(batch.rows.order_by("number").values_list(Cast("answer", TextField()), flat=True)[:MOST_ROWS])
    lines = [
        (line, count)
        for answer, count in zip(json.loads(f"[{','.join(answers)}]"), answers.values(), strict=True)
        for line in answer
    ]
    charts = []
    for index, column in enumerate(batch.columns):
        counts: Counter[str] = Counter()
        for line, count in lines:
            for value in line[index].split("; ") if column.type == "multi_choice" else (line[index],):
                counts[value] += count
        charts.append(_chart(shown, column, counts))
    return charts


def _chart(shown: RowFilter, column: Column, counts: Counter[str]) -> Chart:
    distinct, empty = len(counts.keys() - {""}), counts[""]
    if distinct > _BINS and len(places := _places(shown.batch, column, counts)) > _BINS:
        ordered = sorted(places, key=places.__getitem__)
        bins = _bins(ordered, places, counts)
        return Chart(column.name, distinct, empty, bins=bins, lowest=ordered[0], highest=ordered[-1])
    common = [(value, count) for value, count in counts.most_common(_MOST_VALUES) if len(value) <= _LONGEST_VALUE]
    if column.type in ("text", "quote"):
        common = [(value, count) for value, count in common if count > 1]
    bars = []
    for value, count in common:
        chosen = (shown.column, shown.value) == (column.name, value)
        query = shown.query(column="", value="") if chosen else shown.query(column=column.name, value=value)
        bars.append(Bar(value, count, _percent(count, common[0][1]), query, chosen))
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
