"""Copies a SQLite database into an empty PostgreSQL one, in one transaction.

It goes by the databases' own tables, not by today's models, so it needs no change for a new model or an old backup.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from designer.errors import UserError
from designer.fields import storable
from designer.wording import counted

Row = tuple[Any, ...]

# The driver keeps in memory whatever the server has not taken yet, until the statement ends.
_CHARACTERS_A_STATEMENT = 8_000_000
# By PostgreSQL's name for a type: how to read SQLite's value as one.
_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("int2", "int4", "int8"), int),
    **dict.fromkeys(("text", "varchar"), str),
    "float8": float,
    "bool": bool,
    "bytea": bytes,
    "uuid": UUID,
    "date": date.fromisoformat,
    "timestamptz": lambda written: datetime.fromisoformat(written).replace(tzinfo=UTC),
}


class Column(NamedTuple):
    name: str
    type: str
    length: int | None
    is_numbered: bool


@dataclass
class Moved:
    rows: dict[str, int] = field(default_factory=dict)  # by table
    adjustments: list[str] = field(default_factory=list)  # for what SQLite allows and PostgreSQL does not


@dataclass
class _Tally:
    """Equal for the same rows in any order."""

    count: int = 0
    checksum: int = 0

    def add(self, row: Row) -> None:
        self.count += 1
        self.checksum += hash(row)


@transaction.atomic
def move_to_postgres(file: Path) -> Moved:
    moved = Moved()
    with closing(sqlite3.connect(file)) as source:
        _create_tables(set(source.execute("SELECT app, name FROM django_migrations")))
        tables = connection.introspection.table_names()
        theirs = source.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
        if unknown := sorted({name for (name,) in theirs} - set(tables)):
            raise UserError(
                f"The backup has a table that is not Branchline's, {unknown[0]}. Drop it, and back up again."
            )
        connection.check_constraints()  # a table with checks pending can't be emptied
        _execute(f"TRUNCATE {', '.join(map(_quoted, tables))}")
        columns = {table: _columns_of(table) for table in tables}
        for table in tables:
            moved.adjustments += _widen(source, table, columns[table])
        for table in tables:
            _copy(source, table, columns[table], moved)
            _continue_numbering(source, table, columns[table])
    connection.check_constraints()
    _execute(f"ANALYZE {', '.join(map(_quoted, tables))}")
    return moved


def _create_tables(applied: set[tuple[str, str]]) -> None:
    """As they were when the backup was made. The next start migrates them, as it does after any upgrade."""
    executor = MigrationExecutor(connection)
    targets = executor.loader.graph.leaf_nodes()
    plan = [step for step in executor.migration_plan(targets) if (step[0].app_label, step[0].name) in applied]
    executor.migrate(targets, plan)


def _columns_of(table: str) -> list[Column]:
    query = """
        SELECT column_name, udt_name, character_maximum_length, is_identity = 'YES' FROM information_schema.columns
        WHERE table_schema = current_schema() AND table_name = %s ORDER BY ordinal_position
    """
    return [Column(*row) for row in _execute(query, table).fetchall()]


def _widen(source: sqlite3.Connection, table: str, columns: list[Column]) -> Iterator[str]:
    """SQLite lets a text be longer than its column."""
    source.create_function("characters", 1, len)  # its own `length` stops at a NUL
    for column in columns:
        if not column.length:
            continue
        name = _quoted(column.name)
        suspects = f"FROM {_quoted(table)} WHERE length(CAST({name} AS BLOB)) > {column.length}"
        (longest,) = source.execute(f"SELECT max(characters({name})) {suspects}").fetchone()
        if longest and longest > column.length:
            _execute(f"ALTER TABLE {_quoted(table)} ALTER {name} TYPE varchar({longest})")
            yield f"{table}.{column.name} was widened from {column.length:,} to {longest:,} characters, to cut nothing."


def _copy(source: sqlite3.Connection, table: str, columns: list[Column], moved: Moved) -> None:
    names = ", ".join(_quoted(column.name) for column in columns)
    written, stored, with_nul = _Tally(), _Tally(), Counter[str]()
    rows = _typed(source.execute(f"SELECT {names} FROM {_quoted(table)}"), columns, with_nul)
    with connection.connection.cursor() as cursor:
        for first in rows:
            with cursor.copy(f"COPY {_quoted(table)} ({names}) FROM STDIN") as copy:
                characters = 0
                for row in chain([first], rows):
                    copy.write_row(row)
                    written.add(row)
                    characters += sum(len(value) if type(value) is str else 16 for value in row)
                    if characters > _CHARACTERS_A_STATEMENT:
                        break
        with cursor.copy(f"COPY {_quoted(table)} ({names}) TO STDOUT") as copy:
            copy.set_types([column.type for column in columns])
            for row in copy.rows():
                stored.add(row)
    if stored != written:
        raise OSError(f"{table} reads back differently: {written.count:,} rows were written, {stored.count:,} read.")
    moved.rows[table] = stored.count
    moved.adjustments += [
        f"{table}.{name} had a NUL character in {counted(count, 'row')}. PostgreSQL has none, so it is now U+FFFD."
        for name, count in with_nul.items()
    ]


def _typed(rows: Iterator[Row], columns: list[Column], with_nul: Counter[str]) -> Iterator[Row]:
    """Only a plain column, such as a name, can hold a NUL. Cells, prompts and answers are JSON, which escapes it."""
    readers = [_READERS[column.type] for column in columns]
    for row in rows:
        values = [None if value is None else read(value) for read, value in zip(readers, row, strict=True)]
        for place, value in enumerate(values):
            if type(value) is str and "\0" in value:
                values[place] = storable(value)
                with_nul[columns[place].name] += 1
        yield tuple(values)


def _continue_numbering(source: sqlite3.Connection, table: str, columns: list[Column]) -> None:
    """From the last id that SQLite gave out, so that an old link to a deleted row never opens a new one."""
    for column in columns:
        if column.is_numbered:
            (given,) = source.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = ?", [table]).fetchone()
            following = f"SELECT greatest(max({_quoted(column.name)}), %s) + 1 FROM {_quoted(table)}"
            sequence = "pg_get_serial_sequence(%s, %s)"
            _execute(f"SELECT setval({sequence}, ({following}), false)", _quoted(table), column.name, given or 0)


def _execute(statement: str, *parameters: Any) -> Any:
    return connection.connection.execute(statement, parameters or None)


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)
