"""CSV and workbooks as text: every sheet and every row, titles included, one row to a line."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from openpyxl.utils import get_column_letter

from designer import limits
from designer.errors import UserError
from designer.formats.documents import plain
from designer.formats.documents.document import PAGE_CHARACTERS, Document, Omission, Page, page_ranges, pieces
from designer.formats.documents.embedded import Embedded, markers_of, without_markers
from designer.formats.documents.grids import on_one_line, repeated
from designer.formats.documents.sheet_extras import beside_the_cells
from designer.formats.tables import scan_table
from designer.formats.tables.books import is_workbook, open_book
from designer.formats.tables.books.book import Marks, Merged
from designer.formats.tables.info import Record
from designer.formats.tables.stored_cells import StoredCell, shown
from designer.formats.tables.table import read_records
from designer.formats.tables.workbook import sheet_records

_CELLS_NAMED = 20


def read(path: Path, name: str) -> Document:
    with path.open("rb") as stream:
        start = stream.read(4)
    if is_workbook(start):
        return _document("xlsx", _workbook_pages(path, name), name)
    try:
        info = scan_table(path, name)
    except limits.OverLimit:
        raise
    except UserError:  # rows that no table step could trust can still be read as they are written
        return plain.read(path, name)
    if info.kind != "csv":
        return plain.read(path, name)
    return _document("csv", _sheet_pages("", read_records(path, name, info)), name)


def _document(file_type: str, found: Iterable[Page], name: str) -> Document:
    pages: list[Page] = []
    for page in found:
        pages.append(replace(page, number=len(pages) + 1))
        limits.PAGES.check(len(pages), name)
    return Document(file_type, pages, own_pages=False)


def _workbook_pages(path: Path, name: str) -> Iterator[Page]:
    """What Excel shows. Hidden sheets, rows and columns are left out, and named on the nearest page."""
    embedded = Embedded()
    with open_book(path, name) as book:
        extras, waiting = beside_the_cells(path, name, embedded)
        waiting += [Omission("hidden sheet", name=title, minor=True) for title in book.titles if title in book.hidden]
        for title in (title for title in book.titles if title not in book.hidden):
            records = sheet_records(book, title, name)
            for page in _shown_pages(title, records, book.marks(title), extras.pop(title, ""), embedded):
                yield replace(page, omissions=(*waiting, *page.omissions))
                waiting = []
    for title, text in extras.items():  # sheets that are one chart
        if text:
            yield from embedded.unpaged("xlsx", f"# {title}\n{text}\n").pages


def _with_merged_cells(records: Iterable[Record], merged: list[Merged]) -> Iterator[Record]:
    """As they are shown, with a cell that spans several rows repeated in each."""
    waiting = sorted((span for span in merged if span.top < span.bottom), reverse=True)
    covering: list[tuple[Merged, str]] = []
    for number, stored in records:
        cells = list(map(shown, stored))
        covering = [(span, text) for span, text in covering if span.bottom >= number]
        for span, text in covering if any(cells) else ():
            cells += [""] * (span.left + 1 - len(cells))
            cells[span.left] = cells[span.left] or text
        while waiting and waiting[-1].top <= number:
            if (span := waiting.pop()).left < len(cells):
                covering.append((span, repeated(cells[span.left])))
        yield number, cells


def _shown_pages(title: str, records: Iterable[Record], marks: Marks, extra: str, embedded: Embedded) -> Iterator[Page]:
    rows, columns = set[int](), set[int]()  # hidden, and not empty
    without_result: list[str] = []

    def checked() -> Iterator[Record]:
        for number, cells in records:
            for index, cell in enumerate(cells):
                if isinstance(cell, StoredCell) and cell.kind == "uncalculated" and len(without_result) < _CELLS_NAMED:
                    without_result.append(f"{get_column_letter(index + 1)}{number}")
            yield number, cells

    def visible() -> Iterator[Record]:
        for number, cells in _with_merged_cells(checked(), marks.merged):
            if number in marks.hidden_rows:
                rows.update([number] * any(cells))
            else:
                columns.update(index for index, cell in enumerate(cells) if cell and index in marks.hidden_columns)
                yield number, [cell for index, cell in enumerate(cells) if index not in marks.hidden_columns]

    last = None
    for page in _sheet_pages(f"# {title}\n", visible()):
        yield from [last] if last else []
        last = page
    ending = markers_of(extra)
    if rows or columns:
        ending += embedded.omit("hidden range", "unhide it to have it read", f"{title}: {_left_out(rows, columns)}")
    if without_result:
        cells = f"{title}: {', '.join(without_result)}"
        ending += embedded.omit("formula range", "it has no saved results. Open and save the file in Excel", cells)
    if words := without_markers(extra).strip():
        ending += f"{words}\n"
    if last or ending:
        last = last or Page(0, f"# {title}\n")
        first, *more = embedded.unpaged("xlsx", ending).pages
        yield replace(first, text=last.text + first.text, heading=last.heading)
        yield from more


def _left_out(rows: set[int], columns: set[int]) -> str:
    """As in "rows 3–5; column C"."""
    parts = [page_ranges(rows).replace("page", "row")] if rows else []
    if columns:
        letters = ", ".join(get_column_letter(column + 1) for column in sorted(columns))
        parts.append(f"column{'s' * (len(columns) > 1)} {letters}")
    return "; ".join(parts)


def _sheet_pages(title: str, records: Iterable[Record]) -> Iterator[Page]:
    text, heading, header, widest, first_page = title, "", "", 0, True
    for _, cells in records:
        line = " | ".join(map(on_one_line, cells)).rstrip(" |")
        if not line or (not widest and re.fullmatch(r"sep=.?", line)):  # Excel's hint at the separator
            continue
        if first_page and (filled := sum(map(bool, cells))) > widest * 1.5:  # wider than any title above it
            header, widest = line[: PAGE_CHARACTERS // 4], filled
        for piece in pieces(line + "\n", PAGE_CHARACTERS):
            if text != title and len(text) + len(piece) > PAGE_CHARACTERS:
                yield Page(0, text, heading=heading)
                text, heading, first_page = "", title + header, False
            text += piece
    if widest:
        yield Page(0, text, heading=heading)
