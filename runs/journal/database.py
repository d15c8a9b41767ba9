"""How the engine's event loop reaches the database."""

import time
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, TypeVar

from asgiref.sync import sync_to_async
from django.db import InterfaceError, OperationalError, connection, connections, models

from designer import heavy
from designer.operations.write_queue import is_locked

T = TypeVar("T")

_OUTAGE_SECONDS = 120
_SQLITE_VARIABLES = 999  # the most parameters that every build allows in one statement


def patiently(work: Callable[[], T]) -> T:
    """Retry through a database restart or a long-held lock, because the work being saved has been paid for."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return work()
        except Exception as error:
            if not is_outage(error) or connection.in_atomic_block or time.monotonic() > deadline:
                raise
            disconnect()
            time.sleep(0.5)
        finally:
            if connection.vendor != "sqlite" and not connection.in_atomic_block:
                connection.close()  # back to the pool: a run spends most of its time waiting for the model


def is_outage(error: BaseException) -> bool:
    """Whether the same work may succeed once the database is back, or free."""
    if connection.vendor == "sqlite":
        return is_locked(error)
    # A retry won't fix a full disk, or a value that exceeds one of the server's limits.
    lasting = str(getattr(error.__cause__, "sqlstate", "")).startswith(("53100", "54"))
    return isinstance(error, OperationalError | InterfaceError) and not lasting


def disconnect() -> None:
    """Drop connections after an error. The pool's idle ones are likely dead too, and it would back off after each."""
    connection.close()
    if pool := getattr(connection, "pool", None):
        pool.check()


async def query(work: Callable[[], T]) -> T:
    """Run short database work. One run's calls happen in order, on the thread that claimed it."""
    return await sync_to_async(patiently)(work)


async def in_background(work: Callable[[], T]) -> T:
    """Run slow work, such as reading a file, on a thread of its own, so that it holds up no other step's saves."""

    def work_and_disconnect() -> T:
        try:
            return patiently(work)
        finally:
            connections.close_all()

    return await heavy.cancellable(sync_to_async(work_and_disconnect, thread_sensitive=False)())


def insert(
    model: type[models.Model], columns: Sequence[str], rows: Sequence[Sequence[Any]], *, replacing: Sequence[str] = ()
) -> None:
    """Insert values that are ready for the database, replacing rows that match on the `replacing` columns.

    `bulk_create` spends more time building model instances than the database spends storing them.
    """
    if not rows:
        return
    quote = connection.ops.quote_name
    names = [quote(column) for column in columns]
    start, end = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(names)}) VALUES ", ""
    if replacing:
        changes = ", ".join(f"{name} = excluded.{name}" for name in names)
        end = f" ON CONFLICT ({', '.join(map(quote, replacing))}) DO UPDATE SET {changes}"
    marks = f"({','.join(['%s'] * len(names))})"
    with connection.cursor() as cursor:
        if connection.vendor != "sqlite":
            cursor.executemany(start + marks + end, rows)
            return
        # SQLite's executemany releases the GIL for each row, so it would hold the write lock while other runs' threads
        # work.
        size = _SQLITE_VARIABLES // len(names)
        for at in range(0, len(rows), size):
            part = rows[at : at + size]
            cursor.execute(start + ",".join([marks] * len(part)) + end, [*chain(*part)])
