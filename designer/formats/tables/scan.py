"""Check a whole table file, and find out how to read it."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice, takewhile
from pathlib import Path

from designer import limits
from designer.errors import UserError
from designer.formats.tables import delimited, json_lines
from designer.formats.tables.books import is_workbook
from designer.formats.tables.checking import check_rows, take_sample
from designer.formats.tables.columns import column_labels, renamed
from designer.formats.tables.delimited import RepairedCells
from designer.formats.tables.dialect import detect_dialect, first_lines, is_sep_line
from designer.formats.tables.encodings import find_encoding
from designer.formats.tables.headers import empty_file, with_header
from designer.formats.tables.info import Record, TableInfo
from designer.formats.tables.reading import Doubt, Option, Reading
from designer.formats.tables.sheet_scan import scan_workbook
from designer.formats.tables.signatures import refuse_binary, refuse_other_formats
from designer.formats.tables.skimming import skim
from designer.formats.tables.table import read_records
from designer.formats.tables.totals import with_totals
from designer.formats.values.numbers import uses_decimal_comma

_JSON_OBJECT = re.compile(r'\{\s*"(?:[^"\\]|\\.)*+"\s*:')
_FENCE = re.compile(r"\s*```\w*\s*")
# A chat's answer, copied whole, may have a sentence or two before the fence.
_BEFORE_FENCE = re.compile(r'\s*(?:[^"\r\n]*[:.!][ \t]*[\r\n]\s*){0,2}')


def scan_table(path: Path, name: str, reading: Reading | None = None) -> TableInfo:
    """The content decides how the file is read. Raises UserError for anything that would lose or shift a cell."""
    reading = reading or Reading()
    limits.FILE_BYTES.check(path.stat().st_size, name)
    with path.open("rb") as stream:
        start = stream.read(2**14)
    info = scan_workbook(path, name, reading) if is_workbook(start) else _scan_text(path, name, start, reading)
    return with_names(info, name, reading)


def with_names(info: TableInfo, name: str, reading: Reading) -> TableInfo:
    """Applies the settings that need no look at the rows: the columns' names, and the order of dates."""
    info = replace(info, date_order=reading.date_order or info.date_order)
    if not reading.columns:
        return info
    header = renamed(info.header, reading.columns, name)
    labels = dict(zip(column_labels(info.header), column_labels(header), strict=True))
    return replace(
        info,
        header=header,
        notes=info.notes + [f"The column “{old}” goes by “{new}”." for old, new in labels.items() if old != new],
        types={labels.get(label, label): kind for label, kind in info.types.items()},
        stored_types={labels.get(label, label): kind for label, kind in info.stored_types.items()},
    )


def _scan_text(path: Path, name: str, start: bytes, reading: Reading) -> TableInfo:
    info = _identify(path, name, start, reading)
    with closing(read_records(path, name, info)) as everything:
        records = islice(everything, info.end)
        sample = take_sample(records, name, reading.header_row)
        if info.kind == "csv":
            info = with_header(info, [cells for _, cells in sample], name, reading.header_row)
        first = sample[info.skip :]
        skimmed = skim(path, info, first[0][0]) if info.kind == "csv" and first else None
        if skimmed and skimmed.rest:
            with closing(delimited.records(path, name, info, skimmed.rest)) as rest:
                info, candidates = check_rows(rest, info, name, skimmed)
        else:
            info, candidates = check_rows(chain(first, records), info, name)
    if info.kind != "csv":
        return info
    if any(isinstance(cells, RepairedCells) for _, cells in sample):
        info = replace(info, regular=False)
    if info.end and reading.header_row is None:
        info = replace(info, doubts=[_fence_doubt(info), *info.doubts])
    decimal_comma = bool(uses_decimal_comma(cell for _, cells in sample[info.skip :] for cell in cells))
    delimiter = ";" if info.whole_lines and decimal_comma else info.delimiter
    info = replace(info, decimal_comma=decimal_comma, delimiter=delimiter)

    def body() -> Iterator[Record]:
        with closing(read_records(path, name, info)) as again:
            yield from islice(again, info.skip, info.end)

    return with_totals(info, candidates, body, reading.total_row)


def _identify(path: Path, name: str, start: bytes, reading: Reading) -> TableInfo:
    refuse_other_formats(start, name)
    info = find_encoding(path, reading.encoding)
    if not info.encoding.startswith(("utf-16", "utf-32")):
        refuse_binary(start.decode("latin-1"), name)
    lines = first_lines(path, name, info)
    text = "".join(lines).lstrip()[: 2**14]
    if not text.strip(",;|\t\r\n "):
        raise empty_file(name)
    refuse_binary(text, name)
    if re.match(r"\[\s*\{\s*\"", text):
        raise UserError(f"{name} is a JSON list. Save it as JSON Lines (one object a line), CSV or .xlsx.")
    if _JSON_OBJECT.match(text) or (text[0] == "{" and name.lower().endswith((".jsonl", ".ndjson"))):
        keys = json_lines.find_keys(path, name, info)
        if not keys:
            raise empty_file(name)
        return replace(info, kind="jsonl", header=keys, skip=0)
    fence = next((at for at, line in enumerate(lines[:6]) if _FENCE.fullmatch(line)), None)
    if fence is not None and _BEFORE_FENCE.fullmatch("".join(lines[:fence])):
        return _inside_fence(path, name, lines, replace(info, skip=fence + 1))
    if is_sep_line(lines[0]):
        info = detect_dialect(lines, info)
        return replace(
            info, notes=[*info.notes, f"Passed over the first line, which names the separator ({info.delimiter})."]
        )
    from_header = first_lines(path, name, info, reading.header_row - 1) if reading.header_row else []
    return replace(detect_dialect(from_header or lines, info), skip=0)


def _inside_fence(path: Path, name: str, lines: list[str], info: TableInfo) -> TableInfo:
    inside = list(takewhile(lambda line: not _FENCE.fullmatch(line), lines[info.skip :]))
    if not inside:
        raise empty_file(name)
    info, end = detect_dialect(inside, info), info.skip
    with closing(read_records(path, name, info)) as records:
        for _, cells in islice(records, info.skip, None):
            if "".join(cells).strip() == "```":
                break
            end += 1
    return replace(info, end=end)


def _fence_doubt(info: TableInfo) -> Doubt:
    option = Option(str(info.header_row), f"Read what is inside, with its header in row {info.header_row}")
    saw = "The table is inside a code fence (```), as in text copied from a chat."
    return Doubt("code_fence", saw, "The fence, and any text outside it, was left out.", "header_row", (option,))
