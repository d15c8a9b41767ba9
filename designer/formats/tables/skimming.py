"""Check a CSV file many rows at a time, for as long as there is nothing to say about any of them."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from io import StringIO
from itertools import chain
from pathlib import Path
from typing import IO

from designer import limits
from designer.formats.tables.encodings import Place, open_text
from designer.formats.tables.info import Record, TableInfo
from designer.formats.tables.layout import extent
from designer.formats.tables.totals import LABEL_COLUMNS, Candidates, may_hold_a_label

BLOCK_CHARACTERS = 2**14
_LINES_TO_CLOSE_A_QUOTE = 100


@dataclass
class Skimmed:
    """The first rows, all of which are filled and as wide as the header."""

    rows: int = 0
    last: Record = field(default_factory=lambda: (0, [""]))
    totals: Candidates = field(default_factory=Candidates)
    rest: Place | None = None  # where the other rows start, if any were skimmed


def skim(path: Path, info: TableInfo, line: int) -> Skimmed:
    """The rows start at `line`. Whatever is unusual ends the skimming, and is left to `check_rows` to name."""
    found, width = Skimmed(), len(info.header)
    if info.whole_lines or info.spaced or info.end or info.partly_utf8 or extent(info.header) != width:
        return found
    with open_text(path, info) as stream, suppress(csv.Error, UnicodeError):
        for _ in range(line - 1):
            stream.readline()
        for block in _blocks(stream):
            cells, lines = _cells(block, info.delimiter, width)
            count, firsts = len(cells) // width, cells[::width]
            if not count or found.rows + count > limits.ROWS.value:
                break
            look_closer = info.header[0] in firsts or not all(map(str.strip, firsts))
            if look_closer and any(row == info.header or not "".join(row).strip() for row in _rows(cells, width)):
                break
            end = Place(stream.tell(), line + lines)
            if may_hold_a_label("\n".join("\n".join(cells[at::width]) for at in range(min(width, LABEL_COLUMNS)))):
                for row in _rows(cells, width):
                    found.totals.consider(line, row, 0)
                    line += 1 if lines == count else _lines_of(row)
            found.rows += count
            found.last, found.rest, line = (end.line - _lines_of(cells[-width:]), cells[-width:]), end, end.line
    return found


def _cells(block: str, delimiter: str, width: int) -> tuple[list[str], int]:
    """All the block's cells, or none if a row has another width. And the number of its lines."""
    text = block.replace("\r\n", "\n") if "\r" in block else block
    if '"' in text or "\r" in text or not text.endswith("\n"):
        reader = csv.reader(StringIO(block, newline=""), delimiter=delimiter, strict=True)
        rows = list(reader)
        return list(chain.from_iterable(rows)) if set(map(len, rows)) == {width} else [], reader.line_num
    # With no quotes, one split does it. Each line's end becomes a cell, which shows how wide its row is.
    cells, lines = text.replace("\n", f"{delimiter}\n{delimiter}").split(delimiter)[:-1], text.count("\n")
    if cells[width :: width + 1] != ["\n"] * lines:
        return [], lines
    del cells[width :: width + 1]
    return cells, lines


def _rows(cells: list[str], width: int) -> Iterator[list[str]]:
    return (cells[at : at + width] for at in range(0, len(cells), width))


def _blocks(stream: IO[str]) -> Iterator[str]:
    """Whole lines, too few for any cell or row in them to pass a limit."""
    most = min(limits.CELL_CHARACTERS.value, limits.ROW_CHARACTERS.value)
    while block := stream.read(BLOCK_CHARACTERS) + stream.readline(most):
        for _ in range(_LINES_TO_CLOSE_A_QUOTE):
            if block.count('"') % 2 == 0 or len(block) >= most:
                break
            block += stream.readline(most)
        if len(block) >= most:
            return
        yield block


def _lines_of(cells: list[str]) -> int:
    text = ",".join(cells)
    return 1 + text.count("\n") + text.count("\r") - text.count("\r\n")
