"""A set's results over time, as points for the templates to draw. Places are percentages of the plot."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from designer.definition.values import fingerprint
from designer.templatetags import formats
from designer.wording import cost, counted
from evaluations.models import EvaluationRun, Result
from evaluations.wording import percent

SHOWN = 40

Trend = list[tuple[EvaluationRun, list[str]]]


@dataclass(frozen=True)
class Point:
    run: EvaluationRun
    url: str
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
        (after.subject, before.scored_revision != after.scored_revision),
        (after.model_name or "No model", before.model_name != after.model_name),
    ]
    return [words for words, differs in differences if differs] + changes_to_set(before, after)


def changes_to_set(before: EvaluationRun, after: EvaluationRun) -> list[str]:
    differences = [
        ("Cases changed", before.cases_key != after.cases_key),
        ("Finished output changed", _brought(before) != _brought(after)),
        ("Evaluators changed", before.evaluators_key != after.evaluators_key),
    ]
    return [words for words, differs in differences if differs]


def _brought(run: EvaluationRun) -> str:
    return fingerprint([list(trial.actual.values()) for trial in run.brought_trials])


def with_changes(runs: list[EvaluationRun]) -> Trend:
    """Each run, oldest first, with what was different from the one before."""
    return [(run, changes_between(runs[index - 1], run) if index else []) for index, run in enumerate(runs)]


@dataclass(frozen=True)
class Figure:
    value: float
    url: str
    interval: tuple[float, float] | None = None
    remark: str = ""


def charts_of(trend: Trend, shown: Result) -> list[Chart]:
    """The pass rate is that of one evaluator, `shown`, in each run that has it."""

    def figures(name: str) -> list[Figure | None]:
        values = [(getattr(run, name), run.get_absolute_url()) for run, _ in trend]
        return [None if value is None else Figure(value, url) for value, url in values]

    priced = any(run.cost for run, _ in trend)
    return [
        _chart("Pass rate", trend, [_pass_rate(shown.counterpart(run)) for run, _ in trend], percent, top=1),
        _chart("Cost", trend, figures("cost"), cost)
        if priced
        else _chart("Tokens", trend, figures("tokens"), formats.number),
        _chart("Median latency", trend, figures("latency_ms"), formats.duration_ms),
    ]


def _pass_rate(result: Result | None) -> Figure | None:
    """A run in which nothing could be scored, as with a refused key, is no point at 0%."""
    if result is None or (score := result.score).errors == score.total:
        return None
    remark = f", with {counted(score.errors, 'error')}" if score.errors else ""
    if result.evaluation.revision_id and not result.ran_agent:
        remark += ", of finished outputs"
    return Figure(score.passed / score.total, result.get_absolute_url(), score.interval, remark)


def _chart(title: str, trend: Trend, figures: list[Figure | None], show: Callable[[Any], str], top: float = 0) -> Chart:
    levels = (0, 25, 50, 75, 100) if top else (0, 50, 100)
    top = top or max((figure.value for figure in figures if figure), default=0) or 1
    step = 100 / len(trend)

    def height(value: float) -> float:
        return round(100 - 100 * value / top, 2)

    points, marks = [], []
    for index, ((run, changed), figure) in enumerate(zip(trend, figures, strict=True)):
        if changed:
            # A label is left off where it would run into the next, and stays in the tooltip and the table.
            crowded = any(later for _, later in trend[index + 1 : index + 1 + len(trend) // 6])
            marks.append((round(index * step, 2), "" if crowded else changed[0][:24], ", ".join(changed)))
        if figure:
            x, words = round((index + 0.5) * step, 2), show(figure.value) + figure.remark
            interval = tuple(map(height, figure.interval)) if figure.interval else None
            points.append(Point(run, figure.url, x, height(figure.value), words, interval))
    return Chart(title, [(100 - level, show(top * level / 100)) for level in levels], points, marks)
