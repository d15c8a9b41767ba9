"""Tables in the file store."""

import json
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage

from designer.files.parsing import parse
from designer.files.store import blob_name, local_path, store
from designer.formats.tables import Reading, Table, TableInfo, WrittenTable, scan_table
from designer.formats.tables.scan import with_names
from designer.models import StoredFile

_MADE = (StoredFile.Kind.WORKING, StoredFile.Kind.DELIVERED)
_LAYOUTS_KEPT = 4  # a preview tries one reading after another


def open_table(file: StoredFile, reading: Reading | None = None) -> Table:
    """The table without the formula guard. The first call checks the whole file, and may raise UserError.

    With no `reading`, the file is laid out as when it was first opened, so the rows of earlier runs keep their numbers.
    """
    source = file.unguarded or file
    path = local_path(source.sha256)
    wanted = reading or Reading()
    layout = replace(wanted, columns={}, date_order="")
    # The layout of a table that a step wrote was never a guess.
    is_written = file.kind in _MADE and "layouts" not in source.metadata and layout == Reading()
    if "table" in source.metadata and (reading is None or is_written):
        info, originals = TableInfo.from_json(source.metadata["table"]), _originals_path(file)
    else:
        info, originals = _layout(source, file.name, layout), None
    return Table(path, file.name, with_names(info, file.name, wanted), originals)


def read_as(file: StoredFile, reading: Reading) -> StoredFile:
    """`file` if it opens that way already, else a new run input with the same name, owner and content."""
    info = open_table(file, reading).info
    source = file.unguarded or file
    if "table" in source.metadata and TableInfo.from_json(source.metadata["table"]) == info:
        return file
    return StoredFile.objects.create(
        owner=file.owner,
        kind=StoredFile.Kind.INPUT,
        name=file.name,
        mime_type=file.mime_type,
        size=source.size,
        sha256=source.sha256,
        metadata={"table": info.to_json(), "reading": reading.to_json()},
    )


def _layout(file: StoredFile, name: str, reading: Reading) -> TableInfo:
    key = json.dumps(reading.to_json(), sort_keys=True)
    layouts = file.metadata.get("layouts", {})
    if key not in layouts:
        layout = parse(scan_table, local_path(file.sha256), name, reading).to_json()
        layouts = dict([*layouts.items(), (key, layout)][-_LAYOUTS_KEPT:])
        first = {"table": layout} if reading == Reading() else {}
        file.metadata = first | file.metadata | {"layouts": layouts}
        file.save(update_fields=["metadata"])
    return TableInfo.from_json(layouts[key])


def store_table(
    written: WrittenTable, name: str, *, owner: User, kind: StoredFile.Kind, types: dict[str, str] | None = None
) -> StoredFile:
    metadata: dict[str, Any] = {"table": replace(written.info, types=types or {}).to_json()}
    twin = None
    if written.plain_path:
        twin = store(written.plain_path, name, owner=owner, kind=StoredFile.Kind.WORKING, metadata=metadata)
    if written.originals:
        metadata = metadata | {"originals": uuid.uuid4().hex}
        with written.originals.open("rb") as stream:
            default_storage.save(blob_name(metadata["originals"]), File(stream))
    return store(written.path, name, owner=owner, kind=kind, metadata=metadata, unguarded=twin)


def has_originals(file: StoredFile) -> bool:
    """Whether it is a workbook that has been read as a table, or holds cells from one."""
    return "originals" in file.metadata or file.metadata.get("table", {}).get("kind") == "xlsx"


def _originals_path(file: StoredFile) -> Path | None:
    key = file.metadata.get("originals")
    return local_path(key) if key and default_storage.exists(blob_name(key)) else None
