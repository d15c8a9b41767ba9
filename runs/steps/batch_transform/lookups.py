"""Lookup columns: which master list each draws on, and which of a row's cells is looked up in it."""

import asyncio
from dataclasses import dataclass
from itertools import islice

from designer.definition.columns import Column
from designer.definition.steps.batch_transform import BatchTransform
from designer.definition.values import FileRef
from designer.errors import UserError
from designer.formats.tables import Table, find_column
from designer.llm.embeddings.sources import NoEmbeddings
from runs.steps.batch_transform.items import Item
from runs.steps.batch_transform.names_by_meaning import NamesByMeaning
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
    by_meaning: NamesByMeaning

    @property
    def identity(self) -> list[object]:
        return [self.file.sha256, self.cell]

    @property
    def instruction(self) -> str:
        if not self.master.offered_whole:
            return ""
        return f"\n\nCandidates for {self.name}, unless a row has its own: {as_data(self.master.names)}"

    @property
    def shows_part(self) -> bool:
        return not self.master.offered_whole and len(self.master.names) > CANDIDATES

    async def shortlist(self, items: list[Item], ctx: StepContext) -> None:
        """A row's cache key leaves its shortlist out, so a saved answer stands if the embedding model changes."""
        texts = [item.cells[self.cell] for item in items]
        shortlists = await asyncio.to_thread(self.master.shortlists, texts)
        if self.shows_part and not all(found.settled for found in shortlists):
            try:
                shortlists = await self.by_meaning.widen(texts, shortlists, ctx)
            except NoEmbeddings as reason:
                await self.tell(f"spelt most like each row, so it can miss a name in other words. {reason}", ctx)
            else:
                await self.tell("nearest to each row in spelling and in meaning, so it can miss a name.", ctx)
        for item, found in zip(items, shortlists, strict=True):
            item.shortlists[self.name] = found

    async def tell(self, which: str, ctx: StepContext) -> None:
        ctx.notice(
            f"The {len(self.master.names):,} names in {self.file.name} are too many to show "
            f"{(await ctx.model()).name} at once. For “{self.name}” it sees only those {which}"
        )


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
        lookups.append(lookup := Lookup(column.name, files[0], master, cell, NamesByMeaning(master.names)))
        if lookup.shows_part and not source.table:
            await lookup.tell("whose words are in each document, so it can miss a name in other words.", ctx)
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
