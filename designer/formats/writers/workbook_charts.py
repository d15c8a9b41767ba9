"""Excel's own charts, which follow their cells when those are edited."""

from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

from designer.formats.charts.figures import COLOURS, Chart

_INK, _RULE = {"color": "#1F2430", "size": 9}, {"color": "#D9DDE3"}


@dataclass(frozen=True)
class Cells:
    """Where a table is in the workbook."""

    sheet: str
    header_row: int
    columns: list[str]

    def of(self, column: str, first: int, last: int) -> list[str | int]:
        at = self.columns.index(column)
        return [self.sheet, self.header_row + first, at, self.header_row + last, at]


def new_chart(book: Any, chart: Chart) -> Any:
    drawing = book.add_chart({"type": "column" if chart.type == "bar" and not chart.lies_down else chart.type})
    drawing.set_size(dict(zip(("width", "height"), chart.size, strict=True)))
    # XlsxWriter takes a title such as “Done!A1” for the address of a cell.
    title = chart.title.replace("!", "!\u200b")
    drawing.set_title({"name": title, "name_font": {"color": "#1F3A5F", "size": 12}})
    drawing.set_chartarea({"border": _RULE})
    if chart.type == "pie":
        drawing.set_legend({"position": "right", "font": _INK})
        return drawing
    drawing.set_legend({"position": "bottom", "font": _INK} if len(chart.series) > 1 else {"none": True})
    labels = {"num_font": _INK, "line": _RULE, "reverse": chart.lies_down, "label_position": "low", "text_axis": True}
    numbers = {"num_font": _INK, "line": {"none": True}, "major_gridlines": {"visible": True, "line": _RULE}}
    numbers |= chart.axis
    drawing.set_x_axis(numbers if chart.lies_down else labels)
    drawing.set_y_axis(labels if chart.lies_down else numbers)
    return drawing


def add_series(drawing: Any, chart: Chart, cells: Cells) -> None:
    rows = len(chart.labels)
    for series, colour in zip(chart.series, COLOURS, strict=False):
        paint = {"color": f"#{colour}"}
        values = {"value": chart.shows_values, "num_format": series.number_format, "font": _INK}
        look: dict[str, Any]
        match chart.type:
            case "bar":
                look = {"fill": paint, "gap": 60, "data_labels": values}
            case "line":
                marker = {"type": "circle", "size": 5, "fill": paint, "border": paint}
                look = {"line": paint | {"width": 2}, "marker": marker}
            case "pie":
                slices = [{"fill": {"color": f"#{each}"}, "border": {"color": "white"}} for each in COLOURS]
                shares = {"percentage": chart.shows_values, "position": "outside_end", "font": _INK}
                look = {"points": list(islice(cycle(slices), rows)), "data_labels": shares}
        if not chart.shows_values:
            look.pop("data_labels", None)
        # The `_data` are what a viewer that calculates nothing shows.
        drawing.add_series(
            {"name": cells.of(series.column, 0, 0)[:3], "name_data": [series.name]}
            | {"categories": cells.of(chart.x, 1, rows), "categories_data": chart.labels}
            | {"values": cells.of(series.column, 1, rows), "values_data": series.values}
            | look
        )
