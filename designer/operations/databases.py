"""Consistent copies of the database, taken while it is in use, and the way back."""

import json
import logging
import os
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils.timezone import now

from designer.errors import UserError

logger = logging.getLogger(__name__)

_COPIES_KEPT = 3
_INCREMENTAL = 2
_PAGES_A_TRANSACTION = 100


@dataclass(frozen=True)
class Contents:
    blobs: set[str]
    originals: set[str]  # the keys under which tables keep their cells as a workbook had them
    migrations: list[str]


def has_tables() -> bool:
    if connection.vendor == "sqlite" and not _sqlite_file().exists():  # asking would create it
        return False
    return bool(connection.introspection.table_names())


def dump(target: Path) -> Contents:
    """Copy the database as it is at one moment, and say what it held at that moment."""
    if connection.vendor == "sqlite":
        _copy_sqlite(target)
        with closing(sqlite3.connect(target)) as copy:
            return _contents(copy)
    with closing(_connect()) as live:
        live.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        (snapshot,) = live.execute("SELECT pg_export_snapshot()").fetchone()
        _postgres_tool("pg_dump", "--format=custom", f"--snapshot={snapshot}", f"--file={target}")
        return _contents(live)


def load(source: Path) -> None:
    """Into an empty database, all or nothing. `source` must be in the data folder."""
    connection.close()
    if connection.vendor == "sqlite":
        source.replace(_sqlite_file())
    else:
        _postgres_tool("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(source))


def copy_before_migrating(plan: list[Any], **_: Any) -> None:
    """A receiver of `pre_migrate`. It keeps the last few copies of a SQLite database that already has data."""
    if not (plan and connection.vendor == "sqlite" and MigrationRecorder(connection).applied_migrations()):
        return
    folder = settings.HOME / "before-migration"
    folder.mkdir(exist_ok=True)
    draft, first = folder / "unfinished", f"{plan[0][0].app_label}-{plan[0][0].name}"
    try:
        _copy_sqlite(draft)
    except sqlite3.Error as error:
        draft.unlink(missing_ok=True)
        raise SystemExit(f"The database was not upgraded, since no copy could be made in {folder}: {error}.") from None
    # One copy for each starting point, so that a migration which keeps failing doesn't push out the earlier ones.
    for same in folder.glob(f"*-{first}.sqlite3"):
        same.unlink()
    draft.replace(folder / f"{now():%Y%m%d-%H%M%S}-{first}.sqlite3")
    for old in sorted(folder.glob("*.sqlite3"))[:-_COPIES_KEPT]:
        old.unlink()


def allow_shrinking() -> None:
    """SQLite can give free pages back only once its file has been rewritten for that, which is done once."""
    if connection.vendor == "sqlite" and _pragma("auto_vacuum") != _INCREMENTAL:
        try:
            connection.connection.executescript(f"PRAGMA auto_vacuum = {_INCREMENTAL}; VACUUM")
        except sqlite3.OperationalError as error:
            logger.warning("The database will reuse the space of deleted runs, but can't shrink: %s", error)


def shrinking() -> Iterator[None]:
    """Give SQLite's free pages back to the disk, yielding after each short transaction."""
    if connection.vendor != "sqlite" or connection.in_atomic_block or _pragma("auto_vacuum") != _INCREMENTAL:
        return
    if _pragma("freelist_count") >= _PAGES_A_TRANSACTION:
        while _pragma("freelist_count"):
            with transaction.atomic():
                for _ in range(_PAGES_A_TRANSACTION):  # Python's driver stops the statement after its first page
                    connection.connection.execute("PRAGMA incremental_vacuum(1)").close()
            yield
        _pragma("wal_checkpoint(PASSIVE)")


def _pragma(name: str) -> int:
    with connection.cursor() as cursor:
        return int(cursor.execute(f"PRAGMA {name}").fetchone()[0])


def _copy_sqlite(target: Path) -> None:
    target.unlink(missing_ok=True)
    with closing(_connect()) as live, closing(sqlite3.connect(target)) as copy:
        live.backup(copy)


def _sqlite_file() -> Path:
    return Path(connection.settings_dict["NAME"])


def _connect() -> Any:
    return connection.Database.connect(**connection.get_connection_params())  # type: ignore[attr-defined]


def _contents(database: Any) -> Contents:
    """In plain SQL, because a backup is often taken just before an upgrade, when the models no longer fit."""
    blobs = {sha256 for (sha256,) in database.execute("SELECT DISTINCT sha256 FROM designer_storedfile")}
    tables = database.execute("SELECT metadata FROM designer_storedfile WHERE metadata LIKE '%originals%'")
    originals = {key for (metadata,) in tables if (key := json.loads(metadata).get("originals"))}
    migrations = [".".join(row) for row in database.execute("SELECT app, name FROM django_migrations")]
    return Contents(blobs, originals, migrations)


def _postgres_tool(name: str, *arguments: str) -> None:
    from psycopg.conninfo import make_conninfo

    if not (program := shutil.which(name)):
        raise UserError(f"{name} is not on PATH. Install PostgreSQL's client programs, as new as the server or newer.")
    parameters = {key: value for key, value in connection.get_connection_params().items() if type(value) in (str, int)}
    password = parameters.pop("password", None)  # other users of the machine can read a command's arguments
    environment = os.environ | ({"PGPASSWORD": password} if password else {})
    command = [program, "--no-password", f"--dbname={make_conninfo(**parameters)}", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise UserError(f"{name} failed: {done.stderr.strip()}")
