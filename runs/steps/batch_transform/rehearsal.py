"""A rehearsal: a sample spread over the file, and from it a quote for the whole job."""

import asyncio
import math
import random
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

from designer.definition.references import sole_reference
from designer.definition.steps.batch_transform import BatchTransform
from designer.definition.steps.table import TableStep
from runs.engine.context import StepContext
from runs.steps.batch_transform.asking import Asker
from runs.steps.batch_transform.items import Item
from runs.steps.batch_transform.job import Job, derived_key
from runs.steps.batch_transform.source import Numbered, Source
from runs.steps.batch_transform.usage import Usage

SAMPLE_ROWS = 100
_MOST_KEYS = 40_000


def sample(source: Source) -> list[Numbered]:
    """One row from each hundredth of the file: by chance, so as not to fall in with a pattern, but always the same."""
    count = min(SAMPLE_ROWS, source.info.rows)
    dice = random.Random(0)
    edges = [source.info.rows * part // count for part in range(count + 1)] if count else []
    numbers = {dice.randrange(start, end) + 1 for start, end in pairwise(edges)}
    return [row for row in source.rows() if row[0] in numbers]


@dataclass
class _Census:
    """Counts of the file's distinct rows."""

    distinct: float
    single: float  # those that occur once
    unsaved: float
    tokens: float  # of one that is unsaved, on average


async def estimate(job: Job, rows: list[Numbered], asker: Asker, reused: int, ctx: StepContext) -> dict[str, Any]:
    paid, usage = asker.usage, await _best_known(job, asker.usage, ctx)
    census = await _take_census(job, ctx)
    total, distinct, unsaved, row_tokens = job.source.info.rows, census.distinct, census.unsaved, census.tokens
    if usage.rows and (job.lookups or job.of_documents or job.step.web_search):
        row_tokens = usage.row_tokens / usage.rows  # these gain their text only as they are asked
    if earlier := _sampled_by(job.step.source, ctx):
        step, before = earlier
        growth = before["rows"] / before["sample_rows"]
        if job.of_documents:  # the same parts, each longer
            unsaved, row_tokens = total * (growth > 1), row_tokens * growth
        else:
            # Rows seen once tell how often a new one turns up (Good and Turing).
            unseen = census.single * (growth - 1)
            if _sees_no_more(job.step, step):
                unseen = min(unseen, distinct * (before["distinct_rows"] / before["sample_distinct_rows"] - 1))
            known = 1 - before["remaining_rows"] / max(1, before["distinct_rows"] - before["sample_distinct_rows"])
            unsaved += unseen * (1 - max(0, known) * reused / max(1, len(rows)))
            total, distinct = round(total * growth), distinct + unseen

    asked = unsaved * usage.share_asked
    guess, size = asker.packer.guess(round(row_tokens)), 1
    while size < asked and asker.packer.fits(size + 1, round((size + 1) * row_tokens), (size + 1) * guess):
        size += 1
    requests = math.ceil(asked / size)
    prompt = (requests * job.prompts.fixed_tokens + asked * row_tokens) * usage.prompt_scale * usage.retry_scale
    reply = asked * guess * usage.reply_scale * usage.retry_scale
    requests = paid.requests + round(requests * usage.retry_scale)
    tokens = paid.prompt_tokens + paid.reply_tokens + round(prompt + reply)
    seconds = await ctx.seconds_for(requests, tokens, usage.seconds_for(size if asked else None))
    return {
        "rows": total,
        "tokens": tokens,
        "cost": job.model.cost(paid.prompt_tokens + round(prompt), paid.reply_tokens + round(reply)),
        "seconds": math.ceil(seconds * 10) / 10,
        "requests": requests,
        "distinct_rows": round(distinct),
        "sample_rows": len(rows),
        "sample_distinct_rows": len({job.row_key(number, job.sent_cells(cells)) for number, cells in rows}),
        "remaining_rows": round(unsaved),
        "remaining_tokens": round(prompt + reply),
        "remaining_cost": job.model.cost(round(prompt), round(reply)),
        # Searches and the reading of long documents are requests of their own, which the engine scales by this.
        "growth": 1 + asked / paid.rows if paid.rows else 1,
    }


async def _best_known(job: Job, usage: Usage, ctx: StepContext) -> Usage:
    """A second rehearsal reuses its sample, and so has only the first one's measurements to go by."""
    key = derived_key(job.key, f"usage {job.rows_per_request}")
    if (saved := (await ctx.saved_answers([key])).get(key)) and saved.value["rows"] > usage.rows:
        return Usage(**saved.value)
    ctx.save_answer(key, asdict(usage))
    return usage


async def _take_census(job: Job, ctx: StepContext) -> _Census:
    found, stride = await asyncio.to_thread(_distinct_rows, job, job.source.rows())
    keys, unsaved = list(found), []
    for start in range(0, len(keys), 2_000):
        saved = await ctx.saved_answers(some := keys[start : start + 2_000])
        unsaved += [key for key in some if key not in saved]
    tokens = [found[key][0] for key in unsaved or keys]
    single = sum(count == 1 for _, count in found.values())
    return _Census(len(keys) * stride, single * stride, len(unsaved) * stride, sum(tokens) / max(1, len(tokens)))


def _distinct_rows(job: Job, rows: Iterator[Numbered]) -> tuple[dict[str, list[int]], int]:
    """Tokens and count by key, for one in every `stride` keys. Keys are hashes, so that is a fair sample."""
    found: dict[str, list[int]] = {}
    stride = 1
    for number, cells in rows:
        key = job.row_key(number, sent := job.sent_cells(cells))
        if key in found:
            found[key][1] += 1
        elif int(key[:8], 16) % stride == 0:
            job.prompts.write_entry(item := Item(key, sent, []))
            found[key] = [item.tokens, 1]
            if len(found) > _MOST_KEYS:
                stride *= 2
                found = {key: value for key, value in found.items() if int(key[:8], 16) % stride == 0}
    return found, stride


def _sampled_by(source: str | list[str], ctx: StepContext) -> tuple[BatchTransform, dict[str, Any]] | None:
    """The earlier batch whose sample this source is made of, with its estimate."""
    reference = sole_reference(source) if isinstance(source, str) else None
    step = ctx.agent.steps_by_id.get(reference.name) if reference else None
    if isinstance(step, TableStep) and not any(operation.op in ("group", "top") for operation in step.operations):
        return _sampled_by(step.source, ctx)
    if isinstance(step, BatchTransform) and (result := ctx.result_of(step.id)) and result.estimate:
        return (step, result.estimate) if result.estimate["sample_rows"] else None
    return None


def _sees_no_more(step: BatchTransform, earlier: BatchTransform) -> bool:
    """Then rows that were identical to the earlier batch are identical to this one."""
    seen = {*earlier.use_columns, *(column.name for column in earlier.columns)}
    return not earlier.use_columns or (bool(step.use_columns) and set(step.use_columns) <= seen)
