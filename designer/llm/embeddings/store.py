"""The vectors that one model has computed for one person, in a SQLite file. It holds hashes, and no text.

A run records the lists of vectors that it uses. `tidy` removes those that no run uses any more.
"""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from designer.json_text import compact_json

LAYOUT = 1  # part of a file's name. Raise it with any change to the tables, or to how a vector is computed

_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
CREATE TABLE texts (id INTEGER PRIMARY KEY AUTOINCREMENT, hash BLOB NOT NULL UNIQUE);
CREATE TABLE vectors (id INTEGER PRIMARY KEY, packed BLOB NOT NULL);
CREATE TABLE lists (id INTEGER PRIMARY KEY AUTOINCREMENT, hash BLOB NOT NULL UNIQUE, ids BLOB NOT NULL);
CREATE TABLE uses (run TEXT, hash BLOB, at REAL NOT NULL, PRIMARY KEY (run, hash)) WITHOUT ROWID;
"""
_LISTED = "(SELECT value FROM json_each(?))"
_LISTS_AT_ONCE = 100


class OtherSize(Exception):
    """Another model now answers to the name, and its vectors can't be compared with those that are kept."""


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def register(self, texts: Sequence[str], run: str) -> list[int]:
        """The id of each text, which equal texts share."""
        hashes = [_hash(text.encode()) for text in texts]
        with self._writing() as database:
            ids = [self._id_of(each) for each in hashes]
            listed = np.array(ids, np.int64).tobytes()
            # A list that is used again gets a new id, which is how `tidy` notices it.
            database.execute("REPLACE INTO lists VALUES (NULL, ?, ?)", (_hash(listed), listed))
            database.execute("REPLACE INTO uses VALUES (?, ?, ?)", (run, _hash(listed), time.time()))
        return ids

    def missing(self, ids: Sequence[int]) -> set[int]:
        found = self._database.execute(f"SELECT id FROM vectors WHERE id IN {_LISTED}", [compact_json(ids)])
        return set(ids) - {each for (each,) in found}

    def size(self) -> int:
        """Of every vector here. Zero while there is none."""
        return next((size for (size,) in self._database.execute("SELECT length(packed) FROM vectors LIMIT 1")), 0)

    def save(self, ids: Iterable[int], packed: Sequence[bytes]) -> None:
        """If another process was first, its vector stays, so that a text has the same one in every run."""
        with self._writing() as database:
            if self.size() not in (0, len(packed[0])):
                raise OtherSize
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", zip(ids, packed, strict=True))

    def read(self, ids: Sequence[int]) -> list[bytes]:
        found = self._database.execute(f"SELECT id, packed FROM vectors WHERE id IN {_LISTED}", [compact_json(ids)])
        return list(map(dict(found).__getitem__, ids))

    def tidy(self, still_exist: Callable[[list[str]], set[str]], unused_since: float) -> None:
        database = self._database
        runs = [run for (run,) in database.execute("SELECT DISTINCT run FROM uses")]
        gone = compact_json(list(set(runs) - still_exist(runs)))
        database.execute(f"DELETE FROM uses WHERE at < ? OR run IN {_LISTED}", (unused_since, gone))
        unused = {
            each for (each,) in database.execute("SELECT id FROM lists WHERE hash NOT IN (SELECT hash FROM uses)")
        }
        wanted, newest = np.empty(0, np.int64), 0
        for each in unused:
            with self._writing():  # one list at a time, so that no run waits long. It may add a list in between
                newer = database.execute("SELECT id, ids FROM lists WHERE id > ? ORDER BY id", [newest])
                while some := newer.fetchmany(_LISTS_AT_ONCE):
                    newest = some[-1][0]
                    wanted = np.union1d(wanted, _ids(b"".join(ids for number, ids in some if number not in unused)))
                for (listed,) in database.execute("DELETE FROM lists WHERE id = ? RETURNING ids", [each]).fetchall():
                    unwanted = compact_json(_ids(listed)[~np.isin(_ids(listed), wanted)].tolist())
                    for table in ("vectors", "texts"):
                        database.execute(f"DELETE FROM {table} WHERE id IN {_LISTED}", [unwanted])
        if unused:
            database.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

    def _id_of(self, digest: bytes) -> int:
        found = self._database.execute("SELECT id FROM texts WHERE hash = ?", [digest]).fetchone()
        return found[0] if found else self._database.execute("INSERT INTO texts VALUES (NULL, ?)", [digest]).lastrowid  # type: ignore[return-value]

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield self._database


@contextmanager
def opened(path: Path) -> Iterator[Store]:
    if not path.exists():
        _create(path)
    database = sqlite3.connect(path, timeout=120, isolation_level=None)
    try:
        database.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA cache_size = -32000;")
        yield Store(database)
    finally:
        database.close()


def _create(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            draft = path.with_suffix(".new")
            draft.unlink(missing_ok=True)
            database = sqlite3.connect(draft)
            database.executescript(_SCHEMA)
            database.close()
            draft.replace(path)


def _hash(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=16).digest()


def _ids(listed: bytes) -> NDArray[np.int64]:
    return np.frombuffer(listed, np.int64)
