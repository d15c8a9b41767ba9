"""A label column's confusion matrix, laid out for reading."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from evaluations.statistics import LabelScore, label_scores

_SHADES = 4


class Cell(NamedTuple):
    expected: str
    actual: str
    count: int  # type: ignore[assignment]
    mark: str  # by which its rows are found
    shade: int


class Label(NamedTuple):
    name: str
    score: LabelScore
    cells: list[Cell | None]


@dataclass
class Matrix:
    number: int
    column: dict[str, Any]  # one of a result's `columns`

    @property
    def name(self) -> str:
        return str(self.column["name"])

    @cached_property
    def _scores(self) -> dict[int, LabelScore]:
        return label_scores(self.column["cells"])

    @cached_property
    def cells(self) -> dict[tuple[int, int], Cell]:
        """A cell's shade is its share of its row, so that a rare label reads as well as a common one."""
        names = [name or "(empty)" for name in self.column["labels"]]
        return {
            (row, at): Cell(
                names[row], names[at], n, f"{self.number}:{row}:{at}", -(-_SHADES * n // self._scores[row].expected)
            )
            for row, at, n in self.column["cells"]
        }

    @cached_property
    def labels(self) -> list[Label]:
        names = self.column["labels"]
        order = sorted(self._scores, key=lambda label: names[label].casefold())
        return [
            Label(names[row] or "(empty)", self._scores[row], [self.cells.get((row, at)) for at in order])
            for row in order
        ]

    @property
    def weakest_first(self) -> list[Label]:
        return sorted(self.labels, key=lambda label: (label.score.f1, -label.score.expected))

    @cached_property
    def mix_ups(self) -> list[Cell]:
        return sorted((cell for (row, at), cell in self.cells.items() if row != at), key=lambda cell: -cell.count)
