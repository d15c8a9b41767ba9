"""Check a whole table file, and find out how to read it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from designer import limits
from designer.errors import UserError
from designer.files.tables import json_lines, workbook
from designer.files.tables.columns import column_labels
from designer.files.tables.delimited import RepairedCells
from designer.files.tables.dialect import detect_dialect, first_lines, is_sep_line
from designer.files.tables.encodings import detect_encoding
from designer.files.tables.info import Record, TableInfo
from designer.files.tables.layout import extent, filled, find_header, is_units_row, margin
from designer.files.tables.numbers import uses_decimal_comma
from designer.files.tables.reading import Reading
from designer.files.tables.signatures import refuse_binary, refuse_other_formats
from designer.files.tables.table import read_records
from designer.wording import clipped, counted

_SAMPLE_RECORDS, _SAMPLE_CHARACTERS = 1000, 2**20
_JSON_OBJECT = re.compile(r'\{\s*"(?:[^"\\]|\\.)*+"\s*:')
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|合计|合計|итого):?", re.IGNORECASE)


def scan_table(path: Path, name: str, reading: Reading | None = None) -> TableInfo:
    """The content decides how the file is read. Raises UserError for anything that would lose or shift a cell."""
    limits.FILE_BYTES.check(path.stat().st_size, name)
    info = replace(_identify(path, name), date_order=(reading or Reading()).date_order)
    with closing(read_records(path, name, info)) as records:
        sample = _take_sample(records, name)
        if info.kind != "jsonl":
            info = _with_header(info, sample, name)
        info = _check_rows(chain(sample[info.skip :], records), info, name)
    if info.kind != "csv":
        return info
    if any(isinstance(cells, RepairedCells) for _, cells in sample):
        info = replace(info, regular=False)
    decimal_comma = bool(uses_decimal_comma(cell for _, cells in sample[info.skip :] for cell in cells))
    delimiter = ";" if info.whole_lines and decimal_comma else info.delimiter
    return replace(info, decimal_comma=decimal_comma, delimiter=delimiter)


def _empty(name: str) -> UserError:
    return UserError(f"{name} is empty. A table needs at least a header row that names its columns.")


def _identify(path: Path, name: str) -> TableInfo:
    with path.open("rb") as stream:
        start = stream.read(2**14)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return workbook.describe(path, name)
    refuse_other_formats(start, name)
    info = detect_encoding(path, start)
    if not info.encoding.startswith(("utf-16", "utf-32")):
        refuse_binary(start.decode("latin-1"), name)
    lines = first_lines(path, name, info)
    text = "".join(lines).lstrip()[: 2**14]
    if not text.strip(",;|\t\r\n "):
        raise _empty(name)
    refuse_binary(text, name)
    if re.match(r"\[\s*\{\s*\"", text):
        raise UserError(f"{name} is a JSON list. Save it as JSON Lines (one object a line), CSV or .xlsx.")
    if _JSON_OBJECT.match(text) or (text[0] == "{" and name.lower().endswith((".jsonl", ".ndjson"))):
        keys = json_lines.find_keys(path, name, info)
        if not keys:
            raise _empty(name)
        return replace(info, kind="jsonl", header=keys, skip=0)
    return replace(detect_dialect(lines, info), skip=int(is_sep_line(lines[0])))


def _take_sample(records: Iterator[Record], name: str) -> list[Record]:
    sample, size, widest = [], 0, limits.COLUMNS.value
    for number, cells in records:
        if len(cells) > widest:
            limits.COLUMNS.check(extent(cells), name)
        sample.append((number, cells))
        size += len(cells) + sum(map(len, cells))
        if len(sample) >= _SAMPLE_RECORDS or (size > _SAMPLE_CHARACTERS and len(sample) > 2):
            break
    return sample


def _with_header(info: TableInfo, sample: list[Record], name: str) -> TableInfo:
    """`info.skip` comes in as the number of `sep=` lines."""
    records = [cells for _, cells in sample[info.skip :]]
    if not any(map(filled, records)):
        raise _empty(name)
    top = find_header(records)
    notes = [f"Passed over the first line, which names the separator ({info.delimiter})."] * info.skip
    if top:
        notes.append(f"Passed over {counted(top, 'row')} above the header{_quoted(records[:top])}.")
    below = [cells for cells in records[top + 2 :] if filled(cells)]
    units = bool(below) and is_units_row(records[top + 1], below)
    if units:
        notes.append(f"Passed over a row of units below the header{_quoted([records[top + 1]])}.")
    if info.spaced:
        notes.append("A space follows every separator, and was read as part of it.")
    return replace(info, header=list(records[top]), skip=info.skip + top + 1 + units, notes=info.notes + notes)


def _quoted(records: list[list[str]]) -> str:
    text = " / ".join(" ".join(" ".join(cells).split()) for cells in records if filled(cells))
    return f": “{clipped(text, 200)}”" if text else ", with no text"


@dataclass
class _Places:
    """How often something occurred, and where it did first."""

    count: int = 0
    first: list[int] = field(default_factory=list)

    def add(self, number: int) -> None:
        self.count += 1
        if self.count <= 3:
            self.first.append(number)

    def note(self, sentence: str, noun: str, unit: str) -> list[str]:
        places = ", ".join(map(str, self.first)) + (", …" if self.count > 3 else "")
        where = f"{counted(self.count, noun)} ({unit}{'s' * (self.count > 1)} {places})"
        return [sentence.format(where)] if self.count else []


def _check_rows(records: Iterable[Record], info: TableInfo, name: str) -> TableInfo:
    unit = "row" if info.kind == "xlsx" else "line"
    header, most_rows = info.header, limits.ROWS.value
    width = len(header)
    named = used = width if info.kind == "jsonl" else extent(header)
    empty, short, quotes, headers = _Places(), _Places(), _Places(), _Places()
    rows, overhang = 0, False
    left = margin(header) if info.kind == "xlsx" else 0
    last: Record = (0, [""])
    for record in records:
        number, cells = record
        if not any(map(str.strip, cells)):
            empty.add(number)
            continue
        last, rows = record, rows + 1
        if rows > most_rows:
            raise limits.ROWS.exceeded(name)
        if len(cells) > used:
            used = max(used, extent(cells))
            # In a sheet a cell's column is certain. In CSV, one more cell means that the others may have shifted.
            if used > width and info.kind == "csv":
                raise UserError(
                    f"{name}, line {number:,} has {used:,} cells, but the header has {width:,}. "
                    f"Put quotes around any cell that holds {_spoken(info.delimiter)}, or name every column."
                )
            overhang = overhang or len(cells) > used
        elif len(cells) < used and info.kind == "csv":
            short.add(number)
        if left:
            left = min(left, margin(cells))
        if type(cells) is RepairedCells:
            quotes.add(number)
        if cells == header:
            headers.add(number)
    limits.COLUMNS.check(used, name)
    notes = [
        *empty.note("Passed over {}.", "empty row", unit),
        *short.note("Padded {} with empty cells.", "short row", unit),
        *quotes.note("Kept stray quotes as text in {}.", "row", unit),
        *headers.note("The header comes again, and was kept, in {}.", "row", unit),
    ]
    if info.kind == "csv" and (overhang or used < width):
        notes.append("Passed over separators at the end of lines, with nothing after them.")
    if _TOTAL.fullmatch(last[1][left].strip()):
        notes.append(f"The last row ({unit} {last[0]}) looks like a total. It was kept as a row.")
    header = header[left:used] + [""] * (used - width)
    uneven = empty.count or short.count or quotes.count or overhang or named != width
    plain = info.kind == "csv" and not (info.whole_lines or info.spaced or info.partly_utf8)
    notes = info.notes + notes + _label_notes(header)
    return replace(info, header=header, rows=rows, margin=left, regular=plain and not uneven, notes=notes)


def _label_notes(header: list[str]) -> list[str]:
    labels = [f"“{label}”" for name, label in zip(header, column_labels(header), strict=True) if label != name.strip()]
    shown = ", ".join(labels[:10]) + (", …" if len(labels) > 10 else "")
    return [f"Columns with an empty or repeated name go by {shown}."] if labels else []


def _spoken(delimiter: str) -> str:
    return {",": "a comma", ";": "a semicolon", "\t": "a tab"}.get(delimiter, f"“{delimiter}”")
