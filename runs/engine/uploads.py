"""Files that are uploaded for a run, and removed again if nothing takes them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile

from designer.definition.values import FileRef
from designer.files.library import discard
from designer.files.store import store
from designer.models import StoredFile

Keep = Callable[[IO[bytes] | Path | bytes, str], FileRef]


@contextmanager
def keeping_uploads(owner: User) -> Iterator[Keep]:
    """Gives a function that stores a file by its name. Those that no run has taken by the end are removed."""
    uploads: list[StoredFile] = []

    def keep(content: IO[bytes] | Path | bytes, name: str) -> FileRef:
        uploads.append(store(content, name, owner=owner, kind=StoredFile.Kind.INPUT))
        return uploads[-1].ref

    try:
        yield keep
    finally:
        for unused in StoredFile.objects.filter(pk__in=[file.pk for file in uploads], runs=None):
            discard(unused)


def stage(upload: UploadedFile, owner: User) -> StoredFile:
    """A form's file is stored as soon as it is dropped, so that an error elsewhere in the form doesn't lose it."""
    content: Any = upload.file
    return store(content, upload.name or "", owner=owner, kind=StoredFile.Kind.INPUT, metadata={"staged": True})


def discard_unused(files: Iterable[StoredFile]) -> None:
    """Delete those that were staged, unless something still uses them."""
    for file in files:
        if file.metadata.get("staged"):
            discard(file)
