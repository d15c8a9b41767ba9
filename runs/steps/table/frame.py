"""A table in memory. pandas holds the cells as strings under column positions, since names may repeat."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeAlias

import pandas as pd

from designer import limits
from designer.formats.tables import Table, TableInfo, TableWriter, WrittenTable, column_labels, find_column
from designer.formats.values import Conventions, Mark, uses_decimal_comma

Cells: TypeAlias = "pd.Series[str]"

_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Column:
    name: str
    type: str = ""  # known only if a step made the column
    conventions: Conventions = field(default_factory=Conventions)


@dataclass
class Remarks:
    """What an operation has to say: for the trace, and for the run's warnings."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Frame:
    """The index of `cells` is each row's number in the table called `name`, for error messages."""

    name: str
    columns: list[Column]
    cells: pd.DataFrame
    total_row: str = ""  # what the user said of rows that are totals: skip or keep
    total_labels: frozenset[str] = frozenset()  # of the rows that added up before a filter took some of their parts

    @property
    def header(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def types(self) -> dict[str, str]:
        labels = column_labels(self.header)
        return {label: column.type for label, column in zip(labels, self.columns, strict=True) if column.type}

    def position(self, name: str) -> int:
        return find_column(self.header, name, self.name)

    def with_rows(self, cells: pd.DataFrame) -> Self:
        return replace(self, cells=cells)

    def write(self, path: Path, like: TableInfo, *, guard: bool) -> WrittenTable:
        made = {position for position, column in enumerate(self.columns) if column.type}
        with TableWriter(path, self.header, like=like, new_columns=made, guard=guard) as writer:
            for row in self.cells.to_numpy():
                writer.write(row.tolist())
            return writer.finish()


def new_frame(name: str, columns: Sequence[Column], cells: pd.DataFrame) -> Frame:
    """With its rows and columns numbered anew."""
    limits.COLUMNS.check(len(columns), name)
    limits.ROWS.check(len(cells), name)
    numbered = cells.set_axis(range(len(columns)), axis=1).set_axis(range(1, len(cells) + 1), axis=0)
    return Frame(name, list(columns), numbered)


def load(
    table: Table, rows: Iterable[list[str]], types: dict[str, str], decimal_mark: str = "auto", date_order: str = ""
) -> Frame:
    cells = pd.DataFrame(list(rows), columns=range(len(table.labels)), dtype=object)
    columns = []
    for position, (name, label) in enumerate(zip(table.info.header, table.labels, strict=True)):
        kind = types.get(label, "")
        mark = _mark(cells[position].head(_SAMPLE_ROWS).tolist(), kind, table.info, decimal_mark)
        mark = "point" if table.info.stored_types.get(label) == "number" else mark
        columns.append(Column(name, kind, Conventions(mark, table.info.date_order or date_order)))
    return new_frame(table.name, columns, cells)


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
