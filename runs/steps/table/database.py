"""The DuckDB database in which one table step works. It spills to a folder of its own, and is gone afterwards."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

import duckdb

from designer import limits
from designer.errors import UserError
from designer.formats.sql.sandbox import connect, quoted, seal

_FIRST_MEGABYTES = 200
_CELLS_WRITTEN_OUT = 8
_CHARACTERS_AT_ONCE = 2**20


class NeedsOwnProcess(Exception):
    """Work that looked small has turned out not to be."""


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection, *, in_worker: bool, seconds: int | None) -> None:
        self._seconds = seconds  # in place of the usual limit
        self.in_worker = in_worker
        self.without_totals: set[str] = set()  # columns in which no cell calls its row a total
        self._connection = connection
        self._numbers = count()
        self._megabytes = _FIRST_MEGABYTES

    def new_name(self, prefix: str) -> str:
        return f"_{prefix}{next(self._numbers)}"

    def execute(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        """Most work spills. What can't, such as a very wide row, is given more memory, up to a task's limit."""
        while True:
            try:
                return self._connection.execute(sql, parameters).fetchall()
            except duckdb.OutOfMemoryException as error:
                if "max_temp_directory_size" in str(error):
                    raise limits.SPILL_MEGABYTES.exceeded("The work") from None
                if self.in_worker:
                    raise NeedsOwnProcess from None
                if self._megabytes * 2 > limits.TASK_MEGABYTES.value:
                    raise limits.TASK_MEGABYTES.exceeded("The work") from None
                self._megabytes *= 2
                self._connection.execute(f"SET memory_limit = '{self._megabytes}MB'")

    def value(self, sql: str, *parameters: Any) -> Any:
        rows = self.execute(sql, *parameters)
        return rows[0][0] if rows else None

    def stream(self, sql: str) -> Iterator[tuple[Any, ...]]:
        with self._connection.cursor() as cursor:
            cursor.execute(sql)
            while rows := cursor.fetchmany(2048):
                yield from rows

    def create(self, query: str, *parameters: Any) -> str:
        """A new table with the query's rows, whose `rowid` counts them in order from 0."""
        self.execute(f"CREATE TABLE {(table := self.new_name('t'))} AS {query}", *parameters)
        return table

    def create_from(self, fields: Sequence[str], rows: Iterable[Sequence[str | None]]) -> str:
        table = self.create(f"SELECT {', '.join(f'NULL::VARCHAR AS {field}' for field in fields)} LIMIT 0")
        cells = ", ".join(f"r[{number}]" for number in range(1, len(fields) + 1))
        for text in _as_json(rows):
            self.execute(
                f"""INSERT INTO {table} SELECT {cells} FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) r)""", text
            )
        return table

    def lookup(self, cell: str, values: Mapping[str, str]) -> str:
        """SQL for the value of `cell`, which is NULL if it has none."""
        return (
            f"(SELECT v FROM {self.create_from('kv', values.items())} WHERE k = {cell})" if values else "NULL::VARCHAR"
        )

    def among(self, cell: str, cells: Iterable[str]) -> str:
        """SQL for whether `cell` is one of these."""
        if len(listed := list(cells)) <= _CELLS_WRITTEN_OUT:
            return f"list_contains([{', '.join(map(quoted, listed))}]::VARCHAR[], {cell})"
        return f"{cell} IN (SELECT k FROM {self.create_from('k', ([each] for each in listed))})"

    def seal(self) -> None:
        seal(self._connection)

    def keep_only(self, tables: Iterable[str]) -> None:
        for name in {name for (name,) in self.execute("SELECT table_name FROM duckdb_tables()")} - set(tables):
            self.execute(f"DROP TABLE {name}")

    @contextmanager
    def timed(self) -> Iterator[None]:
        """For what a person or a model wrote."""
        self.execute(f"SET max_execution_time = {(self._seconds or limits.QUERY_SECONDS.value) * 1000}")
        try:
            yield
        except duckdb.InterruptException:
            if not self._seconds:
                raise limits.QUERY_SECONDS.exceeded("The query") from None
            raise UserError("It takes too long to be tried here.") from None
        finally:
            self.execute("SET max_execution_time = 0")


@contextmanager
def open_database(*, in_worker: bool = False, seconds: int | None = None) -> Iterator[Database]:
    with tempfile.TemporaryDirectory(prefix="branchline-") as folder, connect(_FIRST_MEGABYTES, folder) as connection:
        yield Database(connection, in_worker=in_worker, seconds=seconds)


def _as_json(rows: Iterable[Sequence[str | None]]) -> Iterator[str]:
    """Some rows at a time. DuckDB takes them many times faster as one text than as parameters."""

    def packed() -> str:
        return json.dumps(batch, ensure_ascii=False).encode(errors="replace").decode()

    batch: list[Sequence[str | None]] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += 4 * len(row) + sum(map(len, filter(None, row)))
        if size > _CHARACTERS_AT_ONCE:
            yield packed()
            batch, size = [], 0
    if batch:
        yield packed()
