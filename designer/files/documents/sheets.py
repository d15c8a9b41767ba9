"""CSV and XLSX as text: every sheet and every row, titles included, one row to a line."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from designer import limits
from designer.errors import UserError
from designer.files.documents import plain
from designer.files.documents.document import PAGE_CHARACTERS, Document, Page, pieces
from designer.files.tables import scan_table, workbook
from designer.files.tables.info import Record
from designer.files.tables.table import read_records


def read(path: Path, name: str) -> Document:
    with path.open("rb") as stream:
        is_workbook = stream.read(4) == b"PK\x03\x04"
    if is_workbook:
        return _document("xlsx", ((f"# {title}\n", rows) for title, rows in workbook.sheets(path, name)), name)
    try:
        info = scan_table(path, name)
    except limits.OverLimit:
        raise
    except UserError:  # rows that no table step could trust can still be read as they are written
        return plain.read(path, name)
    if info.kind != "csv":
        return plain.read(path, name)
    return _document("csv", [("", read_records(path, name, info))], name)


def _document(file_type: str, sheets: Iterable[tuple[str, Iterable[Record]]], name: str) -> Document:
    pages: list[Page] = []
    for title, records in sheets:
        for page in _sheet_pages(title, records):
            pages.append(replace(page, number=len(pages) + 1))
            limits.PAGES.check(len(pages), name)
    return Document(file_type, pages, own_pages=False)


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
