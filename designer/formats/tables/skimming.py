"""Check a CSV file many rows at a time, for as long as there is nothing to say about any of them."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from io import StringIO
from operator import itemgetter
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
            reader = csv.reader(StringIO(block, newline=""), delimiter=info.delimiter, strict=True)
            rows = list(reader)
            labels = list(map("".join, map(itemgetter(slice(LABEL_COLUMNS)), rows)))
            is_filled = all(map(str.strip, labels)) or all("".join(cells).strip() for cells in rows)
            is_even = set(map(len, rows)) == {width}
            if not is_filled or not is_even or info.header in rows or found.rows + len(rows) > limits.ROWS.value:
                break
            end = Place(stream.tell(), line + reader.line_num)
            if may_hold_a_label("\n".join(labels)):
                for cells in rows:
                    found.totals.consider(line, cells, 0)
                    line += 1 if reader.line_num == len(rows) else _lines_of(cells)
            found.rows += len(rows)
            found.last, found.rest, line = (end.line - _lines_of(rows[-1]), rows[-1]), end, end.line
    return found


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
