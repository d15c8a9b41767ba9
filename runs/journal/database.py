"""How the engine's event loop reaches the database."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any, TypeVar

from asgiref.sync import sync_to_async
from django.db import InterfaceError, OperationalError, connection, connections, models, transaction

T = TypeVar("T")

_OUTAGE_SECONDS = 60
_SQLITE_VARIABLES = 999  # the most that every build allows in one statement


def patiently(work: Callable[[], T]) -> T:
    """Ride out a database server's restart: the work in hand has been paid for."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return work()
        except (OperationalError, InterfaceError):
            if connection.vendor == "sqlite" or time.monotonic() > deadline:
                raise
            time.sleep(0.5)
        finally:
            if connection.vendor != "sqlite" and not connection.in_atomic_block:
                connection.close()  # back to the pool: a run spends most of its time waiting for the model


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

    return await sync_to_async(work_and_disconnect, thread_sensitive=False)()


def sqlite_code(error: BaseException) -> int | None:
    """SQLite's primary result code, if it raised this error or the one that Django wrapped in it."""
    code = getattr(error.__cause__ or error, "sqlite_errorcode", None)
    return None if code is None else int(code) & 0xFF


@contextmanager
def atomic_without_backing_off() -> Iterator[None]:
    """SQLite asks for its write lock ever more seldom, so whoever has waited longest is the least likely to get it."""
    with ExitStack() as stack:
        if connection.vendor == "sqlite":
            patience = connection.settings_dict["OPTIONS"]["timeout"]
            deadline = time.monotonic() + patience
            _wait_for_locks(0.003)
            stack.callback(_wait_for_locks, patience)
        while True:
            try:
                stack.enter_context(transaction.atomic())
                break
            except OperationalError as error:
                if (
                    sqlite_code(error) not in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
                    or time.monotonic() > deadline
                ):
                    raise
        yield


def _wait_for_locks(seconds: float) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")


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
        # SQLite's executemany gives up the GIL for each row, and so holds the write lock while other runs take turns.
        size = _SQLITE_VARIABLES // len(names)
        for at in range(0, len(rows), size):
            part = rows[at : at + size]
            cursor.execute(start + ",".join([marks] * len(part)) + end, [*chain(*part)])
