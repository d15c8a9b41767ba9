"""A file's rows, put into the step's database."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import duckdb

from designer.formats.tables import Table, TableInfo
from designer.formats.tables.stored_cells import originals_of
from designer.formats.values import Conventions, Mark, uses_decimal_comma
from runs.steps.table.database import Database
from runs.steps.table.frame import Column, Frame, fields_of, new_frame

_SAMPLE_ROWS = 1000
DIRECT_FROM_ROWS = 2000


def load(
    db: Database,
    table: Table,
    rows: Iterable[Sequence[str]] | None = None,
    decimal_mark: str = "auto",
    date_order: str = "",
) -> Frame:
    """`rows` stand in for the table's own."""
    info = table.info
    from_workbook = info.kind == "xlsx" or table.originals is not None
    columns = [Column(name).stored_anew(db, original=from_workbook) for name in info.header]
    stored = _read_directly(db, table, columns) if rows is None and not from_workbook else None
    if stored is None:
        rows = table.rows() if rows is None else rows
        stored = db.create_from(fields_of(columns), map(_with_originals, rows) if from_workbook else rows)
    sample = db.execute(f"SELECT {', '.join(column.cell for column in columns)} FROM {stored} LIMIT {_SAMPLE_ROWS}")
    for at, label in enumerate(table.labels):
        kind = info.types.get(label, "")
        mark = _mark([row[at] for row in sample], kind, info, decimal_mark)
        mark = "point" if info.stored_types.get(label) == "number" else mark
        columns[at] = replace(columns[at], type=kind, conventions=Conventions(mark, info.date_order or date_order))
    return replace(new_frame(table.name, columns, db, stored), total_labels=frozenset(info.total_labels))


def _with_originals(row: Sequence[str]) -> list[str | None]:
    """Each cell, and after it its part of the row's originals, less the position that the part starts with."""
    fields: list[str | None] = [None] * (2 * len(row))
    fields[::2] = row
    for at, *original in json.loads(originals_of(row) or "[]"):
        fields[2 * at + 1] = json.dumps(original)[1:]
    return fields


def _read_directly(db: Database, table: Table, columns: list[Column]) -> str | None:
    """DuckDB's own reader is many times quicker. It gets only the files that it reads exactly as ours does."""
    info = table.info
    is_plain = info.kind == "csv" and info.regular and info.encoding == "utf-8" and info.skip == 1 and not info.spaced
    if not is_plain or info.rows < DIRECT_FROM_ROWS or set("*?[") & set(str(table.path)) or _has_spaced_quote(table):
        return None
    cells = ", ".join(f"coalesce({column.cell}, '') AS {column.cell}" for column in columns)
    types = ", ".join(f"{column.cell}: 'VARCHAR'" for column in columns)
    options = (
        "header = true, auto_detect = false, quote = '\"', escape = '\"', compression = 'none', buffer_size = 4000000"
    )
    with suppress(duckdb.InvalidInputException, duckdb.ConversionException):  # mixed line ends, or a very long line
        reader = f"read_csv(?, delim = ?, columns = {{{types}}}, hive_partitioning = false, {options})"
        stored = db.create(f"SELECT {cells} FROM {reader}", str(table.path), info.delimiter)
        if db.value(f"SELECT count(*) FROM {stored}") == info.rows:
            return stored
    return None


def _has_spaced_quote(table: Table) -> bool:
    """DuckDB takes a cell that starts with a space and a quote to be quoted."""
    starts = [f'{before} "'.encode() for before in (table.info.delimiter, "\n", "\r")]
    with table.path.open("rb") as stream:
        tail = b""
        for chunk in iter(partial(stream.read, 2**20), b""):
            text, tail = tail + chunk, chunk[-4:]
            if b'"' in text and any(start in text for start in starts):
                return True
    return False


def _mark(sample: list[str], kind: str, info: TableInfo, chosen: str) -> Mark:
    comma = uses_decimal_comma(sample)
    if comma is None and kind == "number":  # steps write no thousands separators
        comma = any("," in cell for cell in sample)
    if comma is None and chosen != "auto":
        comma = chosen == "comma"
    if comma is not None:
        return "comma" if comma else "point"
    if info.decimal_comma:
        return "unknown" if info.delimiter == "," else "comma"
    return "unknown" if info.delimiter == ";" else "usual"
