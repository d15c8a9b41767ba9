"""Which rows a step leaves out because a reviewer rejected them."""

import asyncio
import re
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from designer.definition.account import Account, take_account
from designer.definition.base import Step
from designer.definition.document import AgentDefinition
from designer.definition.references import Reference
from designer.definition.reviews import reviews_behind
from designer.definition.values import FileRef, TableRef, files_in
from designer.formats.tables import Table, TableWriter, WrittenTable
from designer.wording import counted
from runs.steps.contract.context import StepContext


@dataclass(frozen=True)
class Reviewed:
    """A table, and the columns in which `reject` holds a row back."""

    table: Table
    decisions: list[int]

    def count_rejected(self) -> int:
        return sum(map(self._is_rejected, self.table.rows()))

    def write_approved(self, path: Path) -> WrittenTable:
        with TableWriter(path, self.table.info.header, like=self.table.info) as writer:
            for row in self.table.rows():
                if not self._is_rejected(row):
                    writer.write(row)
            return writer.finish()

    def _is_rejected(self, row: list[str]) -> bool:
        return any(row[at] == "reject" for at in self.decisions)


async def as_reviewed(ctx: StepContext, file: FileRef) -> Reviewed | None:
    """None unless the file is a step's table that holds a review's decisions."""
    if source := next((source for source, table in _tables_made(ctx) if table.file.id == file.id), ""):
        account = take_account(ctx.agent)
        if reviews_behind(account, source):
            table = await ctx.open_table(file)
            if decisions := await asyncio.to_thread(decisions_to_heed, account, source, table, ()):
                return Reviewed(table, decisions)
    return None


async def warn_of_whole_tables(step: Step, ctx: StepContext) -> None:
    """A table in a body or an attachment goes as it is, since it may be meant as a record of the review."""
    pieces = [piece for place, text in step.templates() if place != ("for_each",) for piece in ctx.pieces(text)]
    by_id = [table.file for _, table in _tables_made(ctx) if table.file.id in pieces]  # as a model names a file
    for file in dict.fromkeys([*files_in(pieces), *by_id]):
        if (reviewed := await as_reviewed(ctx, file)) and (count := await asyncio.to_thread(reviewed.count_rejected)):
            ctx.warn(
                f"“{step.label}” sends {file.name} whole, with the {counted(count, 'row')} rejected in the review. "
                "To leave rejected rows out, filter on the review’s decision first."
            )


def _tables_made(ctx: StepContext) -> list[tuple[str, TableRef]]:
    """Each with its step's reference. A called agent's further tables are among its step's named values."""
    results = ((str(Reference(step.id)), ctx.result_of(step.id)) for step in ctx.agent.steps)
    made = ((source, each) for source, result in results if result for each in (result.table, *result.data.values()))
    return [(source, each) for source, each in made if isinstance(each, TableRef)]


def decisions_to_heed(account: Account, source: str, table: Table, named: Collection[int]) -> list[int]:
    """The columns in which `reject` holds a row back.

    A step may be meant for rejected rows: the decision is among its `named` columns, or they were picked out.
    """
    known, places = account.table(source).names, []
    for review in reviews_behind(account, source):
        at = _place(review.decision.name, known, table.labels) if review.decision else None
        if at is not None and at not in named and not (review.is_tested and _all_rejected(table, at)):
            places.append(at)
    return places


def overlooked_decision(agent: AgentDefinition, source: str, table: Table) -> int | None:
    """The position of the last review's decisions in `table`, unless its rejected rows were picked out."""
    return max(decisions_to_heed(take_account(agent), source, table, ()), default=None)


def _place(name: str, known: list[str], labels: list[str]) -> int | None:
    """Counted from the end, since a file's own column of that name moves the later ones to NAME_2 and on."""
    alike = re.compile(re.escape(re.sub(r"_\d+$", "", name)) + r"(_\d+)?", re.IGNORECASE).fullmatch
    later = sum(1 for each in known[known.index(name) + 1 :] if alike(each)) if name in known else 0
    places = [at for at, label in enumerate(labels) if alike(label.strip())]
    return places[-1 - later] if later < len(places) else None


def _all_rejected(table: Table, at: int) -> bool:
    with closing(table.rows()) as rows:
        return all(row[at] == "reject" for row in rows)
