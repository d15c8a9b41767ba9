"""A set's results over time, as points for the templates to draw. Places are percentages of the plot."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from designer.templatetags import formats
from evaluations.models import EvaluationRun
from evaluations.statistics import wilson_interval
from evaluations.wording import percent

SHOWN = 40

Trend = list[tuple[EvaluationRun, list[str]]]


@dataclass(frozen=True)
class Point:
    run: EvaluationRun
    x: float
    y: float
    words: str
    interval: tuple[float, ...] | None


@dataclass(frozen=True)
class Chart:
    title: str
    ticks: list[tuple[int, str]]
    points: list[Point]
    marks: list[tuple[float, str, str]]  # the place, what changed in short, and in full

    @property
    def segments(self) -> list[tuple[Point, Point]]:
        return list(pairwise(self.points))


def changes_between(before: EvaluationRun, after: EvaluationRun) -> list[str]:
    differences = [
        (str(after.revision), before.revision_id != after.revision_id),
        (after.model_name or "No model", before.model_name != after.model_name),
        ("Cases changed", before.cases_key != after.cases_key),
        ("Evaluators changed", before.evaluators_key != after.evaluators_key),
    ]
    return [words for words, differs in differences if differs]


def with_changes(runs: list[EvaluationRun]) -> Trend:
    """Each run, oldest first, with what was different from the one before."""
    return [(run, changes_between(runs[index - 1], run) if index else []) for index, run in enumerate(runs)]


def charts_of(trend: Trend) -> list[Chart]:
    priced = any(run.cost for run, _ in trend)
    return [
        _chart("Pass rate", trend, "share", percent),
        _chart("Cost", trend, "cost", formats.cost) if priced else _chart("Tokens", trend, "tokens", formats.number),
        _chart("Median latency", trend, "latency_ms", formats.duration_ms),
    ]


def _chart(title: str, trend: Trend, figure: str, show: Callable[[Any], str]) -> Chart:
    values = [getattr(run, figure) for run, _ in trend]
    is_share = figure == "share"
    top = 1 if is_share else max(filter(None, values), default=1)
    step = 100 / len(trend)

    def height(value: float) -> float:
        return round(100 - 100 * value / top, 2)

    points, marks = [], []
    for index, ((run, changed), value) in enumerate(zip(trend, values, strict=True)):
        if changed:
            # A label is left off where it would run into the next, and stays in the tooltip and the table.
            crowded = any(later for _, later in trend[index + 1 : index + 1 + len(trend) // 6])
            marks.append((round(index * step, 2), "" if crowded else changed[0][:18], ", ".join(changed)))
        if value is not None:
            interval = tuple(map(height, wilson_interval(run.passed, run.total))) if is_share else None
            points.append(Point(run, round((index + 0.5) * step, 2), height(value), show(value), interval))
    levels = (0, 25, 50, 75, 100) if is_share else (0, 50, 100)
    return Chart(title, [(100 - level, show(top * level / 100)) for level in levels], points, marks)
