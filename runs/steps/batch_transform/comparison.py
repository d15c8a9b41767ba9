"""Runs a rehearsal's sample with one row per request and with many, and reports how often the answers agree."""

from dataclasses import replace

from runs.shapes import Agreement
from runs.steps.batch_transform.feeding import Feeder
from runs.steps.batch_transform.items import Outcome
from runs.steps.batch_transform.job import AUTO_ROWS, Job
from runs.steps.batch_transform.layout import positions
from runs.steps.batch_transform.source import Numbered
from runs.steps.contract.context import StepContext
from runs.steps.typed_values import cell_text

_SMALL_MODEL_ROWS, _MOST_DIFFERENCES = 5, 50


class _Side:
    """Replaces the ledger, so that these answers reach neither the grid nor a file."""

    def __init__(self) -> None:
        self.outcomes: dict[int, Outcome] = {}
        self.tokens = 0

    def filled_by_hand(self, number: int) -> bool:
        return False

    def add(self, rows: list[Numbered], outcome: Outcome) -> None:
        self.outcomes |= {number: outcome for number, _ in rows}

    def cell(self, number: int, place: int) -> str | None:
        outcome = self.outcomes[number]
        return None if outcome.error else " | ".join(cell_text(line[place]) for line in outcome.lines)


async def compare_packs(job: Job, rows: list[Numbered], ctx: StepContext) -> Agreement:
    size = job.rows_per_request if job.rows_per_request > 1 else _SMALL_MODEL_ROWS if job.model.small else AUTO_ROWS
    alone, packed = await _ask(job, rows, 1, ctx), await _ask(job, rows, size, ctx)
    places = positions(job.step, documents=False)
    agreed = dict.fromkeys(places, 0)
    differences = []
    for number, _ in rows:
        for place in places:
            one, many = alone.cell(number, place), packed.cell(number, place)
            if one is not None and many is not None and one.casefold().split() == many.casefold().split():
                agreed[place] += 1
            else:
                differences.append({"row": number, "column": job.new_columns[place].name, "alone": one, "packed": many})
    return {
        "pack": min(size, len(rows)),
        "quoted_pack": job.rows_per_request,
        "rows": len(rows),
        "agreed": len(rows) - len({difference["row"] for difference in differences}),
        "tokens_alone": alone.tokens,
        "tokens_packed": packed.tokens,
        "columns": [{"name": job.new_columns[place].name, "agreed": count} for place, count in agreed.items()],
        "differences": differences[:_MOST_DIFFERENCES],
    }


async def _ask(job: Job, rows: list[Numbered], size: int, ctx: StepContext) -> _Side:
    key = await ctx.answer_key(job.key, "comparison", size, reusable=False)
    side = _Side()
    name = "The sample, one row a request" if size == 1 else f"The sample, {size} rows a request"
    with ctx.stage(name, comparing=True) as stage:
        feeder = Feeder(replace(job, key=key, rows_per_request=size), stage, side)
        feeder.asker.doubts.clear()  # a failure is part of the comparison's result, so it doesn't stop the step
        await feeder.feed(iter(rows))
    side.tokens = feeder.asker.usage.prompt_tokens + feeder.asker.usage.reply_tokens
    return side
