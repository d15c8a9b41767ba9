"""Puts a backup into an empty installation: all of it, or nothing."""

import hashlib
import json
import logging
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from designer.connections.embedding import vectors_folder
from designer.errors import UserError
from designer.operations import databases
from designer.operations.backups import FORMAT, Manifest, stored_names
from designer.operations.moving import Moved, move_to_postgres
from designer.operations.setup import EXAMPLES_MARK, check_reachable

logger = logging.getLogger(__name__)

_FILES_AT_ONCE = 4
_WORK_FOLDER = "restoring"
# What any command leaves in a new data folder just by starting, and what a new disk holds.
_AS_GOOD_AS_EMPTY = {"secret-key", "secret-key.lock", "setup.lock", "lost+found"}
_LEFT_BY_A_KILLED_RESTORE = {_WORK_FOLDER, "files", "vectors", EXAMPLES_MARK}


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    file_bytes: int
    damaged: list[str]  # the hashes of files that were already wrong in the store that was backed up
    moved: Moved | None


def restore(source: Path) -> Restored:
    """The archive is checked first and the database comes last, so a restore that fails can simply be run again."""
    _check_is_empty()
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(source))
            manifest = _checked(archive)
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError) as error:
            raise UserError(f"{source} is damaged, or is not from `branchline backup`: {error}") from None
        if manifest.database != connection.vendor:
            _check_store_is_unused(manifest)
        return _unpack(archive, manifest)


def _check_is_empty() -> None:
    check_reachable()
    if databases.has_tables():
        raise UserError("There is a database here already. Restore into a new data folder, with an empty database.")
    found = {entry.name for entry in settings.HOME.iterdir()} - _AS_GOOD_AS_EMPTY
    if _WORK_FOLDER in found:
        found -= _LEFT_BY_A_KILLED_RESTORE
    if found:
        raise UserError(f"{settings.HOME} is not empty: it holds {min(found)}. Set BRANCHLINE_HOME to a new folder.")


def _check_store_is_unused(manifest: Manifest) -> None:
    """Two installations in one store would delete each other's files. The backup's own may be from an earlier try."""
    if settings.STORAGES["default"]["OPTIONS"].get("bucket_name"):
        ours = set(manifest.entries().values())
        if other := next((name for name in stored_names() if name not in ours), None):
            raise UserError(f"The file store is not empty: it holds {other}. Give BRANCHLINE_STORAGE_URL a new prefix.")


def _checked(archive: zipfile.ZipFile) -> Manifest:
    written = json.loads(archive.read("manifest.json"))
    known = {".".join(key) for key in MigrationLoader(None).disk_migrations}
    if written["format"] != FORMAT or set(written["migrations"]) - known:
        raise UserError("This backup is from a newer Branchline. Upgrade this one, then restore it.")
    manifest = Manifest(**written)
    if manifest.database == "postgresql" != connection.vendor:
        raise UserError("This backup is of PostgreSQL, and restores only into that. Set BRANCHLINE_DATABASE_URL.")
    if os.environ.get("BRANCHLINE_SECRET_KEY") and archive.read("secret-key").decode() != settings.SECRET_KEY:
        raise UserError("BRANCHLINE_SECRET_KEY is not the backup's, so stored API keys would be unreadable. Unset it.")
    for entry in ("database", "secret-key", *manifest.entries()):
        archive.getinfo(entry)
    if damaged := archive.testzip():
        raise zipfile.BadZipFile(f"{damaged} doesn't match its checksum")
    return manifest


def _unpack(archive: zipfile.ZipFile, manifest: Manifest) -> Restored:
    folder, key, mark = (settings.HOME / name for name in (_WORK_FOLDER, "secret-key", EXAMPLES_MARK))
    entries, moved = manifest.entries(), None
    added: list[str] = []
    folder.mkdir(exist_ok=True)
    with ExitStack() as cleanup, ExitStack() as undo:
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        undo.callback(_remove_files, added)
        hashes = dict(zip(entries, _put_files(archive, entries, added), strict=True))

        undo.callback(partial(key.write_bytes, key.read_bytes()) if key.exists() else partial(key.unlink, True))
        key.touch(mode=0o600)
        key.write_bytes(archive.read("secret-key"))
        if manifest.examples_installed:
            undo.callback(mark.unlink, missing_ok=True)
            mark.touch()

        undo.callback(shutil.rmtree, vectors := vectors_folder(), ignore_errors=True)
        archive.extractall(settings.HOME, [name for name in archive.namelist() if name.startswith(f"{vectors.name}/")])

        database = Path(archive.extract("database", folder))
        if manifest.database == connection.vendor:
            databases.load(database)
        else:
            moved = move_to_postgres(database)
        undo.pop_all()
    damaged = [sha256 for sha256 in manifest.blobs if hashes[f"files/{sha256}"] != sha256]
    return Restored(manifest, sum(archive.getinfo(entry).file_size for entry in entries), damaged, moved)


def _put_files(archive: zipfile.ZipFile, entries: dict[str, str], added: list[str]) -> Iterator[str]:
    """Yields the hash of each. Every file is read back from the store."""

    def put(entry: str) -> str:
        name = entries[entry]
        with archive.open(entry) as content:
            wanted = _sha256(content)
        if not default_storage.exists(name):
            added.append(name)
        elif _stored_sha256(name) in (wanted, Path(name).name):  # the store's copy may be sounder than the backup's
            return wanted
        with archive.open(entry) as content:
            default_storage.save(name, File(content))
        if _stored_sha256(name) != wanted:
            raise OSError(f"{name} reads back differently from the file store.")
        return wanted

    names = list(entries)
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        for start in range(0, len(names), 1_000):  # `map` queues all that it is given
            yield from pool.map(put, names[start : start + 1_000])


def _stored_sha256(name: str) -> str:
    with default_storage.open(name) as content:
        return _sha256(content)


def _sha256(content: Any) -> str:
    return hashlib.file_digest(content, "sha256").hexdigest()


def _remove_files(names: list[str]) -> None:
    try:
        for name in names:
            default_storage.delete(name)
    except Exception as error:  # the store itself may be what failed
        logger.warning("Some of the backup's files stay in the store, and the next try will use them: %s", error)
    shutil.rmtree(settings.HOME / "files", ignore_errors=True)  # the folder was empty, so these are all ours
