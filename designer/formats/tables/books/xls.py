""".xls, through xlrd, which unlike calamine gives its number formats, errors, links and hidden rows."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import xlrd
from openpyxl.styles.numbers import is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from designer.errors import UserError
from designer.formats.tables.books.book import Book, Marks, Merged, Rows
from designer.formats.tables.cell_formats import REGIONAL_FORMATS
from designer.formats.tables.stored_cells import Value

_REGIONAL = {key: number_format for number_format, key in REGIONAL_FORMATS.items()}


@contextmanager
def opened(path: Path, name: str) -> Iterator[Book]:
    try:
        book = xlrd.open_workbook(path, logfile=io.StringIO(), formatting_info=True, ragged_rows=True)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise UserError(
            f"{name} has a password, is damaged, or is an Office file that isn't a workbook. "
            "Open it in Excel and save it as .xlsx, without a password."
        ) from error
    with book:
        yield _Book(book)


class _Book:
    def __init__(self, book: Any) -> None:
        self._book = book
        self.titles = book.sheet_names()
        self.hidden = {sheet.name for sheet in book.sheets() if sheet.visibility}

    def rows(self, title: str) -> Rows:
        for number, row in enumerate(self._book.sheet_by_name(title).get_rows(), 1):
            yield number, [(at, *self._read(cell)) for at, cell in enumerate(row) if cell.value != ""]

    def _read(self, cell: Any) -> tuple[Value, str]:
        key = self._book.xf_list[cell.xf_index].format_key
        number_format = _REGIONAL.get(key) or getattr(self._book.format_map.get(key), "format_str", "") or "General"
        if cell.ctype == xlrd.XL_CELL_DATE:
            epoch = MAC_EPOCH if self._book.datemode else WINDOWS_EPOCH
            with suppress(OverflowError, ValueError):  # a number far outside the calendar stays a number
                return from_excel(cell.value, epoch, timedelta=is_timedelta_format(number_format)), number_format
            return cell.value, "General"
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "#N/A"), number_format
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value, number_format

    def marks(self, title: str) -> Marks:
        sheet = self._book.sheet_by_name(title)
        return Marks(
            [Merged(top + 1, left, bottom, right - 1) for top, bottom, left, right in sheet.merged_cells],
            {row + 1 for row, facts in sheet.rowinfo_map.items() if facts.hidden},
            {column for column, facts in sheet.colinfo_map.items() if facts.hidden},
            {
                (row + 1, column): link.url_or_path + (f"#{link.textmark}" if link.textmark else "")
                for (row, column), link in sheet.hyperlink_map.items()
                if link.type == "url"
            },
        )
