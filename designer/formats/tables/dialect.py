"""Find a CSV file's separator from its first lines.

`csv.Sniffer` splits a single column at its commas, and is misled by titles. test_dialect.py compares the two.
"""

import re
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from designer.errors import UserError
from designer.formats.tables.delimited import RepairedCells, split_records
from designer.formats.tables.encodings import read_lines
from designer.formats.tables.info import TableInfo
from designer.formats.tables.layout import contrasts, extent, filled, find_header, looks_like_header

_DELIMITERS = "\t;,|"  # where two fit equally, the one that is rarer in text wins
_SEP_LINE = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1000, 2**18


def first_lines(path: Path, name: str, info: TableInfo, start: int = 0) -> list[str]:
    lines, size = [], 0
    with closing(read_lines(path, name, info)) as source:
        for line in islice(source, start, start + _SAMPLE_LINES):
            lines.append(line)
            size += len(line)
            if size > _SAMPLE_CHARACTERS and len(lines) > 2:
                break
    return lines


def is_sep_line(line: str) -> bool:
    return _SEP_LINE.fullmatch(line) is not None


def detect_dialect(lines: list[str], info: TableInfo) -> TableInfo:
    ending = lines[0][len(lines[0].rstrip("\r\n")) :]
    info = replace(info, newline=ending or info.newline)
    if declared := _SEP_LINE.fullmatch(lines[0]):
        return replace(info, delimiter=declared[1])
    text = "".join(lines)
    candidates = [_with_spacing(lines, replace(info, delimiter=mark)) for mark in _DELIMITERS if mark in text]
    fits = [(fit, candidate) for candidate in candidates if (fit := _fit(_sample(lines, candidate)))]
    if not fits:
        return replace(info, whole_lines=True)
    best = max(fits, key=lambda pair: pair[0])[1]
    notes = ["A space follows every separator, and was read as part of it."] if best.spaced else []
    return replace(best, notes=best.notes + notes)


def _sample(lines: list[str], info: TableInfo) -> list[list[str]]:
    """The records up to the first fault, which the full scan will report if it is one."""
    records = []
    with suppress(UserError):
        for _, cells in split_records(lines, "", info):
            records.append(cells)
    return records


def _with_spacing(lines: list[str], info: TableInfo) -> TableInfo:
    """Spaces belong to the separator only if one follows every separator, in the header and in the rows."""
    spaced, outside_quotes = info.delimiter + " ", re.sub(r'"[^"]*"', '"', "".join(lines))
    bare = re.search(re.escape(info.delimiter) + r'[^ "\r\n]', outside_quotes)
    separated = [spaced in line for line in outside_quotes.splitlines() if info.delimiter in line]
    return replace(
        info, spaced=not bare and len(separated) > 1 and separated[0] and spaced in lines[0] and separated[1]
    )


def _fit(records: list[list[str]]) -> tuple[float, ...] | None:
    """How well a separator explains the records. None if it is only punctuation in a single column."""
    top = find_header(records)
    if not records or len(header := records[top]) < 2:
        return None
    rows = [cells for cells in records[top + 1 :] if filled(cells)]
    even = sum(extent(header) <= len(cells) and extent(cells) <= len(header) for cells in rows)
    agreement = (even + 1) / (len(rows) + 1)
    titles = [cells for cells in records[:top] if filled(cells)]
    if titles and len(titles[0]) == 1 and _is_one_column(records[:top], header, rows, agreement):
        return None
    cells = [cell for record in (header, *rows) for cell in record]
    broken_quotes = sum(cell.startswith('"') != cell.endswith('"') for cell in cells) / len(cells)
    repaired = sum(isinstance(record, RepairedCells) for record in (header, *rows)) / (len(rows) + 1)
    spaces = sum(cell.startswith(" ") for cell in header[1:]) / (len(header) - 1)
    # A separator that splits the first line is the likely one, even if the rows then turn out faulty.
    score = (1 + agreement) / 2 - repaired - broken_quotes / 2 - spaces / 4 - bool(titles) / 10 - (not rows) / 4
    return round(score, 2), looks_like_header(header, rows), len(header)


def _is_one_column(above: list[list[str]], header: list[str], rows: list[list[str]], agreement: float) -> bool:
    """Lines without the separator come first: are they titles, or the name and first cells of the only column?"""
    worded = any(map(str.isalpha, "".join(header))) and all(any(map(str.isalnum, name)) for name in header if name)
    named = worded and looks_like_header(header, rows)
    if extent(header) > 1 and all(cell.startswith(" ") for cell in header[1:] if cell):
        return True
    first = next(cells[0].strip() for cells in above if filled(cells))
    enough_rows = len(rows) > 1 or not first.islower()
    if named and enough_rows and filled(header) > 1 and contrasts(header, rows) and agreement > 0.5:
        return False
    like_a_title = " " in first or first[0].isupper() or not filled(above[-1])
    wide_and_even = agreement == 1 and len(header) > 2 and len(rows) > 1 and any(map(str.isalpha, header[0]))
    return not (like_a_title and (wide_and_even or (named and agreement >= 0.8 and len(rows) > 0)))
