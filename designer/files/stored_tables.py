"""Tables in the file store."""

from dataclasses import replace

from django.contrib.auth.models import User

from designer.files.store import local_path, store
from designer.files.tables import Table, TableInfo, WrittenTable, scan_table
from designer.models import StoredFile


def open_table(file: StoredFile) -> Table:
    """The table without the formula guard. The first call checks the whole file, and may raise UserError."""
    source = file.unguarded or file
    path = local_path(source.sha256)
    if "table" not in source.metadata:
        source.metadata = source.metadata | {"table": scan_table(path, file.name).to_json()}
        source.save(update_fields=["metadata"])
    return Table(path, file.name, TableInfo.from_json(source.metadata["table"]))


def store_table(
    written: WrittenTable, name: str, *, owner: User, kind: StoredFile.Kind, types: dict[str, str] | None = None
) -> StoredFile:
    metadata = {"table": replace(written.info, types=types or {}).to_json()}
    twin = None
    if written.plain_path:
        twin = store(written.plain_path, name, owner=owner, kind=StoredFile.Kind.WORKING, metadata=metadata)
    return store(written.path, name, owner=owner, kind=kind, metadata=metadata, unguarded=twin)
