"""Workbooks whose sheets hold headings, text, tables and charts, one below the other."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from designer.formats.charts.figures import Chart
from designer.formats.tables import Sheet, column_labels
from designer.formats.tables.xlsx_writer import (
    Measured,
    fill_sheet,
    measure,
    new_workbook,
    set_up_printing,
    write_table,
    write_text,
)
from designer.formats.writers.workbook_charts import Cells, add_series, new_chart

_ROW_PIXELS, _LINE_POINTS = 20, 15
_TEXT_WIDTH, _USUAL_WIDTH, _MOST_LINES = 90, 9, 27  # in characters; Excel has no taller row
_HEADING_POINTS = (16, 13, 11)


@dataclass(frozen=True)
class Words:
    text: str
    level: int = 0  # of a heading


@dataclass
class Page:
    name: str
    items: list[Words | Sheet | Chart] = field(default_factory=list)


def write_pages(path: Path, pages: Sequence[Page]) -> None:
    """A sheet that holds one table and nothing else starts with its header, so that programs can read it."""
    laid_out = _with_figures(pages)
    with new_workbook(path) as book:
        cells: dict[str, Cells] = {}
        drawn = []
        for name, items in laid_out:
            sheet = book.add_sheet(name)
            if len(items) == 1 and isinstance(table := items[0], Measured):
                fill_sheet(sheet, table, book.style)
                cells.setdefault(table.sheet.source, Cells(sheet.name, 0, column_labels(table.sheet.header)))
                continue
            widths = _set_widths(sheet, items)
            row = 0
            for item in [Words(name, 1), *items]:
                match item:
                    case Words():
                        row = _write_words(sheet, row, item, widths, book.style)
                    case Measured():
                        cells.setdefault(item.sheet.source, Cells(sheet.name, row, column_labels(item.sheet.header)))
                        top, row = row, write_table(sheet, item, book.style, row) + 2
                        if sum(isinstance(each, Measured) for each in items) == 1 and item is items[-1]:
                            sheet.autofilter(top, 0, row - 2, len(item.widths) - 1)
                    case Chart():
                        drawn.append((new_chart(book.file, item), item))
                        sheet.insert_chart(row, 0, drawn[-1][0], {"description": item.title, "object_position": 2})
                        row += math.ceil(item.size[1] / _ROW_PIXELS) + 1
        for drawing, chart in drawn:
            add_series(drawing, chart, cells[chart.source])


def _with_figures(pages: Sequence[Page]) -> list[tuple[str, list[Words | Measured | Chart]]]:
    """A chart draws its table's own cells. Where those are not in the workbook as numbers, its figures go below it."""
    measured = [[measure(item) if isinstance(item, Sheet) else item for item in page.items] for page in pages]
    tables = {item.sheet.source: item for items in measured[::-1] for item in items[::-1] if isinstance(item, Measured)}
    laid_out = []
    for number, (page, items) in enumerate(zip(pages, measured, strict=True)):
        placed: list[Words | Measured | Chart] = []
        for item in items:
            if isinstance(item, Chart) and not _holds_the_numbers(tables.get(item.source), item):
                source = f"figures {number} {len(placed)}"
                figures = replace(item.as_sheet(), source=source)
                x, *names = column_labels(figures.header)
                series = [replace(each, column=name, unit="") for each, name in zip(item.series, names, strict=True)]
                placed += [replace(item, x=x, series=series, source=source), measure(figures)]
            else:
                placed.append(item)
        laid_out.append((page.name, placed))
    return laid_out


def _holds_the_numbers(table: Measured | None, chart: Chart) -> bool:
    if not (table and chart.source):
        return False
    labels = column_labels(table.sheet.header)
    return all(table.numbers(labels.index(each.column)) == each.values for each in chart.series)


def _set_widths(sheet: Any, items: Sequence[Words | Measured | Chart]) -> list[int]:
    """Of the columns that text spreads over."""
    tables = [item.widths for item in items if isinstance(item, Measured)]
    widths = [max(column) for column in zip_longest(*tables, fillvalue=0)]
    while sum(widths) < _TEXT_WIDTH or len(widths) < 2:
        widths.append(_USUAL_WIDTH)
    for column, width in enumerate(widths):
        sheet.set_column(column, column, width)
    sheet.hide_gridlines(2)
    set_up_printing(sheet, sum(widths) - _USUAL_WIDTH)
    while len(widths) > 2 and sum(widths[:-1]) >= _TEXT_WIDTH:
        widths.pop()
    return widths


def _write_words(sheet: Any, row: int, words: Words, widths: list[int], style: Callable[..., Any]) -> int:
    """Gives the next free row."""
    if not words.text:
        return row
    if words.level:
        points = _HEADING_POINTS[min(words.level, len(_HEADING_POINTS)) - 1]
        sheet.set_row(row, points * 1.6)
        write_text(sheet, row, 0, words.text, style(bold=True, font_size=points, font_color="#1F3A5F"))
        return row + 1
    for line in words.text.split("\n"):
        lines = math.ceil(len(line) / sum(widths))
        if lines > 1:
            sheet.set_row(row, _LINE_POINTS * min(lines, _MOST_LINES))
            sheet.merge_range(row, 0, row, len(widths) - 1, "", style(text_wrap=True))
        write_text(sheet, row, 0, line, style(text_wrap=lines > 1))
        row += 1
    return row + 1
