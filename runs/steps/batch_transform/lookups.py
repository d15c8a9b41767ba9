"""Lookup columns: which master list each draws on, and which of a row's cells is looked up in it."""

import asyncio
from dataclasses import dataclass
from itertools import islice

from designer.definition.columns import Column
from designer.definition.steps.batch_transform import BatchTransform
from designer.definition.values import FileRef
from designer.errors import UserError
from designer.formats.tables import Table, find_column
from runs.steps.batch_transform.items import Item
from runs.steps.batch_transform.prompts import as_data
from runs.steps.batch_transform.source import Source
from runs.steps.contract.context import StepContext
from runs.steps.file_settings import file_value
from runs.steps.master_list import CANDIDATES, MasterList

_ROWS_TO_JUDGE_BY = 50
_LONGEST_WHOLE_LIST = 3_000  # tokens: about what the shortlists of two packs would take


@dataclass(frozen=True)
class Lookup:
    name: str
    file: FileRef
    master: MasterList
    cell: int  # among those sent

    @property
    def identity(self) -> list[object]:
        return [self.file.sha256, self.cell]

    @property
    def instruction(self) -> str:
        if not self.master.offered_whole:
            return ""
        return f"\n\nCandidates for {self.name}, unless a row has its own: {as_data(self.master.names)}"

    def shortlist(self, items: list[Item]) -> None:
        for item, found in zip(items, self.master.shortlists([item.cells[self.cell] for item in items]), strict=True):
            item.shortlists[self.name] = found


async def open_lookups(step: BatchTransform, source: Source, sent: list[int], ctx: StepContext) -> list[Lookup]:
    lookups, model = [], await ctx.model()
    whole_within = 0 if model.small else min(_LONGEST_WHOLE_LIST, model.context_tokens // 8)
    for column in step.columns:
        if column.type != "lookup":
            continue
        if not (files := await ctx.files(file_value(ctx, column.table))):
            raise UserError(f"The lookup “{column.name}” has no master list: {column.table} is empty.")
        master = await asyncio.to_thread(_read_master, await ctx.open_table(files[0]), column.column, whole_within)
        cell = 0
        if source.table:
            cell = await asyncio.to_thread(_cell_to_match, column, master, source.table, sent)
            ctx.note(
                f"“{column.name}” looks up “{source.table.labels[sent[cell]]}” among the {len(master.names):,} "
                f"values of “{column.column}” in {files[0].name}."
            )
        if not master.offered_whole and len(master.names) > CANDIDATES:
            ctx.notice(
                f"The {len(master.names):,} names in {files[0].name} are too many to show {model.name} at once. For "
                f"“{column.name}” it sees only those spelt most like each row, so it can miss a name in other words."
            )
        lookups.append(Lookup(column.name, files[0], master, cell))
    return lookups


def _read_master(table: Table, column: str, whole_within: int) -> MasterList:
    index = find_column(table.info.header, column, table.name)
    master = MasterList((row[index] for row in table.rows()), whole_within)
    if not master.names:
        raise UserError(f"The column “{column}” of {table.name} is empty, so there is nothing to look up.")
    return master


def _cell_to_match(column: Column, master: MasterList, table: Table, sent: list[int]) -> int:
    """The column that the designer named, else the one that looks most like the list."""
    if column.match:
        return sent.index(find_column(table.info.header, column.match, table.name))
    if len(sent) == 1:
        return 0
    rows = list(islice(table.rows(), _ROWS_TO_JUDGE_BY))
    likeness = [master.likeness([row[index] for row in rows if row[index].strip()]) for index in sent]
    return likeness.index(max(likeness))
