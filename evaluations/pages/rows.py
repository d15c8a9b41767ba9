"""A result's rows as the grid, the drawer and the export filter and show them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.http import QueryDict

from evaluations.matrix import Matrix
from evaluations.models import Result, ScoredRow
from evaluations.models.results import STATUSES, ScoredRowQuerySet, searchable

Rank = ScoredRow.Rank
_IN_GRID = 200


@dataclass
class RowFilter:
    result: Result
    query: QueryDict

    @cached_property
    def mark(self) -> str:
        """A wrong column, or a cell of its confusion matrix."""
        mark = self.query.get("mark", "")
        return mark if re.fullmatch(r"[0-9]{1,4}(:[0-9]{1,4}:[0-9]{1,4})?", mark) else ""

    @cached_property
    def mark_words(self) -> str:
        number, *cell = map(int, self.mark.split(":"))
        column = self.result.columns[number] if number < len(self.result.columns) else {"name": "?"}
        found = Matrix(number, column).cells.get((cell[0], cell[1])) if cell and "labels" in column else None
        return f"Expected {found.expected}, got {found.actual}" if found else f"Wrong in {column['name']}"

    @property
    def search(self) -> str:
        return self.query.get("q", "").strip()[:200]

    @cached_property
    def status(self) -> str:
        """Unless one is asked for, the page opens on the rows that need a look."""
        if (wanted := self.query.get("status", "")) in (*STATUSES, "all", "failing", "new"):
            return wanted
        return "all" if self.mark or self.result.passed == self.result.total else "failing"

    @cached_property
    def rows(self) -> ScoredRowQuerySet:
        rows = self.result.rows.order_by("rank", "seq")
        if self.status in ("passed", "new"):
            rows = rows.filter(rank=Rank.PASSED if self.status == "passed" else Rank.NEWLY_FAILING)
        elif self.status != "all":
            rows = rows.not_passed()
            rows = rows if self.status == "failing" else rows.filter(status=self.status)
        if self.mark:
            rows = rows.filter(marks__contains=f"|{self.mark}|")
        if self.search:
            rows = rows.filter(words__contains=searchable(self.search))
        return rows

    def chips(self) -> list[tuple[str, str, int]]:
        """Each status that has rows: its value, its label if it isn't a row's own status, and how many."""
        result = self.result
        first = [
            ("failing", "Not passed", result.total - result.passed),
            ("new", "Newly failing", result.rows.filter(rank=Rank.NEWLY_FAILING).count()),
        ]
        each = [(status, "", result.counts.get(status, 0)) for status in (*STATUSES[1:], "passed")]
        # With one kind of failure, its own chip would only repeat the first.
        each = [chip for chip in each if chip[0] in ("passed", self.status) or chip[2] != first[0][2]]
        return [chip for chip in (*first, *each, ("all", "All", result.total)) if chip[2] or chip[0] == self.status]


class Marked(NamedTuple):
    """A text, split around the part in which it differs from another."""

    start: str
    different: str
    end: str


class Pair(NamedTuple):
    name: str
    expected: Marked | None
    actual: Marked | None


def pairs_of(row: ScoredRow, result: Result, names: list[str], most: int | None = _IN_GRID) -> list[Pair]:
    pairs = []
    for name in names:
        wanted, given = ((row.data[side] or {}).get(name) for side in ("expected", "actual"))
        compared = row.status == "failed" and result.evaluator.gives_labels
        pairs.append(Pair(name, _marked(wanted, given, compared, most), _marked(given, wanted, compared, most)))
    return pairs


def _marked(text: str | None, other: str | None, compared: bool, most: int | None) -> Marked | None:
    from rapidfuzz.distance import Postfix, Prefix

    if text is None:
        return None
    if not compared or other is None or text == other:
        return Marked(text[:most], "", "")
    text, other = text[:most], other[:most]
    start = Prefix.similarity(text, other)
    end = Postfix.similarity(text[start:], other[start:])
    if start + end < 0.75 * max(len(text), len(other)):  # too unlike for a shared letter to mean anything
        start = end = 0
    return Marked(text[:start], text[start : len(text) - end], text[len(text) - end :])


def column_names(result: Result, rows: list[ScoredRow]) -> list[str]:
    in_rows = (name for row in rows for side in ("expected", "actual") for name in row.data[side] or ())
    return list(dict.fromkeys([*(column["name"] for column in result.columns), *result.evaluator.columns, *in_rows]))


def input_words(row: ScoredRow) -> str:
    return " · ".join(value[:_IN_GRID] for value in row.data["input"].values() if value)[:_IN_GRID]


def export_table(shown: RowFilter) -> tuple[list[str], Iterator[list[str]]]:
    """In the order of the cases and their rows."""
    names, inputs = dict.fromkeys(column_names(shown.result, [])), dict[str, None]()
    data = shown.rows.in_order().values_list("data", flat=True)
    for row in data.iterator():
        inputs |= dict.fromkeys(row["input"])
        names |= dict.fromkeys([*(row["expected"] or ()), *(row["actual"] or ())])
    first, last = ("case", "row", "key", "status"), ("reason", "latency_ms", "pack", "tokens")
    sides = [(side, name) for name in names for side in ("expected", "actual")]
    header = [*first, *(f"input: {name}" for name in inputs), *(f"{side}: {name}" for side, name in sides), *last]

    def lines() -> Iterator[list[str]]:
        for row in data.iterator():
            values = [*map(row["input"].get, inputs), *((row[side] or {}).get(name) for side, name in sides)]
            yield ["" if cell is None else str(cell) for cell in (*map(row.get, first), *values, *map(row.get, last))]

    return header, lines()
