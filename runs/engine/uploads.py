"""Files that arrive together with a request to start or answer a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.contrib.auth.models import User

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
