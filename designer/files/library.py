"""The files that a user keeps: what they uploaded, and what their agents delivered."""

import uuid
from contextlib import suppress
from typing import IO

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import models, transaction

from designer.errors import UserError
from designer.files.store import blob_name, cache_folder, store
from designer.files.stored_archives import member_ids, opened
from designer.files.stored_documents import forget_text
from designer.formats.archives import is_archive
from designer.models import StoredFile

Kind = StoredFile.Kind
_WHEN_UNLISTED = {Kind.DOCUMENT: Kind.INPUT, Kind.DELIVERED: Kind.WORKING}


def kept_files(user: User) -> models.QuerySet[StoredFile]:
    """The user's own, newest first."""
    return StoredFile.objects.filter(owner=user, kind__in=_WHEN_UNLISTED).order_by("-created_at", "pk")


def matching(files: models.QuerySet[StoredFile], search: str) -> models.QuerySet[StoredFile]:
    """By id, or by every word being in the name."""
    with suppress(ValueError):
        return files.filter(pk=uuid.UUID(search.strip()))
    for word in search.replace("\0", "").split()[:20]:
        files = files.filter(name__icontains=word)
    return files


def keep(content: IO[bytes], name: str, user: User) -> StoredFile:
    """The same file uploaded again is the one that is already there."""
    if not content.read(1):
        raise UserError(f"{name} is empty.")
    file = store(content, name, owner=user, kind=Kind.DOCUMENT)
    earlier = kept_files(user).filter(kind=Kind.DOCUMENT, name=file.name, sha256=file.sha256).exclude(pk=file.pk).last()
    if earlier:
        file.delete()
    return earlier or file


def keep_unzipped(content: IO[bytes], name: str, user: User) -> tuple[list[StoredFile], list[str]]:
    """Like `keep`, but a zip is kept as the files in it. Also returns why any of those was left out."""
    if not is_archive(name):
        return [keep(content, name, user)], []
    archive = store(content, name, owner=user, kind=Kind.INPUT)
    kept, problems = [], []
    try:
        with opened(archive) as members:
            for member in members:
                try:
                    with member.path.open("rb") as stream:
                        kept.append(keep(stream, member.name, user))
                except UserError as error:
                    problems.append(str(error))
    finally:
        discard(archive)
    return kept, problems


@transaction.atomic
def discard(file: StoredFile) -> bool:
    """Take a file off the list. False if its contents stay, because a run, an agent or a test case still uses them."""
    this = StoredFile.objects.filter(pk=file.pk)
    if not unused(this).exists():
        file.kind = _WHEN_UNLISTED.get(Kind(file.kind), file.kind)
        this.update(kind=file.kind)
        return False
    twin, members = file.unguarded, member_ids(file, file.owner_id)
    file.delete()
    if originals := file.metadata.get("originals"):  # what a table's cells were in a workbook
        default_storage.delete(blob_name(originals))
    if not StoredFile.objects.filter(sha256=file.sha256).exists():
        forget_text(file.sha256)
        default_storage.delete(blob_name(file.sha256))
        (cache_folder() / blob_name(file.sha256)).unlink(missing_ok=True)
    if twin:
        discard(twin)
    for member in StoredFile.objects.in_bulk(members).values():
        discard(member)
    return True


def unused(files: models.QuerySet[StoredFile]) -> models.QuerySet[StoredFile]:
    """Asked of every model that points at a file, since the apps that use files can't be imported here."""
    for relation in StoredFile._meta.get_fields(include_hidden=True):
        if isinstance(relation, models.ManyToOneRel):
            users = relation.field.model._base_manager.filter(**{relation.field.name: models.OuterRef("pk")})
            files = files.filter(~models.Exists(users))
    return files
