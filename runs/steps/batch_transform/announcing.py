"""Emits `batch.started`, without repeating instructions that are already in the trace."""

from dataclasses import replace
from typing import Any

from runs.journal.events import BatchStarted
from runs.steps.batch_transform.job import Job
from runs.steps.batch_transform.layout import positions
from runs.steps.contract.context import StepContext


async def announce(job: Job, total: int, ctx: StepContext) -> None:
    """A resumed batch emits nothing. A rerun on other rows points at the earlier event that has its instructions."""
    earlier, facts = await ctx.emitted(BatchStarted), _facts(job, total)
    instructions = job.prompts.instructions
    first = next((seq for seq, data in earlier if data.instructions == instructions), None)
    if first is None:
        ctx.emit(replace(facts, instructions=instructions))
    elif replace(facts, parent=ctx.span) == replace(earlier[-1][1], instructions=None, instructions_in=None):
        return
    else:
        ctx.emit(replace(facts, instructions_in=first))
    if all(data.parent != ctx.span for _, data in earlier):
        _note_the_source(job, ctx)


def _facts(job: Job, total: int) -> BatchStarted:
    source = job.source
    columns: list[dict[str, Any]] = [
        column.model_dump(include={"name", "type", "choices", "optional", "description"}) for column in job.new_columns
    ]
    masters = {lookup.name: lookup for lookup in job.lookups}
    for column, place in zip(job.step.columns, positions(job.step, documents=job.of_documents), strict=True):
        if lookup := masters.get(column.name):
            columns[place] |= {"table": lookup.file.id, "column": column.column}
    return BatchStarted(
        source=source.public(),
        header=list(source.info.header),
        columns=columns,
        total=total,
        rows_per_request=job.rows_per_request,
        many=job.step.rows == "many",
        learns=bool(job.step.learn),
        decimal_comma=source.info.decimal_comma,
        documents=[file.public() for file in source.documents],
    )


def _note_the_source(job: Job, ctx: StepContext) -> None:
    source = job.source
    for note in source.info.notes:
        ctx.note(note)
    for column, place in zip(job.step.columns, positions(job.step, documents=job.of_documents), strict=True):
        if (written := job.new_columns[place].name) != column.name:
            message = f"{source.name} already has a column “{column.name}”, so the new one is written as “{written}”."
            ctx.note(message, column=column.name, written_as=written)
