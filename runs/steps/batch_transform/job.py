"""A batch's settings once they are resolved: all that stays the same from row to row."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from designer.definition.columns import Column
from designer.definition.steps.batch_transform import BatchTransform
from designer.definition.values import FileRef, fingerprint
from designer.formats.tables import column_labels
from designer.formats.tables.stored_cells import shown
from designer.llm.types import Model
from runs.steps.batch_transform.checked import read_checked
from runs.steps.batch_transform.layout import new_columns
from runs.steps.batch_transform.prompts import Prompts, write_instructions
from runs.steps.batch_transform.readings import readings
from runs.steps.batch_transform.source import Source, sent_columns
from runs.steps.column_references import resolved_columns
from runs.steps.contract.context import StepContext

if TYPE_CHECKING:
    from runs.steps.batch_transform.examples import ExampleBook
    from runs.steps.batch_transform.lookups import Lookup

# Enough rows to spread the cost of the instructions, and few enough that a model doesn't mix them up. A rehearsal can
# compare pack sizes.
AUTO_ROWS = 25


@dataclass(frozen=True)
class Job:
    step: BatchTransform
    source: Source
    model: Model
    task: str
    prompts: Prompts
    sent: list[int]  # the columns that the model sees
    lookups: "list[Lookup]"
    key: str
    rows_per_request: int
    readings: Sequence[str] = ()  # for each document: its reader, and whether the model sees pictures
    examples: "ExampleBook | None" = None

    @property
    def of_documents(self) -> bool:
        return self.source.table is None

    @cached_property
    def new_columns(self) -> list[Column]:
        return new_columns(self.step, self.source.info.header, documents=self.of_documents)

    def sent_cells(self, cells: list[str]) -> list[str]:
        return [cells[index] for index in self.sent] if self.step.use_columns else cells

    def row_key(self, number: int, sent: list[str]) -> str:
        if self.of_documents:
            return self.document_key(self.source.documents[number - 1], self.readings[number - 1])
        # A workbook's cells are keyed by their displayed text, so that the first release's cached answers still match.
        return derived_key(self.key, repr(list(map(shown, sent))))

    def document_key(self, file: FileRef, reading: str) -> str:
        return derived_key(self.key, file.sha256 + reading + repr([file.name]))


def derived_key(key: str, text: str) -> str:
    return hashlib.sha256((key + text).encode()).hexdigest()[:32]


async def plan(step: BatchTransform, source: Source, ctx: StepContext) -> Job:
    step = step.model_copy(update={"columns": await resolved_columns(step.columns, ctx)})
    documents = source.table is None
    sent = [0] if documents else sent_columns(step, source.info.header, source.name)
    all_labels = column_labels(source.info.header)
    labels = [all_labels[index] for index in sent]
    lookups = []
    if any(column.type == "lookup" for column in step.columns):
        from runs.steps.batch_transform.lookups import open_lookups

        lookups = await open_lookups(step, source, sent, ctx)
    model = await ctx.model()
    # Half of the context is kept for the rows and the reply.
    task = await ctx.prompt(step.task, model.context_tokens // 2)
    context = await ctx.prompt(step.context, model.context_tokens // 2)
    instructions = write_instructions(step, task, context, documents=documents, small=model.small)
    instructions += "".join(lookup.instruction for lookup in lookups)
    key = await ctx.answer_key(
        "batch",
        ctx.pieces(step.task),
        ctx.pieces(step.context),
        [column.model_dump(exclude={"table", "match"}, exclude_defaults=True) for column in step.columns],
        [lookup.identity for lookup in lookups],
        [labels, step.rows, step.web_search, documents],
        reusable=not step.web_search,
    )
    if ctx.date_words:
        ctx.note(f"“{ctx.date_words}” depends on the date, so answers from another day are not reused.")
    if documents:
        size = 1
    elif step.rows_per_request == "auto":
        size = 1 if step.web_search or model.small else AUTO_ROWS
    else:
        size = step.rows_per_request
    prompts = Prompts(step, instructions, labels, plain=model.small and size == 1, documents=documents)
    job = Job(step, source, model, task, prompts, sent, lookups, key, size)
    if checked := await read_checked(step, source, labels, ctx):
        from runs.steps.batch_transform.examples import ExampleBook

        rows = (job.sent_cells(cells) for _, cells in source.rows())
        examples = await ExampleBook.open(step, checked, rows, prompts, size, ctx)
        return replace(job, examples=examples, key=fingerprint(key, examples.identity))
    return replace(job, readings=await readings(source.documents, job.document_key, ctx)) if documents else job
