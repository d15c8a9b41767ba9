""".xlsx, through openpyxl's parser. Its worksheets would pad each row out to its last formatted blank."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from xml.sax.saxutils import unescape

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import range_boundaries
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from designer.formats.tables.books.book import Book, Marks, Merged, Rows

_LAST_ROW, _LAST_COLUMN, _MOST_LINKED_ROWS = 2**20, 2**14, 1000
_MARK = re.compile(rb"<(?:\w+:)?(mergeCell|hyperlink|col|row(?=[^>]*hidden=[\"'][1t]))\s([^>]*)>")
_ATTRIBUTE = re.compile(r"""(\w+)=(["'])(.*?)\2""", re.S)
_LINK_FORMULA = re.compile(r'HYPERLINK\("([^"]+)"\s*[,)]', re.I)
# XlsxWriter calculates nothing: it saves 0 as each result, and asks for all to be calculated on opening.
_PLACEHOLDER_RESULTS = b'calcId="124519" fullCalcOnLoad="1"'

# openpyxl warns of each feature that it would drop on saving, and nothing is saved here.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


@contextmanager
def opened(path: Path, name: str) -> Iterator[Book]:
    with (
        path.open("rb") as stream,
        closing(load_workbook(stream, read_only=True, data_only=True, keep_links=False)) as book,
    ):
        yield _Book(book)


class _Parser(WorkSheetParser):
    zero_is_no_result = False

    def parse_cell(self, element: Any) -> Any:
        cell: dict[str, Any] = super().parse_cell(element)
        if len(element) and (formula := element.find(FORMULA_TAG)) is not None:
            if self.zero_is_no_result and element.findtext("{*}v") == "0":
                cell["value"] = None
            cell["uncalculated"] = cell["value"] is None and element.get("t") != "str"
            cell["formula"] = formula.text or ""
        return cell


class _Book:
    def __init__(self, book: Any) -> None:
        self._book, self._archive = book, book._archive
        self.titles = [sheet.title for sheet in book.worksheets]
        self.hidden = {sheet.title for sheet in book.worksheets if sheet.sheet_state != "visible"}
        self._formats: dict[int, str] = {}
        self._marks: dict[str, Marks] = {}

    def rows(self, title: str) -> Rows:
        book, sheet, parts = self._book, self._book[title], self._archive.namelist()
        with sheet._get_source() as xml:
            parser = _Parser(xml, sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats)
            settings = self._archive.read("xl/workbook.xml") if "xl/workbook.xml" in parts else b""
            parser.zero_is_no_result = _PLACEHOLDER_RESULTS in settings
            for number, found in parser.parse():
                cells = [cell for cell in found if cell["value"] is not None or cell.get("uncalculated")]
                for cell in cells:
                    if "formula" in cell and (link := _LINK_FORMULA.match(cell["formula"])):
                        self.marks(title).links[number, cell["column"] - 1] = link[1]
                parser.row_dimensions.clear()  # it would keep every row's height
                yield number, [(cell["column"] - 1, cell["value"], self._format(sheet, cell)) for cell in cells]

    def _format(self, sheet: Any, cell: dict[str, Any]) -> str:
        style = cell["style_id"] or 0
        if style not in self._formats:
            self._formats[style] = ReadOnlyCell(sheet, 1, 1, None, style_id=style).number_format or "General"
        return self._formats[style]

    def marks(self, title: str) -> Marks:
        if title not in self._marks:
            self._marks[title] = self._find_marks(self._book[title])
        return self._marks[title]

    def _find_marks(self, sheet: Any) -> Marks:
        """Merged cells and links are listed after the rows. A search gets there many times faster than the parser."""
        marks, addresses = Marks(), self._addresses(sheet)
        for tag, attributes in _tags(sheet):
            hidden = attributes.get("hidden") in ("1", "true")
            if tag == b"row" and "r" in attributes:
                marks.hidden_rows.add(int(attributes["r"]))
            elif tag == b"col" and hidden:
                last = min(int(attributes["max"]), _LAST_COLUMN)
                marks.hidden_columns.update(range(int(attributes["min"]) - 1, last))
            elif tag == b"mergeCell":
                marks.merged.append(_range(attributes["ref"]))
            elif tag == b"hyperlink" and (address := addresses.get(attributes.get("id", ""))):
                place, anchor = _range(attributes["ref"]), attributes.get("location")
                for row in range(place.top, place.bottom + 1)[:_MOST_LINKED_ROWS]:
                    marks.links[row, place.left] = f"{address}#{anchor}" if anchor else address
        return marks

    def _addresses(self, sheet: Any) -> dict[str, str]:
        part = get_rels_path(sheet._worksheet_path)
        if part not in self._archive.namelist():
            return {}
        return {str(link.Id): link.Target for link in get_dependents(self._archive, part)}


def _tags(sheet: Any) -> Iterator[tuple[bytes, dict[str, str]]]:
    with sheet._get_source() as xml:
        rest = b""
        while block := xml.read(2**20):
            whole, end, rest = (rest[-(2**16) :] + block).rpartition(b">")
            if any(word in whole for word in (b"hidden", b"mergeCell", b"hyperlink")):
                for tag, text in _MARK.findall(whole + end):
                    yield tag, {key: unescape(value) for key, _, value in _ATTRIBUTE.findall(text.decode())}


def _range(reference: str) -> Merged:
    left, top, right, bottom = range_boundaries(reference)
    return Merged(top or 1, (left or 1) - 1, bottom or _LAST_ROW, (right or _LAST_COLUMN) - 1)
