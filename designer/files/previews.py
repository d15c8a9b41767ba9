"""What a preview shows: a window of a table's rows, or one page of a document with a quote marked."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from typing import Any, Literal

from django.core import signing
from django.core.paginator import Paginator

from designer.errors import UserError
from designer.files.chart_layout import charts_of
from designer.files.describe import is_table
from designer.files.slow_reading import Reading, document_or_progress
from designer.files.stored_archives import member_names
from designer.files.stored_documents import earlier_documents
from designer.files.stored_tables import open_table
from designer.formats import tables
from designer.formats.archives import is_archive
from designer.formats.citations import replace_citations
from designer.formats.documents import Document, Found, Page, find_quote
from designer.formats.documents.quotes import find_all
from designer.models import StoredFile
from designer.wording import clipped

_COLUMNS_SHOWN, _CELL_CHARACTERS_SHOWN = 100, 500
_MOST_MATCHES = 5_000
_WITH_LISTS = ("docx", "pptx", "html", "md")  # in a sheet, a leading dash is part of a cell
_STRUCTURED = (*_WITH_LISTS, "csv", "xlsx")

# Some text, and whether it is part of the quote.
Words = list[tuple[str, bool]]
Kind = Literal["heading", "text", "list", "table"]


@dataclass(frozen=True)
class Block:
    kind: Kind
    rows: list[list[Words]]  # lines of cells; only a table's lines have several


@dataclass(frozen=True)
class Matches:
    """Where a search stands. After the last match comes the first."""

    number: int
    count: int
    more: bool

    @property
    def previous(self) -> int:
        return (self.number - 2) % self.count + 1

    @property
    def next(self) -> int:
        return self.number % self.count + 1


def settings_token(reading: tables.Reading | None) -> str:
    """For a preview's address. It is signed, so what comes back needs no checking."""
    settings = reading.to_json() if reading else {}
    return signing.dumps(settings, salt=__name__) if settings else ""


def preview(
    file: StoredFile,
    *,
    rows_page: str = "",
    page: str = "",
    quote: str = "",
    match: str = "",
    settings: str = "",
    rows: int,
) -> dict[str, Any]:
    """The context for designer/files/_contents.html. A table is shown as text when a page or a quote is asked for."""
    context: dict[str, Any] = {"file": file, "charts": [] if quote else charts_of(file)}
    if is_table(file) and not (page or quote or ("report_sheets" in file.metadata and not settings)):
        try:
            return context | _rows(file, rows_page, rows, settings)
        except UserError as error:
            context["problem"] = str(error)
    try:
        if is_archive(file.name):
            return context | {"members": member_names(file)}
        if isinstance(document := document_or_progress(file), Reading):
            return context | {"reading": document}
        if quote and not page and (found := list(islice(find_all(document, quote), _MOST_MATCHES))):
            number = Paginator(found, 1).get_page(match).number
            matches = Matches(number, len(found), more=len(found) == _MOST_MATCHES)
            return context | _page(document, "", quote, file.name, found[number - 1]) | {"matches": matches}
        shown = _page(document, page, quote, file.name)
        if quote and page and not shown["found"]:
            earlier = (_page(each, page, quote, file.name) for each in earlier_documents(file))
            shown = next((each | {"earlier_reading": True} for each in earlier if each["found"]), shown)
        return context | shown
    except UserError as error:
        return {"problem": str(error)} | context


def _rows(file: StoredFile, number: str, count: int, settings: str) -> dict[str, Any]:
    try:
        reading = tables.Reading.from_json(signing.loads(settings, salt=__name__))
    except signing.BadSignature:
        reading, settings = None, ""
    table = open_table(file, reading)
    window = Paginator(range(table.info.rows), count).get_page(number)
    start = (window.number - 1) * count
    with closing(table.rows()) as rows:
        shown = [
            [clipped(cell, _CELL_CHARACTERS_SHOWN) for cell in row[:_COLUMNS_SHOWN]]
            for row in islice(rows, start, start + count)
        ]
    labels = table.labels[:_COLUMNS_SHOWN]
    numbered = list(enumerate(shown, start + 1))
    return {"table": table, "labels": labels, "rows": numbered, "window": window, "read_with": settings}


def _page(document: Document, number: str, quote: str, name: str, match: Found | None = None) -> dict[str, Any]:
    pages = Paginator(document.pages, 1)
    window = pages.get_page(match.page if match else number)
    found = match or (_find_from(document, window.number, quote) if quote else None)
    if found and all(span.page != window.number for span in found.spans):
        window = pages.page(found.page)
    page = document.pages[window.number - 1]
    marked = [range(span.start, span.end) for span in (found.spans if found else ()) if span.page == page.number]
    blocks = _blocks(page, marked, document.file_type)
    blocks = _without_repeated_title(blocks) if document.file_type == "xlsx" else blocks
    alone = Document(document.file_type, [page])
    omissions = [sentence for minor in (False, True) for sentence in alone.omission_sentences(name, minor=minor)]
    shown = {"document": document, "page": page, "window": window, "blocks": blocks, "omissions": omissions}
    return shown | {"quote": quote, "found": found, "cited": bool(quote and number)}


def _find_from(document: Document, number: int, quote: str) -> Found | None:
    """The same words may stand on an earlier page too, so the page that was asked for goes first."""
    nearby = Document(document.file_type, document.pages[number - 1 : number + 1], document.own_pages)
    return find_quote(nearby, quote) or find_quote(document, quote)


def _blocks(page: Page, marked: list[range], file_type: str) -> list[Block]:
    if file_type not in _STRUCTURED:
        return [Block("text", [[_words(page.text, 0, len(page.text), marked)]])]
    blocks = []
    for kind, group in groupby(re.finditer(r"(?m)^.*$", page.text), lambda line: _kind_of(line[0], file_type)):
        if kind:
            lines = (line for line in group if not re.fullmatch(r"[|: -]+", line[0]) or kind != "table")
            rows = [[_words(page.text, *cell, marked) for cell in _cells(line, kind)] for line in lines]
            width = max(map(len, rows), default=0)  # a line leaves out the empty cells at its end
            blocks.append(Block(kind, [row + [[]] * (width - len(row)) for row in rows]))
    return blocks


def _without_repeated_title(blocks: list[Block]) -> list[Block]:
    """A sheet's name heads its text, and is often its first cell too. A cell that is quoted differs, and stays."""
    match blocks:
        case [Block("heading", [name]) as heading, Block("text", [first, *lines]), *others] if first == name:
            return [heading, *([Block("text", lines)] if lines else []), *others]
    return blocks


def _kind_of(line: str, file_type: str) -> Kind | None:
    if not line.strip():
        return None
    if file_type in _WITH_LISTS and line.startswith("- ") and " | " not in line:
        return "list"
    return "heading" if re.match(r"#{1,6} ", line) else "table" if " | " in line else "text"


def _cells(line: re.Match[str], kind: str) -> Iterator[tuple[int, int]]:
    start, end = line.span()
    if kind in ("heading", "list"):
        start += line[0].index(" ") + 1
    elif kind == "table":
        if line[0].startswith("| ") and line[0].endswith(" |"):  # as Markdown writes a row
            start, end = start + 2, end - 2
        while (bar := line.string.find(" | ", start, end)) >= 0:
            yield start, bar
            start = bar + 3
    yield start, end


def _words(text: str, start: int, end: int, marked: list[range]) -> Words:
    edges = sorted({start, end, *(edge for span in marked for edge in (span.start, span.stop) if start < edge < end)})
    return [
        (replace_citations(text[begin:stop], lambda cited: f"[{cited.rank}]"), any(begin in span for span in marked))
        for begin, stop in pairwise(edges)
    ]
