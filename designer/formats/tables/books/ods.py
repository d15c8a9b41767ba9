""".ods, from its XML. calamine leaves out merged and hidden cells, errors and leading zeros, and doesn't stream."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from lxml import etree

from designer import limits
from designer.errors import UserError
from designer.formats.tables.books.book import Book, Cell, Marks, Merged, Rows
from designer.formats.tables.stored_cells import Value

_OFFICE, _TABLE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("office", "table", "text", "style")
)
_LINK = "{http://www.w3.org/1999/xlink}href"
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_LAST_ROW, _LAST_COLUMN = 2**24, 2**14


@contextmanager
def opened(path: Path, name: str) -> Iterator[Book]:
    with zipfile.ZipFile(path) as archive:
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise UserError(f"{name} has a password. Save it again without one.")
        yield _Book(archive)


class _Book:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._marks: dict[str, Marks] = {}
        self.hidden: set[str] = set()
        self._survey()
        self.titles = list(self._marks)

    def marks(self, title: str) -> Marks:
        return self._marks[title]

    def rows(self, title: str) -> Rows:
        for sheet, number, element in self._elements("table-row"):
            if sheet != title:
                continue
            cells: list[Cell] = []
            for column, cell in _placed(element):
                if (found := _read(cell)) is not None:
                    cells += [(at, *found) for at in _run(cell, "columns", column, _LAST_COLUMN)]
            for row in _run(element, "rows", number, _LAST_ROW) if cells else ():
                yield row, cells

    def _survey(self) -> None:
        hidden_styles, column = set(), 0
        for title, number, element in self._elements("table", "table-column", "table-row"):
            if element.tag == _STYLE + "table-properties":
                if element.get(_TABLE + "display") == "false":
                    hidden_styles.add(element.getparent().get(_STYLE + "name"))
                continue
            marks = self._marks.setdefault(title, Marks())
            hidden = element.get(_TABLE + "visibility", "visible") != "visible"
            if element.tag == _TABLE + "table":
                column = 0
                if element.get(_TABLE + "style-name") in hidden_styles:
                    self.hidden.add(title)
            elif element.tag == _TABLE + "table-column":
                columns = _run(element, "columns", column, _LAST_COLUMN)
                marks.hidden_columns.update(columns if hidden else ())
                column = columns.stop
            else:
                _mark_row(element, number, marks, hidden=hidden)

    def _elements(self, *names: str) -> Iterator[tuple[str, int, Any]]:
        """Each with its sheet's title and its row's number. A row is dropped from memory once it has been seen."""
        tags = [_TABLE + name for name in names] + [_STYLE + "table-properties"] * ("table" in names)
        title, number = "", 1
        with self._archive.open("content.xml") as xml:
            for _, element in etree.iterparse(xml, tag=tags, resolve_entities=False):
                sheet = next(element.iterancestors(_TABLE + "table"), element)
                if sheet.tag == _TABLE + "table" and sheet.get(_TABLE + "name") != title:
                    title, number = sheet.get(_TABLE + "name"), 1
                yield title, number, element
                if element.tag == _TABLE + "table-row":
                    number = _run(element, "rows", number, _LAST_ROW).stop
                    element.clear()
                    while element.getprevious() is not None:
                        del element.getparent()[0]


def _run(element: Any, of: str, start: int, end: int) -> range:
    """Equal rows, or equal cells, are saved once with a count."""
    return range(start, min(start + int(element.get(f"{_TABLE}number-{of}-repeated", 1)), end))


def _placed(row: Any) -> Iterator[tuple[int, Any]]:
    column = 0
    for cell in row:
        yield column, cell
        column += int(cell.get(_TABLE + "number-columns-repeated", 1))


def _mark_row(row: Any, number: int, marks: Marks, *, hidden: bool) -> None:
    if hidden and any(map(len, row)):
        marks.hidden_rows.update(_run(row, "rows", number, _LAST_ROW))
    for column, cell in _placed(row):
        height, width = (int(cell.get(f"{_TABLE}number-{of}-spanned", 1)) for of in ("rows", "columns"))
        if height > 1 or width > 1:
            marks.merged.append(Merged(number, column, number + height - 1, column + width - 1))
        if len(cell) and (link := next(cell.iter(_TEXT + "a"), None)) is not None:
            marks.links[number, column] = link.get(_LINK, "")


def _read(cell: Any) -> tuple[Value | None, str] | None:
    kind = cell.get(_OFFICE + "value-type")
    text = "\n".join(_text(paragraph) for paragraph in cell.iterchildren(_TEXT + "p"))
    if kind in ("float", "percentage", "currency") and not text.startswith(("#", "Err:")):
        return float(cell.get(_OFFICE + "value")), _format_like(text, kind, cell.get(_OFFICE + "currency", ""))
    if kind == "date":
        moment = cell.get(_OFFICE + "date-value")
        return datetime.fromisoformat(moment).replace(tzinfo=None), "yyyy-mm-dd" + " hh:mm" * ("T" in moment)
    if kind == "time" and (parts := _DURATION.fullmatch(cell.get(_OFFICE + "time-value"))):
        days, hours, minutes, seconds = (float(part or 0) for part in parts.groups()[1:])
        length = timedelta(days, seconds, minutes=minutes, hours=hours) * (-1 if parts[1] else 1)
        with_seconds = ":ss" * (text.count(":") > 1)
        return (
            (length, "[h]:mm" + with_seconds)
            if length.days
            else ((datetime.min + length).time(), "hh:mm" + with_seconds)
        )
    if kind == "boolean":
        return cell.get(_OFFICE + "boolean-value") == "true", "General"
    if not text and kind is None and cell.get(_TABLE + "formula") and not len(cell):
        return None, "General"
    return (text, "General") if text else None


def _text(element: Any) -> str:
    if element.tag == _TEXT + "s":
        return " " * min(int(element.get(_TEXT + "c", 1)), limits.CELL_CHARACTERS.value + 1)
    own = {_TEXT + "tab": "\t", _TEXT + "line-break": "\n"}.get(element.tag, element.text or "")
    return own + "".join(_text(child) + (child.tail or "") for child in element)


def _format_like(shown: str, kind: str, currency: str) -> str:
    """The file holds each number as it was shown, which tells how many zeros its format adds."""
    if re.fullmatch(r"0\d+", shown):
        return "0" * len(shown)
    decimals = re.search(r"[.,](\d{1,2}|\d{4,})\D*$", shown)  # three digits may be thousands
    digits = "0." + "0" * len(decimals[1]) if decimals and "E" not in shown.replace(currency, "") else "0"
    if kind == "percentage":
        return digits + "%"
    return f"[${currency}] {digits}" if currency else "General" if digits == "0" else digits
