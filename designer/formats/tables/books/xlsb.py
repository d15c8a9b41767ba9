""".xlsb. calamine gives the values. It leaves out merged, hidden and error cells, so those are looked up here."""

import posixpath
import struct
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
from xlrd import error_text_from_code

from designer.errors import UserError
from designer.formats.tables.books.book import Book, Cell, Marks, Merged, Rows

# Record types, from [MS-XLSB].
_ROW, _COLUMNS, _SHEET, _MERGED, _ERRORS, _VALUES = 0, 60, 156, 176, (3, 11), range(2, 12)
_MOST_CELLS = 20_000_000  # calamine holds a sheet's whole rectangle, at 32 bytes a cell


@dataclass
class _Survey:
    marks: Marks = field(default_factory=Marks)
    errors: dict[int, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    height: int = 0
    width: int = 0


@contextmanager
def opened(path: Path, name: str) -> Iterator[Book]:
    with zipfile.ZipFile(path) as archive, path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
        yield _Book(book, archive, name)


class _Book:
    def __init__(self, book: CalamineWorkbook, archive: zipfile.ZipFile, name: str) -> None:
        self._book, self._archive, self._name = book, archive, name
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.titles = [sheet.name for sheet in sheets]
        self.hidden = {sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible}
        self._parts = dict(zip(book.sheet_names, _sheet_parts(archive), strict=True))
        self._surveys: dict[str, _Survey] = {}

    def rows(self, title: str) -> Rows:
        survey = self._survey(title)
        if survey.height * survey.width > _MOST_CELLS:
            raise UserError(f"{self._name} spans more than {_MOST_CELLS:,} cells. Save it as .xlsx or CSV.")
        for number, row in enumerate(self._book.get_sheet_by_name(title).to_python(skip_empty_area=False), 1):
            cells: list[Cell] = [(at, value, "General") for at, value in enumerate(row) if value != ""]
            yield number, cells + survey.errors.get(number, [])

    def marks(self, title: str) -> Marks:
        return self._survey(title).marks

    def _survey(self, title: str) -> _Survey:
        if title not in self._surveys:
            with self._archive.open(self._parts[title]) as stream:
                self._surveys[title] = _surveyed(stream)
        return self._surveys[title]


def _surveyed(stream: IO[bytes]) -> _Survey:
    survey, row = _Survey(), 0
    for kind, data in _records(stream):
        if kind == _ROW:
            row = int.from_bytes(data[:4], "little") + 1
            if data[11] & 0x10:
                survey.marks.hidden_rows.add(row)
        elif kind in _VALUES:
            column = int.from_bytes(data[:4], "little")
            survey.height, survey.width = max(survey.height, row), max(survey.width, column + 1)
            if kind in _ERRORS:
                survey.errors[row].append((column, error_text_from_code.get(data[8], "#N/A"), "General"))
        elif kind == _COLUMNS and data[16] & 1:
            first, last = struct.unpack_from("<II", data)
            survey.marks.hidden_columns.update(range(first, min(last + 1, 2**14)))
        elif kind == _MERGED:
            top, bottom, left, right = struct.unpack_from("<4I", data)
            survey.marks.merged.append(Merged(top + 1, left, bottom + 1, right))
    return survey


def _sheet_parts(archive: zipfile.ZipFile) -> Iterator[str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.bin.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    with archive.open("xl/workbook.bin") as stream:
        for kind, data in _records(stream):
            if kind == _SHEET:
                link = data[12 : 12 + 2 * int.from_bytes(data[8:12], "little")].decode("utf-16-le")
                yield posixpath.join("xl", targets[link]).lstrip("/")


def _records(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    while (kind := _varint(stream)) is not None:
        yield kind, stream.read(_varint(stream) or 0)


def _varint(stream: IO[bytes]) -> int | None:
    number = 0
    for shift in (0, 7, 14, 21):
        if not (byte := stream.read(1)):
            return None
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return number
