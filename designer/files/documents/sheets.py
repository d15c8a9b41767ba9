"""CSV and workbooks as text: every sheet and every row, titles included, one row to a line."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from designer import limits
from designer.errors import UserError
from designer.files.documents import plain
from designer.files.documents.document import PAGE_CHARACTERS, Document, Omission, Page, pieces
from designer.files.documents.embedded import Embedded, markers_of, without_markers
from designer.files.documents.office import Package
from designer.files.documents.sheet_extras import Extras, left_out, sheet_extras
from designer.files.tables import scan_table, workbook
from designer.files.tables.books import explaining_damage, format_of, is_workbook, open_book
from designer.files.tables.info import Record
from designer.files.tables.table import read_records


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
    extras = _extras(path, name, embedded)
    waiting = tuple(Omission("hidden sheet", name=title, minor=True) for title, each in extras.items() if each.hidden)
    for title, records in workbook.sheets(path, name):
        if not (extra := extras.pop(title, Extras())).hidden:
            for page in _shown_pages(title, records, extra, embedded):
                yield replace(page, omissions=waiting + page.omissions)
                waiting = ()
    for title, extra in extras.items():  # sheets that are one chart
        if extra.text:
            yield from embedded.unpaged("xlsx", f"# {title}\n{extra.text}\n").pages


def _extras(path: Path, name: str, embedded: Embedded) -> dict[str, Extras]:
    """Of the formats other than .xlsx, only what is hidden is known."""
    with explaining_damage(name):
        if format_of(path, name) == "xlsx":
            with zipfile.ZipFile(path) as archive:
                return sheet_extras(Package(archive, name), embedded)
    with open_book(path, name) as book:
        marks = {title: book.marks(title) for title in book.titles}
        return {
            title: Extras(title in book.hidden, its.hidden_rows, {column + 1 for column in its.hidden_columns})
            for title, its in marks.items()
        }


def _shown_pages(title: str, records: Iterable[Record], extra: Extras, embedded: Embedded) -> Iterator[Page]:
    rows, columns = set[int](), set[int]()  # hidden, and not empty

    def shown() -> Iterator[Record]:
        for number, cells in records:
            if number in extra.hidden_rows:
                rows.update([number] * any(cells))
            elif extra.hidden_columns:
                columns.update(index for index, cell in enumerate(cells, 1) if cell and index in extra.hidden_columns)
                yield number, [cell for index, cell in enumerate(cells, 1) if index not in extra.hidden_columns]
            else:
                yield number, cells

    last = None
    for page in _sheet_pages(f"# {title}\n", shown()):
        yield from [last] if last else []
        last = page
    ending = markers_of(extra.text)
    if rows or columns:
        ending += embedded.omit("hidden range", "unhide it to have it read", f"{title}: {left_out(rows, columns)}")
    if extra.without_result:
        cells = f"{title}: {', '.join(extra.without_result[:20])}"
        ending += embedded.omit("formula range", "it has no saved results. Open and save the file in Excel", cells)
    if words := without_markers(extra.text).strip():
        ending += f"{words}\n"
    if last or ending:
        last = last or Page(0, f"# {title}\n")
        first, *more = embedded.unpaged("xlsx", ending).pages
        yield replace(first, text=last.text + first.text, heading=last.heading)
        yield from more


def _sheet_pages(title: str, records: Iterable[Record]) -> Iterator[Page]:
    text, heading, header, widest, first_page = title, "", "", 0, True
    for _, cells in records:
        line = " | ".join(" ".join(cell.split()) for cell in cells).rstrip(" |")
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
