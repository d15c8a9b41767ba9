"""Put files in and get them out. Each content is stored once, under its SHA-256."""

import hashlib
import io
import os
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.core.files.uploadedfile import UploadedFile

from designer import limits
from designer.errors import UserError
from designer.files.storage import AtomicFileStorage
from designer.formats.names import mime_type_of, safe_name
from designer.models import StoredFile


def blob_name(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


def store(
    content: Path | bytes | IO[bytes], name: str, *, owner: User, kind: StoredFile.Kind, **fields: Any
) -> StoredFile:
    name = safe_name(name)
    if isinstance(content, Path):
        with content.open("rb") as stream:
            return store(stream, name, owner=owner, kind=kind, **fields)
    source = io.BytesIO(content) if isinstance(content, bytes) else content
    source.seek(0, io.SEEK_END)
    size = source.tell()
    if kind in (StoredFile.Kind.DOCUMENT, StoredFile.Kind.INPUT):
        limits.FILE_BYTES.check(size, name)
    source.seek(0)
    digest = hashlib.sha256()
    while block := source.read(2**20):
        digest.update(block)
    sha256 = digest.hexdigest()
    _save_blob(source, sha256)
    file = StoredFile.objects.create(
        owner=owner, kind=kind, name=name, mime_type=mime_type_of(name), size=size, sha256=sha256, **fields
    )
    _save_blob(source, sha256)  # the last other file with this content may just have been deleted, and its blob too
    return file


def store_copy(file: StoredFile, name: str, *, owner: User, kind: str) -> StoredFile:
    """The same bytes, read the same way, under another name."""
    same = {field: getattr(file, field) for field in ("mime_type", "size", "sha256", "metadata", "unguarded")}
    return StoredFile.objects.create(owner=owner, kind=kind, name=safe_name(name), **same)


def store_samples(uploads: Sequence[UploadedFile], owner: User) -> list[StoredFile]:
    """Files to try an agent with. An empty one refuses them all."""
    if empty := [upload.name for upload in uploads if not upload.size]:
        raise UserError(f"{empty[0]} is empty. Choose another file.")
    return [store(upload, upload.name or "", owner=owner, kind=StoredFile.Kind.INPUT) for upload in uploads]


def _save_blob(source: IO[bytes], sha256: str) -> None:
    if not default_storage.exists(blob_name(sha256)):
        source.seek(0)
        default_storage.save(blob_name(sha256), File(source))


def visible_files(file_ids: Iterable[str], user: User) -> dict[str, StoredFile]:
    """Those that the user may see, in order, by their id as it was written."""
    keys = {}
    for written in file_ids:
        with suppress(ValueError):
            keys[written] = uuid.UUID(written.strip())
    found = StoredFile.objects.filter(owner=user).in_bulk(set(keys.values())) if keys else {}
    if others := set(keys.values()) - found.keys():  # the full rule takes far longer to build than to run
        found |= StoredFile.objects.visible_to(user).in_bulk(others)
    return {written: found[key] for written, key in keys.items() if key in found}


def cache_folder() -> Path:
    """This machine's copies of blobs that are stored elsewhere."""
    return settings.HOME / "file-cache"


def local_path(sha256: str) -> Path:
    """The blob on this machine's disk, to read only. It has no extension, so readers take the name separately."""
    name = blob_name(sha256)
    if isinstance(default_storage, FileSystemStorage):
        return Path(default_storage.path(name))
    cache = AtomicFileStorage(location=cache_folder())
    if not cache.exists(name):
        with default_storage.open(name) as remote:
            cache.save(name, remote)
    path = Path(cache.path(name))
    os.utime(path)  # copies that go unused for long are removed
    return path
