"""What a batch goes through: the rows of a table, or documents that are a row each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, TypeAlias

from designer.definition.steps.batch_transform import BatchTransform
from designer.definition.values import FileRef, Value
from designer.errors import UserError
from designer.formats.tables import TABLE_SUFFIXES, Table, TableInfo, find_column
from runs.steps.contract.context import StepContext
from runs.steps.file_settings import file_value
from runs.steps.total_rows import warn_of_totals

Numbered: TypeAlias = tuple[int, list[str]]

DOCUMENT_HEADER = ["document"]


@dataclass(frozen=True)
class Source:
    name: str
    info: TableInfo
    file: FileRef | None = None
    table: Table | None = None
    documents: list[FileRef] = field(default_factory=list)

    def rows(self) -> Iterator[Numbered]:
        return enumerate(self.table.rows() if self.table else ([file.name] for file in self.documents), 1)

    def public(self) -> dict[str, Any]:
        shape = {"rows": self.info.rows, "columns": self.info.header, "encoding": self.info.encoding}
        return self.file.public() | shape if self.file else {"name": self.name, "rows": self.info.rows}


def is_documents(value: Value, files: list[FileRef]) -> bool:
    """A model that calls the step as a tool may well wrap one table's id in a list."""
    match value:
        case [str()] | str() | FileRef() if len(files) > 1:  # a zip
            return True
        case [str()] if files:
            return not _is_table(files[0])
        case str() | FileRef() if files and files[0] != value and files[0].id != str(value).strip().lower():
            return not _is_table(files[0])  # the only file in a zip
    return isinstance(value, list)


def _is_table(file: FileRef) -> bool:
    return PurePosixPath(file.name).suffix.lower() in TABLE_SUFFIXES


def sent_columns(step: BatchTransform, header: list[str], name: str) -> list[int]:
    wanted = [find_column(header, column, name) for column in step.use_columns]
    matched = [find_column(header, c.match, name) for c in step.columns if c.type == "lookup" and c.match]
    return list(dict.fromkeys([*(wanted or range(len(header))), *matched]))


async def open_source(step: BatchTransform, ctx: StepContext) -> Source:
    value = file_value(ctx, step.source)
    files = await ctx.unzipped_files(value)
    if is_documents(value, files):
        return Source("documents", TableInfo(DOCUMENT_HEADER, len(files), bom=True, newline="\r\n"), documents=files)
    if not files:
        raise UserError(f"“{step.label}” has nothing to go through: {step.source} is empty. Give it a file or a table.")
    table = await ctx.open_table(files[0])
    await warn_of_totals(step, table, ctx)
    return Source(files[0].name, table.info, files[0], table)
