"""Where the marks of a chart go on a page. Positions are percentages, so the chart stretches and its words don't."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from designer.formats.charts.figures import COLOURS, Chart
from designer.models import StoredFile

_MOST_LINE_LABELS, _MOST_DOTS, _TICKS = 5, 60, 4


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / ((self.high - self.low) or 1), 2)


def charts_of(file: StoredFile) -> list[dict[str, Any]]:
    """The context of designer/files/_chart.html, for each chart that a step put in the file."""
    charts = map(Chart.from_json, file.metadata.get("charts", ()))
    layouts = {"bar": _bars, "line": _lines, "pie": _slices}
    return [{"chart": chart, "figures": chart.as_sheet()} | layouts[chart.type](chart) for chart in charts]


def _values(chart: Chart) -> list[float]:
    return [value for series in chart.series for value in series.values if value is not None]


def _bars(chart: Chart) -> dict[str, Any]:
    values = [0, *_values(chart)]
    scale = Scale(min(values), max(values))

    def bar(value: float | None, shown: str) -> dict[str, Any]:
        start, end = sorted((scale.at(0), scale.at(value or 0)))
        return {"start": f"{start}%", "length": f"{end - start:.2f}%", "shown": shown or "–"}

    groups = [
        (label, [bar(series.values[row], series.shown(series.values[row])) for series in chart.series])
        for row, label in enumerate(chart.labels)
    ]
    return {"groups": groups}


def _ticks(low: float, high: float) -> tuple[list[float], int]:
    """Round numbers that span the values, and how many decimals they need."""
    rough = ((high - low) or 1) / _TICKS
    power = math.floor(math.log10(rough))
    step = next(each * 10.0**power for each in (1, 2, 5, 10) if each * 10.0**power >= rough)
    first = math.floor(low / step)
    ticks = [count * step for count in range(first, max(math.ceil(high / step), first + 1) + 1)]
    return ticks, max(0, -math.floor(math.log10(step)))


def _lines(chart: Chart) -> dict[str, Any]:
    values, count = [0, *_values(chart)], len(chart.labels)
    ticks, decimals = _ticks(min(values), max(values))
    down, across = Scale(ticks[-1], ticks[0]), Scale(-0.5, count - 0.5)
    lines = []
    for series in chart.series:
        points = [
            None if value is None else (f"{across.at(row)}%", f"{down.at(value)}%", f"{label}: {series.shown(value)}")
            for row, (label, value) in enumerate(zip(chart.labels, series.values, strict=True))
        ]
        segments = [(one, other) for one, other in pairwise(points) if one and other]
        lines.append({"points": list(filter(None, points)), "segments": segments})
    stride = math.ceil(count / _MOST_LINE_LABELS)
    labelled = range(stride // 2, count, stride)
    return {
        "lines": lines,
        "radius": 4 if count <= _MOST_DOTS else 1,
        "ticks": [(f"{down.at(tick)}%", f"{tick:,.{decimals}f}") for tick in ticks],
        "labels": [(f"{across.at(row)}%", chart.labels[row]) for row in labelled],
    }


def _slices(chart: Chart) -> dict[str, Any]:
    """Each is a dash of the stroke of a circle whose length is 100."""
    [series] = chart.series
    total, start, slices = sum(_values(chart)) or 1, 0.0, []
    for row, (label, value) in enumerate(zip(chart.labels, series.values, strict=True)):
        share = 100 * (value or 0) / total
        dash = {"dash": f"{share:.3f} {100 - share:.3f}", "offset": f"{-start:.3f}", "turn": f"{3.6 * start:.2f}"}
        words = {"label": label, "shown": series.shown(value) or "–", "share": f"{share:.1f}%"}
        slices.append(dash | words | {"colour": row % len(COLOURS) + 1})
        start += share
    return {"slices": slices}
