"""A sheet's rows as records of text."""

from collections.abc import Generator
from contextlib import closing

from designer import limits
from designer.formats.tables.books import explaining_damage
from designer.formats.tables.books.book import Book, Merged
from designer.formats.tables.info import Record, TableInfo
from designer.formats.tables.stored_cells import StoredCell, cell_of


def sheet_records(book: Book, title: str, name: str) -> Generator[Record, None, None]:
    """One for every row from the first, so that a record's place is its number."""
    longest, most_rows = limits.CELL_CHARACTERS.value, max(limits.ROWS.value, 2**20)
    widest = limits.COLUMNS.value
    with explaining_damage(name), closing(book.rows(title)) as rows:
        links, last = book.marks(title).links, 0
        for number, found in rows:
            if not found:
                continue
            if number > most_rows:
                raise limits.ROWS.exceeded(name)
            texts = {at: cell_of(value, style, links.get((number, at), "")) for at, value, style in found}
            if max(map(len, texts.values())) > longest:
                raise limits.CELL_CHARACTERS.exceeded(f"A cell of {name}, row {number:,},")
            used = [at for at, text in texts.items() if text.strip() or isinstance(text, StoredCell)]
            if used:
                yield from ((blank, []) for blank in range(last + 1, number))
                # Spaces in a far column don't make a row wide.
                width = max(*used, *(at for at in texts if at < widest), 0) + 1
                yield number, [texts.get(at, "") for at in range(width)]
                last = number


def table_records(book: Book, name: str, info: TableInfo) -> Generator[Record, None, None]:
    """A merged cell's value is repeated in each of its rows below the header."""
    marks = book.marks(info.sheet)
    waiting = sorted((span for span in marks.merged if info.skip < span.top < span.bottom), reverse=True)
    covering: list[tuple[Merged, str]] = []
    with closing(sheet_records(book, info.sheet, name)) as records:
        for number, cells in records:
            while waiting and waiting[-1].top <= number:
                span = waiting.pop()
                if span.left < len(cells) and cells[span.left]:
                    covering.append((span, cells[span.left]))
            # A row with nothing of its own is only the lower half of a tall one.
            if covering and any(map(str.strip, cells)):
                covering = [(span, cell) for span, cell in covering if span.bottom >= number]
                _cover(cells, covering, numbers=not info.merged_numbers_once)
            yield number, [] if info.skip_hidden and number in marks.hidden_rows else cells


def _cover(cells: list[str], covering: list[tuple[Merged, str]], *, numbers: bool) -> None:
    for span, cell in covering:
        if numbers or not (isinstance(cell, StoredCell) and cell.kind == "number"):
            cells += [""] * (span.left + 1 - len(cells))
            cells[span.left] = cells[span.left] or cell
