"""Choose a workbook's sheet, or all that share a header, and check its rows."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

from designer import limits
from designer.errors import UserError
from designer.formats.tables.books import open_book
from designer.formats.tables.books.book import Book, Marks
from designer.formats.tables.checking import check_rows, take_sample
from designer.formats.tables.columns import column_labels, folded, listed, new_column_names
from designer.formats.tables.headers import empty_file, with_header
from designer.formats.tables.info import Record, TableInfo
from designer.formats.tables.layout import filled
from designer.formats.tables.reading import ALL_SHEETS, Doubt, Option, Reading
from designer.formats.tables.sheet_tally import Tally
from designer.formats.tables.totals import with_totals
from designer.formats.tables.workbook import sheet_records, table_records


def scan_workbook(path: Path, name: str, reading: Reading) -> TableInfo:
    with open_book(path, name) as book:
        visible = [title for title in book.titles if title not in book.hidden] or book.titles
        if reading.sheet and reading.sheet != ALL_SHEETS:
            return replace(_scan(book, _find_sheet(book, reading.sheet, name), name, reading), sheets=visible)
        tops = {title: top for title in visible if (top := _top_rows(book, title, name))}
        if not tops:
            raise empty_file(name)
        if reading.sheet:
            info = _scan_all(book, list(tops), name, reading)
        else:
            tables = _holding_tables(tops)
            info = _scan(book, tables[0], name, reading)
            if tables[1:]:
                info = replace(info, doubts=[_other_sheets(tables), *info.doubts])
        read = [part.sheet for part in info.parts or [info]]
        others = listed([title for title in book.titles if title not in read], book.hidden)
        notes = [f"Read the sheet{'s' * (len(read) > 1)} {listed(read)}, and not {others}."] if others else []
        return replace(info, sheets=visible, notes=notes + info.notes)


def _find_sheet(book: Book, wanted: str, name: str) -> str:
    for title in sorted(book.titles, key=lambda title: title != wanted):
        if folded(title) == folded(wanted):
            return title
    raise UserError(f"{name} has no sheet “{wanted}”. Its sheets are {listed(book.titles, book.hidden)}.")


def _top_rows(book: Book, title: str, name: str) -> list[list[str]]:
    with closing(sheet_records(book, title, name)) as records:
        return list(islice((cells for _, cells in records if cells), 50))


def _holding_tables(tops: dict[str, list[list[str]]]) -> list[str]:
    """A cover sheet has a few lines of text, and no rows of several cells. The first of these is the one to read."""
    tables = [title for title, top in tops.items() if sum(filled(cells) > 1 for cells in top) > 1 or len(top) > 10]
    chosen = tables[0] if tables else max(tops, key=lambda title: len(tops[title]))
    alike = [title for title, top in tops.items() if top[1:] and top[0] == tops[chosen][0]]
    return [chosen, *(title for title in tops if title != chosen and title in tables + alike)]


def _other_sheets(tables: list[str]) -> Doubt:
    saw = f"Other sheets hold a table too: {listed(tables[1:])}."
    options = (*(Option(title, title) for title in tables), Option(ALL_SHEETS, "All sheets that share a header"))
    return Doubt("other_sheets", saw, f"Only “{tables[0]}” was read.", "sheet", options)


def _scan_all(book: Book, titles: list[str], name: str, reading: Reading) -> TableInfo:
    """The header that most sheets share wins, so a summary at the front is left out."""
    groups: dict[frozenset[str], list[TableInfo]] = defaultdict(list)
    faults = []
    for title in titles:
        try:
            part = _scan(book, title, name, reading)
        except _NoHeader as fault:
            faults.append(fault)
        else:
            groups[frozenset(_keys(part))].append(part)
    if not groups:
        raise faults[0]
    shared = max(groups, key=lambda keys: (len(groups[keys]), sum(part.rows for part in groups[keys])))
    first = groups[shared][0]
    parts = [_in_order(part, _keys(first)) for part in groups[shared]]
    doubts = [replace(doubt, saw=f"Sheet “{part.sheet}”: {doubt.saw}") for part in parts for doubt in part.doubts]
    similar = [keys for keys in groups if keys != shared and len(keys & shared) * 2 >= len(keys | shared)]
    if left_out := [part.sheet for keys in similar for part in groups[keys]]:
        saw = f"The columns of {listed(left_out)} differ a little from those of “{first.sheet}”."
        doubts.append(
            Doubt("other_sheets", saw, "Those rows were left out. Give the sheets the same header to read them.")
        )
    rows = sum(part.rows for part in parts)
    limits.ROWS.check(rows, name)
    return replace(
        first,
        header=[*new_column_names(first.header, ["sheet"]), *first.header],
        rows=rows,
        sheet=ALL_SHEETS,
        parts=[replace(part, notes=[], doubts=[]) for part in parts],
        notes=[f"Sheet “{part.sheet}”: {note}" for part in parts for note in part.notes],
        doubts=doubts,
        total_labels=sorted({label for part in parts for label in part.total_labels}),
        stored_types=dict(set.intersection(*(set(part.stored_types.items()) for part in parts))),
    )


def _keys(info: TableInfo) -> list[str]:
    return [folded(label) for label in column_labels(info.header)]


def _in_order(part: TableInfo, keys: list[str]) -> TableInfo:
    own = _keys(part)
    return part if own == keys else replace(part, picked=[_positions(part)[own.index(key)] for key in keys])


def _positions(info: TableInfo) -> list[int]:
    """Where each column is in the sheet."""
    return info.picked or list(range(info.margin, info.margin + len(info.header)))


class _NoHeader(UserError):
    """The sheet is empty, or has nothing in the row that was named as its header."""


def _scan(book: Book, title: str, name: str, reading: Reading) -> TableInfo:
    marks = book.marks(title)
    skip_hidden, once = reading.hidden == "skip", reading.merged_numbers == "skip"
    info = TableInfo([], 0, kind="xlsx", sheet=title, skip=0, skip_hidden=skip_hidden, merged_numbers_once=once)
    with closing(table_records(book, name, replace(info, skip=2**31))) as records:
        sample = [cells for _, cells in take_sample(records, name, reading.header_row)]
    near_the_top = [span for span in marks.merged if abs(span.top - (reading.header_row or 0)) < 100]
    subject = f"{name}, sheet “{title}”," if book.titles[1:] else name
    try:
        info = with_header(info, sample, subject, reading.header_row, near_the_top)
    except UserError as error:
        raise _NoHeader(str(error)) from None

    def body() -> Iterator[Record]:
        with closing(table_records(book, name, info)) as records:
            yield from islice(records, info.skip, None)

    tally = Tally(marks)
    info, candidates = check_rows(tally.counting(body()), info, name)
    info = with_totals(info, candidates, body, reading.total_row)
    if skip_hidden:
        info = _without_hidden_columns(info, marks, name)
    labels = dict(zip(_positions(info), column_labels(info.header), strict=True))
    doubts = [*tally.uncalculated_doubts(), *([] if reading.hidden else tally.hidden_doubts(labels))]
    doubts += [] if reading.merged_numbers else tally.merged_doubts(labels)
    return replace(info, doubts=info.doubts + doubts, stored_types=tally.types(labels))


def _without_hidden_columns(info: TableInfo, marks: Marks, name: str) -> TableInfo:
    kept = {
        at: label for at, label in zip(_positions(info), info.header, strict=True) if at not in marks.hidden_columns
    }
    if not kept:
        raise UserError(f"Every column of {name} is hidden. Set hidden to keep.")
    notes = ["Passed over the hidden rows and columns."] if marks.hidden_rows or len(kept) < len(info.header) else []
    return replace(info, header=list(kept.values()), picked=list(kept), notes=info.notes + notes)
