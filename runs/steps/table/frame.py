"""A table in the step's database. Every cell is text, under a field name of our own, since headers may repeat."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from designer import limits
from designer.formats.tables import TableInfo, TableWriter, WrittenTable, column_labels, find_column
from designer.formats.tables.stored_cells import with_originals
from designer.formats.values import Conventions
from runs.steps.table.database import Database


@dataclass(frozen=True)
class Column:
    name: str
    type: str = ""  # known only if a step made the column
    conventions: Conventions = field(default_factory=Conventions)
    cell: str = ""  # the field that holds its text
    original: str = ""  # the field that holds what its cells were in a workbook, if they were in one

    @property
    def fields(self) -> list[str]:
        return [self.cell, self.original] if self.original else [self.cell]

    def stored_anew(self, db: Database, *, original: bool = False) -> "Column":
        return replace(self, cell=db.new_name("c"), original=db.new_name("o") if original else "")


@dataclass
class Remarks:
    """What an operation has to say: for the trace, and for the run's warnings."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Frame:
    """`table` holds the rows in their order, so `rowid` is a row's position."""

    name: str
    columns: list[Column]
    db: Database
    table: str
    number: str = "rowid + 1"  # SQL for each row's number in the table called `name`, for error messages
    total_row: str = ""  # what the user said of rows that are totals: skip or keep
    total_labels: frozenset[str] = frozenset()  # of the rows that added up before a filter took some of their parts

    @cached_property
    def size(self) -> int:
        return int(self.db.value(f"SELECT count(*) FROM {self.table}"))

    @property
    def header(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def types(self) -> dict[str, str]:
        labels = column_labels(self.header)
        return {label: column.type for label, column in zip(labels, self.columns, strict=True) if column.type}

    @property
    def fields(self) -> str:
        return ", ".join(dict.fromkeys(fields_of(self.columns)))

    def position(self, name: str) -> int:
        return find_column(self.header, name, self.name)

    def column(self, name: str) -> Column:
        return self.columns[self.position(name)]

    def with_rows(self, where: str = "true", order: Sequence[str] = ()) -> Self:
        """The rows for which `where` holds. Those that `order` doesn't tell apart keep their order."""
        rows = f"FROM {self.table} WHERE {where}"
        if order or "FROM" in where:  # a subquery is a join, which may lose the order
            rows += f" ORDER BY {', '.join([*order, 'rowid'])}"
        return replace(self, table=self.db.create(f"SELECT {self.number} AS n, {self.fields} {rows}"), number="n")

    def with_column(self, column: Column, cell: str, joined: str = "") -> Self:
        """`cell` is SQL for the new cells, which may come from a table that is `joined` to this one."""
        column = column.stored_anew(self.db)
        limits.COLUMNS.check(len(self.columns) + 1, self.name)
        rows = f"(SELECT rowid AS r, {self.number} AS n, {self.fields} FROM {self.table}) {joined}"
        table = self.db.create(f"SELECT n, {self.fields}, {cell} AS {column.cell} FROM {rows} ORDER BY r")
        return replace(self, columns=[*self.columns, column], table=table, number="n")

    def row(self, position: int) -> tuple[int, list[str]]:
        """Its number, and its cells."""
        fields = ", ".join(column.cell for column in self.columns)
        [(number, *cells)] = self.db.execute(
            f"SELECT {self.number}, {fields} FROM {self.table} WHERE rowid = {position}"
        )
        return number, cells

    def rows(self) -> Iterator[Sequence[str]]:
        width = len(self.columns)
        stored = [at for at, column in enumerate(self.columns) if column.original]
        fields = [column.cell for column in self.columns] + [self.columns[at].original for at in stored]
        rows = self.db.stream(f"SELECT {', '.join(fields)} FROM {self.table}")
        if not stored:
            return rows

        def restored(row: Sequence[str]) -> list[str]:
            originals = (f"[{at},{each}" for at, each in zip(stored, row[width:], strict=True) if each)
            return with_originals(list(row[:width]), f"[{','.join(originals)}]")

        return map(restored, rows)

    def write(self, path: Path, like: TableInfo, *, guard: bool) -> WrittenTable:
        made = {position for position, column in enumerate(self.columns) if column.type}
        lengths = ", ".join(f"strlen({column.cell})" for column in self.columns)
        size = self.db.value(f"SELECT sum(list_sum([{lengths}])) FROM {self.table}")
        limits.FILE_BYTES.check(size or 0, "The resulting table")
        like = replace(like, total_labels=[] if self.total_row == "keep" else sorted(self.total_labels))
        with TableWriter(path, self.header, like=like, new_columns=made, guard=guard) as writer:
            for row in self.rows():
                writer.write(row)
            return writer.finish()


def fields_of(columns: Iterable[Column]) -> list[str]:
    return [name for column in columns for name in column.fields]


def new_frame(name: str, columns: Sequence[Column], db: Database, table: str) -> Frame:
    """With its rows numbered anew."""
    frame = Frame(name, list(columns), db, table)
    limits.COLUMNS.check(len(columns), name)
    limits.ROWS.check(frame.size, name)
    return frame


def frame_of(name: str, columns: Sequence[Column], db: Database, rows: Iterable[Sequence[str | None]]) -> Frame:
    """Each row holds the columns' fields."""
    limits.COLUMNS.check(len(columns), name)
    stored = [column.stored_anew(db, original=bool(column.original)) for column in columns]
    return new_frame(name, stored, db, db.create_from(fields_of(stored), rows))
