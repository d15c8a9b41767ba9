"""A whole installation as one zip: the database, every stored file and the secret key."""

import json
import os
import shutil
import tempfile
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils.timezone import now

from designer.errors import UserError
from designer.files.store import blob_name
from designer.operations import databases
from designer.operations.setup import EXAMPLES_MARK

_FORMAT = 1
_MOST_SNAPSHOTS = 5
# What any command leaves in a new data folder just by starting, and what a new disk holds.
_AS_GOOD_AS_EMPTY = {"secret-key", "secret-key.lock", "setup.lock", "lost+found"}
_DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}


@dataclass(frozen=True)
class Manifest:
    format: int
    made_at: str
    database: str
    migrations: list[str]
    blobs: list[str]
    missing: list[str]  # the database names them, but the store had lost them
    examples_installed: bool


def back_up(target: Path) -> Manifest:
    if not databases.has_tables():
        raise UserError(f"There is nothing to back up in {settings.HOME}. Check BRANCHLINE_HOME.")
    if target.exists():
        raise UserError(f"{target} exists already. Name a new file, or a folder.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".branchline-backup-") as folder:
        draft = Path(folder, "backup.zip")
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            manifest = _fill(archive, Path(folder, "database"))
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    return manifest


def _fill(archive: zipfile.ZipFile, dump: Path) -> Manifest:
    """A file may be deleted between the snapshot and its turn. Then a later snapshot, which lacks it, is taken."""
    copied: set[str] = set()
    missing: set[str] = set()
    for _ in range(_MOST_SNAPSHOTS):
        contents, lost_before = databases.dump(dump), missing
        copied |= {sha256 for sha256 in sorted(contents.blobs - copied) if _copy_blob(archive, sha256)}
        if (missing := contents.blobs - copied) <= lost_before:
            break
    manifest = Manifest(
        format=_FORMAT,
        made_at=now().isoformat(timespec="seconds"),
        database=connection.vendor,
        migrations=contents.migrations,
        blobs=sorted(contents.blobs & copied),
        missing=sorted(missing),
        examples_installed=(settings.HOME / EXAMPLES_MARK).exists(),
    )
    archive.write(dump, "database")
    archive.writestr("secret-key", settings.SECRET_KEY)
    archive.writestr("manifest.json", json.dumps(asdict(manifest), indent=1))
    return manifest


def _copy_blob(archive: zipfile.ZipFile, sha256: str) -> bool:
    try:
        source = default_storage.open(blob_name(sha256))
    except FileNotFoundError:
        return False
    with source, archive.open(f"files/{sha256}", "w", force_zip64=True) as entry:
        shutil.copyfileobj(source, entry, 2**20)
    return True


def restore(source: Path) -> Manifest:
    """The archive is checked first and the database comes last, so a restore that fails can simply be run again."""
    if databases.has_tables():
        raise UserError("There is a database here already. Restore into a new data folder, with an empty database.")
    if found := sorted({entry.name for entry in settings.HOME.iterdir()} - _AS_GOOD_AS_EMPTY):
        raise UserError(f"{settings.HOME} is not empty: it holds {found[0]}. Set BRANCHLINE_HOME to a new folder.")
    try:
        with zipfile.ZipFile(source) as archive:
            manifest = _checked(archive)
            _unpack(archive, manifest)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError) as error:
        raise UserError(f"{source} is damaged, or is not from `branchline backup`: {error}") from None
    return manifest


def _checked(archive: zipfile.ZipFile) -> Manifest:
    written = json.loads(archive.read("manifest.json"))
    known = {".".join(key) for key in MigrationLoader(None).disk_migrations}
    if written["format"] != _FORMAT or set(written["migrations"]) - known:
        raise UserError("This backup is from a newer Branchline. Upgrade this one, then restore it.")
    manifest = Manifest(**written)
    if manifest.database != connection.vendor:
        fix = "Unset BRANCHLINE_DATABASE_URL" if manifest.database == "sqlite" else "Set BRANCHLINE_DATABASE_URL"
        raise UserError(f"This backup is of {_DATABASES[manifest.database]}, and restores only into that. {fix}.")
    if os.environ.get("BRANCHLINE_SECRET_KEY") and archive.read("secret-key").decode() != settings.SECRET_KEY:
        raise UserError("BRANCHLINE_SECRET_KEY is not the backup's, so stored API keys would be unreadable. Unset it.")
    if damaged := archive.testzip():
        raise zipfile.BadZipFile(f"{damaged} doesn't match its checksum")
    return manifest


def _unpack(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    try:
        for sha256 in manifest.blobs:
            if not default_storage.exists(blob_name(sha256)):
                with archive.open(f"files/{sha256}") as entry:
                    default_storage.save(blob_name(sha256), File(entry))
        key = settings.HOME / "secret-key"
        key.touch(mode=0o600)
        key.write_bytes(archive.read("secret-key"))
        with tempfile.TemporaryDirectory(dir=settings.HOME) as folder:
            databases.load(Path(archive.extract("database", folder)))
    except BaseException:
        shutil.rmtree(settings.HOME / "files", ignore_errors=True)  # the folder was empty, so these are all ours
        raise
    if manifest.examples_installed:
        (settings.HOME / EXAMPLES_MARK).touch()
