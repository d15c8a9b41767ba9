"""Write CSV as UTF-8, in the style of the file that it came from, with formulas guarded."""

import codecs
import shutil
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Self

from designer.formats.tables.guard import FORMULA_STARTS, needs_guard
from designer.formats.tables.info import TableInfo
from designer.formats.tables.stored_cells import originals_of
from designer.formats.tables.table import Table


@dataclass(frozen=True)
class WrittenTable:
    path: Path
    info: TableInfo
    plain_path: Path | None  # the same table without the guard, if any cell was guarded
    guarded: int
    originals: Path | None = None  # what its cells were in a workbook, if any came from one

    def opened(self, name: str) -> Table:
        return Table(self.plain_path or self.path, name, self.info, self.originals)


def _style(header: Sequence[str], like: TableInfo | None) -> TableInfo:
    plain = TableInfo(list(header), rows=0, bom=True, regular=True)
    if like is None:
        return plain
    return replace(
        plain,
        delimiter=like.delimiter,
        newline=like.newline,
        decimal_comma=like.decimal_comma,
        date_order=like.date_order,
        total_labels=like.total_labels,
        bom=like.bom or like.encoding != "utf-8" or like.kind == "xlsx",
    )


def _line(row: Sequence[str], style: TableInfo) -> bytes:
    # Before Python 3.13, csv.writer leaves a CR unquoted in a file whose lines end in LF.
    delimiter = style.delimiter
    cells = [
        '"' + cell.replace('"', '""') + '"'
        if delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell
        else cell
        for cell in row
    ]
    return ((delimiter.join(cells) or '""') + style.newline).encode(errors="replace")


def _columns_from(start: int | None, header: Sequence[str]) -> range:
    return range(len(header) if start is None else start, len(header))


def _guarded(row: Sequence[str], new_columns: Container[int]) -> Sequence[str]:
    """`row` itself if no cell needs the guard."""
    result = row
    for index, cell in enumerate(row):
        if cell and cell[0] in FORMULA_STARTS and needs_guard(cell, new=index in new_columns):
            result = [*result[:index], "'" + cell, *result[index + 1 :]]
    return result


class TableWriter:
    """The columns from index `new_from` on, or those in `new_columns`, hold new cells; the rest hold original ones."""

    def __init__(
        self,
        path: Path,
        header: Sequence[str],
        *,
        like: TableInfo | None = None,
        new_from: int | None = None,
        new_columns: Container[int] = (),
        guard: bool = True,
    ) -> None:
        self._path = path
        self._plain_path = path.with_name(path.name + ".plain")
        self._originals_path = path.with_name(path.name + ".originals")
        self._style = _style(header, like)
        self._new_columns = new_columns or _columns_from(new_from, header)
        self._guard = guard
        self._guarded = 0
        self._lines = 0
        self._finished = False
        self._plain: IO[bytes] | None = None
        self._originals: IO[str] | None = None
        self._stream = path.open("wb")
        if self._style.bom:
            self._stream.write(codecs.BOM_UTF8)
        self.write(header)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            self._close()
        finally:
            if error_type and not self._finished:
                self._path.unlink(missing_ok=True)
                self._plain_path.unlink(missing_ok=True)
                self._originals_path.unlink(missing_ok=True)

    def write(self, row: Sequence[str]) -> None:
        if len(row) != len(self._style.header):
            raise ValueError(f"A row of {len(row)} cells doesn't fit a header of {len(self._style.header)}.")
        line = _line(row, self._style)
        safe = _guarded(row, self._new_columns) if self._guard else row
        if safe is row:
            self._stream.write(line)
        else:
            self._plain = self._plain or self._start_twin()
            self._guarded += sum(before != after for before, after in zip(row, safe, strict=True))
            self._stream.write(_line(safe, self._style))
        if self._plain:
            self._plain.write(line)
        if self._lines:
            self._keep_originals(row)
        self._lines += 1

    def finish(self) -> WrittenTable:
        self._close()
        self._finished = True
        info = replace(self._style, rows=self._lines - 1)
        plain, originals = self._plain_path if self._plain else None, self._originals_path if self._originals else None
        return WrittenTable(self._path, info, plain, self._guarded, originals)

    def _keep_originals(self, row: Sequence[str]) -> None:
        line = originals_of(row)
        if line and not self._originals:
            self._originals = self._originals_path.open("w", encoding="ascii")
            self._originals.write("\n" * (self._lines - 1))
        if self._originals:
            self._originals.write(line + "\n")

    def _start_twin(self) -> IO[bytes]:
        self._stream.flush()
        shutil.copyfile(self._path, self._plain_path)
        return self._plain_path.open("ab")

    def _close(self) -> None:
        with ExitStack() as closing:
            for stream in (self._stream, self._plain, self._originals):
                if stream:
                    closing.callback(stream.close)


def csv_chunks(
    header: Sequence[str], rows: Iterable[Sequence[str]], like: TableInfo | None = None, new_from: int | None = None
) -> Iterator[bytes]:
    """The bytes that TableWriter would write, for a streamed download."""
    style, new_columns = _style(header, like), _columns_from(new_from, header)
    chunk = bytearray(codecs.BOM_UTF8 if style.bom else b"")
    chunk += _line(_guarded(header, new_columns), style)
    for row in rows:
        if len(chunk) >= 2**16:
            yield bytes(chunk)
            chunk.clear()
        chunk += _line(_guarded(row, new_columns), style)
    yield bytes(chunk)
