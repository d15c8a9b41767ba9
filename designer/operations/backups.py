"""A whole installation as one zip: the database, every stored file, the embeddings and the secret key."""

import json
import logging
import os
import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.utils.timezone import now

from designer.connections.embedding import vectors_folder
from designer.errors import UserError
from designer.files.store import blob_name
from designer.operations import databases
from designer.operations.setup import EXAMPLES_MARK

logger = logging.getLogger(__name__)

FORMAT = 1
_MOST_SNAPSHOTS = 5


@dataclass(frozen=True)
class Manifest:
    format: int
    made_at: str
    database: str
    migrations: list[str]
    blobs: list[str]
    missing: list[str]  # the database names them, but the store had lost them
    examples_installed: bool
    # By their names in the store: a workbook's own cell values, and the extracted text that old runs quote.
    companions: list[str] = field(default_factory=list)

    def entries(self) -> dict[str, str]:
        """The name in the store of each file in the zip."""
        blobs = {f"files/{sha256}": blob_name(sha256) for sha256 in self.blobs}
        return blobs | {f"companions/{name}": name for name in self.companions}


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
        copied |= {each for each in sorted(contents.blobs - copied) if _copy(archive, blob_name(each), f"files/{each}")}
        if (missing := contents.blobs - copied) <= lost_before:
            break
    texts = [name for name in stored_names("text/") if name.split("/")[1] in contents.blobs]
    companions = [*map(blob_name, sorted(contents.originals)), *texts]
    manifest = Manifest(
        format=FORMAT,
        made_at=now().isoformat(timespec="seconds"),
        database=connection.vendor,
        migrations=contents.migrations,
        blobs=sorted(contents.blobs & copied),
        missing=sorted(missing),
        examples_installed=(settings.HOME / EXAMPLES_MARK).exists(),
        companions=[name for name in companions if _copy(archive, name, f"companions/{name}")],
    )
    archive.write(dump, "database")
    _add_vectors(archive, dump)
    archive.writestr("secret-key", settings.SECRET_KEY)
    archive.writestr("manifest.json", json.dumps(asdict(manifest), indent=1))
    return manifest


def _add_vectors(archive: zipfile.ZipFile, draft: Path) -> None:
    """They may have been paid for. Each entry is named by its path in the data folder."""
    for path in sorted(vectors_folder().glob("*/*.sqlite3")):
        draft.unlink(missing_ok=True)
        try:
            with closing(sqlite3.connect(path)) as live, closing(sqlite3.connect(draft)) as copy:
                live.backup(copy)
        except sqlite3.OperationalError:  # a full disk, for one
            raise
        except sqlite3.DatabaseError as error:
            logger.warning("The embeddings in %s are damaged, and were left out: %s", path, error)
        else:
            archive.write(draft, path.relative_to(settings.HOME))


def stored_names(folder: str = "") -> Iterator[str]:
    """Every file in the store under a folder, which ends with a slash."""
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(folder)
        yield from (folder + name for name in files)
        for inner in folders:
            yield from stored_names(f"{folder}{inner}/")


def _copy(archive: zipfile.ZipFile, name: str, entry: str) -> bool:
    try:
        source = default_storage.open(name)
    except FileNotFoundError:
        return False
    with source, archive.open(entry, "w", force_zip64=True) as target:
        shutil.copyfileobj(source, target, 2**20)
    return True
