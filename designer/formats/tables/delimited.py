"""Split CSV text into records, in bounded memory."""

import csv
import re
from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from pathlib import Path

from designer import limits
from designer.errors import UserError
from designer.formats.tables.encodings import Place, open_text, read_lines
from designer.formats.tables.info import Record, TableInfo

# The csv module's limit is global and can't name a line, so `split_records` does the checking.
csv.field_size_limit(2**31 - 1)

_NO_DELIMITER = "\udfff"  # no decoded text holds a lone surrogate
_QUOTED = r'"((?:[^"]|"")*+)"'


class RepairedCells(list[str]):
    """The cells of a line with stray quotes, which the csv module alone can't read."""


def regular_rows(path: Path, info: TableInfo) -> Iterator[list[str]]:
    with open_text(path, info) as stream:
        yield from islice(csv.reader(stream, delimiter=info.delimiter), info.skip, None)


def records(path: Path, name: str, info: TableInfo, start: Place | None = None) -> Generator[Record, None, None]:
    yield from split_records(read_lines(path, name, info, start), name, info, start.line if start else 1)


def split_records(lines: Iterable[str], name: str, info: TableInfo, first_line: int = 1) -> Iterator[Record]:
    delimiter = _NO_DELIMITER if info.whole_lines else info.delimiter
    longest_cell, longest_row = limits.CELL_CHARACTERS.value, limits.ROW_CHARACTERS.value
    start, size, line = first_line, 0, ""

    def measured() -> Iterator[str]:
        nonlocal size, line
        for line in lines:
            size += len(line)
            if size > longest_row:
                raise limits.ROW_CHARACTERS.exceeded(f"{name}, line {start:,}, where a quote may be left open,")
            yield line

    reader = csv.reader(measured(), delimiter=delimiter, skipinitialspace=info.spaced, strict=True)
    while True:
        try:
            cells: list[str] | None = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = _with_stray_quotes(line, delimiter) if first_line + reader.line_num == start + 1 else None
        if cells is None:
            raise UserError(
                f'{name}, line {start:,}: a quote (") opens a cell and is never closed where the cell ends. '
                'Add the closing quote, and write a quote inside a cell twice ("").'
            )
        if size > longest_cell:
            limits.CELL_CHARACTERS.check(max(map(len, cells), default=0), f"A cell of {name}, line {start:,},")
        yield start, cells
        start, size = first_line + reader.line_num, 0


def _with_stray_quotes(line: str, delimiter: str) -> RepairedCells | None:
    """Reads a cell such as `"Urgent" she said` as it stands. None if its quotes don't pair up."""
    line, mark = line.rstrip("\r\n"), re.escape(delimiter)
    cell = re.compile(rf"{_QUOTED} *?(?={mark}|\Z)|[^{mark}]*")
    cells, position = RepairedCells(), 0
    while position <= len(line) and (match := cell.match(line, position)):
        if match[1] is None and match[0].startswith('"') and match[0].count('"') % 2:
            return None
        cells.append(match[0] if match[1] is None else match[1].replace('""', '"'))
        position = match.end() + 1
    return cells
