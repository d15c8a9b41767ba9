"""The queue for SQLite's write lock.

Left to itself SQLite asks for the lock ever more seldom, so whoever has waited longest is the least likely to get it.
Here a process's threads queue, and the one at the front asks every millisecond or two.
"""

import sqlite3
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from django.db import OperationalError
from django.db.backends.base.base import BaseDatabaseWrapper

from designer.operations.right_of_way import Turns

_front = Turns()


def queue_writes(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """A receiver of `connection_created`."""
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA busy_timeout = 1")
        if _in_turn not in connection.execute_wrappers:
            connection.execute_wrappers.insert(0, _in_turn)


def let_writers_pass(seconds: float) -> None:
    """For a busy thread. Whoever holds the lock gives up the GIL several times a statement, and the queue waits."""
    _front.free.wait(seconds)


def is_locked(error: BaseException) -> bool:
    return sqlite_code(error) == sqlite3.SQLITE_BUSY


def sqlite_code(error: BaseException) -> int:
    """SQLite's primary result code, if it raised this error or the one that Django wrapped in it."""
    return _extended_code(error) & 0xFF


def _extended_code(error: BaseException) -> int:
    return getattr(error.__cause__ or error, "sqlite_errorcode", 0)


def _in_turn(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]) -> Any:
    database = context["connection"]
    if database.connection.in_transaction:  # it has had the lock since it began
        return execute(sql, params, many, context)
    deadline = time.monotonic() + database.settings_dict["OPTIONS"]["timeout"]
    with _front.take() if sql.startswith(("BEGIN", "INSERT", "UPDATE", "DELETE")) else nullcontext():
        while True:
            try:
                return execute(sql, params, many, context)
            except OperationalError as error:
                # No wait helps a connection that is still reading from before another's write.
                in_vain = _extended_code(error) == sqlite3.SQLITE_BUSY_SNAPSHOT
                if in_vain or not is_locked(error) or time.monotonic() > deadline:
                    raise
