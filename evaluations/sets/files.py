"""The files that only a case or an evaluation run needs."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from django.contrib.auth.models import User

from designer.files.library import discard
from designer.files.stored_tables import store_table
from designer.formats.tables import TableInfo, TableWriter
from designer.models import StoredFile


def keep_table(
    name: str, header: list[str], rows: Iterable[Sequence[str]], owner: User, like: TableInfo | None = None
) -> StoredFile:
    with tempfile.TemporaryDirectory() as folder, TableWriter(Path(folder, "table.csv"), header, like=like) as writer:
        for row in rows:
            writer.write(row)
        return store_table(writer.finish(), name, owner=owner, kind=StoredFile.Kind.INPUT)


def discard_inputs(files: list[StoredFile]) -> None:
    """Delete those that were only there for a case. Documents, and files that anything still holds, stay."""
    for file in StoredFile.objects.filter(pk__in=[file.pk for file in files], kind=StoredFile.Kind.INPUT):
        discard(file)
