"""A table in memory. pandas holds the cells as strings under column positions, since names may repeat."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self, TypeAlias

import pandas as pd

from designer import limits
from designer.files.tables import Table, TableInfo, TableWriter, WrittenTable, column_labels, find_column
from designer.files.tables.numbers import uses_decimal_comma

Cells: TypeAlias = "pd.Series[str]"
# How to read `1,234` or `1.234` if the rest of its column doesn't tell.
Mark: TypeAlias = Literal["point", "comma", "unknown", "mixed"]

_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Column:
    name: str
    type: str = ""  # known only if a step made the column
    mark: Mark = "point"


@dataclass(frozen=True)
class Frame:
    """The index of `cells` is each row's number in the table called `name`, for error messages."""

    name: str
    columns: list[Column]
    cells: pd.DataFrame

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
            for row in self.cells.itertuples(index=False, name=None):
                writer.write(row)
            return writer.finish()


def new_frame(name: str, columns: Sequence[Column], cells: pd.DataFrame) -> Frame:
    """With its rows and columns numbered anew."""
    limits.COLUMNS.check(len(columns), name)
    limits.ROWS.check(len(cells), name)
    numbered = cells.set_axis(range(len(columns)), axis=1).set_axis(range(1, len(cells) + 1), axis=0)
    return Frame(name, list(columns), numbered)


def load(table: Table, rows: Iterable[list[str]], types: dict[str, str], decimal_mark: str = "auto") -> Frame:
    cells = pd.DataFrame(list(rows), columns=range(len(table.labels)), dtype=object)
    columns = []
    for position, (name, label) in enumerate(zip(table.info.header, table.labels, strict=True)):
        kind = types.get(label, "")
        mark = _mark(cells[position].head(_SAMPLE_ROWS).tolist(), kind, table.info, decimal_mark)
        columns.append(Column(name, kind, mark))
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
    return "unknown" if info.delimiter == ";" and chosen == "auto" else "point"
