"""A stored zip as the files in it."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from designer.files.store import local_path, store
from designer.formats.archives import Member, unpack
from designer.models import StoredFile


@contextmanager
def opened(archive: StoredFile) -> Iterator[list[Member]]:
    """Its files, in a folder that is removed afterwards. Raises UserError."""
    with tempfile.TemporaryDirectory(prefix="branchline-zip-") as folder:
        members = unpack(local_path(archive.sha256), archive.name, Path(folder))
        if "members" not in archive.metadata:
            archive.metadata = archive.metadata | {"members": [member.name for member in members]}
            archive.save(update_fields=["metadata"])
        yield members


def member_names(archive: StoredFile) -> list[str]:
    if "members" in archive.metadata:
        return list(archive.metadata["members"])
    with opened(archive) as members:
        return [member.name for member in members]


def member_ids(archive: StoredFile, owner_id: int) -> list[uuid.UUID]:
    """Always the same, so that a resumed run and its citations mean the same files. Empty until it has been opened."""
    return [uuid.uuid5(archive.pk, f"{owner_id}/{name}") for name in archive.metadata.get("members", ())]


def members_of(archive: StoredFile, owner: User) -> list[StoredFile]:
    """Its files, each stored as `owner`'s own the first time that it is asked for."""
    ids = member_ids(archive, owner.pk)
    stored = StoredFile.objects.in_bulk(ids)
    if not ids or len(stored) < len(ids):
        with opened(archive) as members:
            ids = member_ids(archive, owner.pk)
            for key, member in zip(ids, members, strict=True):
                if key not in stored:
                    with suppress(IntegrityError), transaction.atomic():  # another run has just stored it
                        store(member.path, member.name, owner=owner, kind=StoredFile.Kind.INPUT, id=key)
        stored = StoredFile.objects.in_bulk(ids)
    return [stored[key] for key in ids]
