from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from designer.formats.tables import delimited, json_lines, workbook
from designer.formats.tables.books import open_book
from designer.formats.tables.columns import column_labels
from designer.formats.tables.info import Record, TableInfo
from designer.formats.tables.stored_cells import with_originals


def read_records(path: Path, name: str, info: TableInfo) -> Generator[Record, None, None]:
    """Everything in a text file as it stands: titles, the header, and rows of any width."""
    read = json_lines.records if info.kind == "jsonl" else delimited.records
    return read(path, name, info)


def laid_out(records: Iterable[Record], info: TableInfo) -> Iterator[Record]:
    """The records that are rows, each as wide as the header."""
    width, left_out = len(info.header), set(info.left_out)
    for number, cells in islice(records, info.skip, info.end):
        if any(map(str.strip, cells)) and number not in left_out:
            if info.picked:
                cells = [cells[at] if at < len(cells) else "" for at in info.picked]
            else:
                del cells[: info.margin]
            yield number, cells if len(cells) == width else cells[:width] + [""] * (width - len(cells))


@dataclass(frozen=True)
class Table:
    path: Path
    name: str
    info: TableInfo
    originals: Path | None = None  # of a written table: what its cells were in a workbook, a line for each row

    @cached_property
    def labels(self) -> list[str]:
        return column_labels(self.info.header)

    def rows(self) -> Generator[list[str], None, None]:
        """The rows in order, each as wide as the header. Every call reads the file anew."""
        if self.info.kind == "xlsx":
            yield from self._sheet_rows()
        elif not self.info.regular:
            with closing(read_records(self.path, self.name, self.info)) as records:
                yield from (cells for _, cells in laid_out(records, self.info))
        elif self.originals:
            with self.originals.open(encoding="ascii") as lines:
                yield from map(with_originals, delimited.regular_rows(self.path, self.info), lines)
        else:
            yield from delimited.regular_rows(self.path, self.info)

    def _sheet_rows(self) -> Iterator[list[str]]:
        with open_book(self.path, self.name) as book:
            for part in self.info.parts or [self.info]:
                with closing(workbook.table_records(book, self.name, part)) as records:
                    for _, cells in laid_out(records, part):
                        yield [part.sheet, *cells] if self.info.parts else cells
