"""A rehearsal: a sample spread over the file, and from it an estimate for this batch in the whole job."""

import math
import random
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from designer.definition.steps.batch_transform import BatchTransform
from designer.definition.values import FileRef, fingerprint
from designer.wording import counted
from runs.shapes import BatchEstimate
from runs.steps.batch_transform.asking import Asker
from runs.steps.batch_transform.census import Census, take_census
from runs.steps.batch_transform.job import Job
from runs.steps.batch_transform.packing import Packer
from runs.steps.batch_transform.source import Numbered, Source
from runs.steps.batch_transform.usage import Usage, best_known
from runs.steps.contract.context import StepContext
from runs.steps.contract.samples import Sample, unseen_kinds

SAMPLE_ROWS = 100
_WORTH_LEARNING = 2_000  # rows still to ask
_MANY_RETRIES = 1.25
_READING = 1.1  # tokens used per token of a document that is read in parts, counting each part's instructions and notes


def sample(source: Source) -> list[Numbered]:
    """One row from each hundredth of the file. The pick is random, to avoid periodic patterns, but seeded."""
    count = min(SAMPLE_ROWS, source.info.rows)
    dice = random.Random(0)
    edges = [source.info.rows * part // count for part in range(count + 1)] if count else []
    numbers = {dice.randrange(start, end) + 1 for start, end in pairwise(edges)}
    return [row for row in source.rows() if row[0] in numbers]


@dataclass
class _Work:
    """The rows of the whole job."""

    rows: int
    distinct: float
    unsaved: float  # of those that are distinct
    asked: float  # the uncached rows that need a model
    rough: bool = False


async def estimate_whole(
    job: Job, rows: list[Numbered], asker: Asker, reused: int, ctx: StepContext
) -> tuple[BatchEstimate, Sample]:
    """The estimate, and what later steps need to know about this batch's sample."""
    paid, usage, packer = asker.usage, await best_known(job, asker.usage, ctx), asker.packer
    census, samples = await take_census(job, rows, ctx), await ctx.samples()
    files = [job.source.file] if job.source.file else job.source.documents
    fed = next((samples[file.id] for file in files if file.id in samples), None)
    if fed and job.of_documents:
        _lengthen_parts(census, files, samples)
    work = _count(job, census)
    if fed and not job.of_documents:
        _scale_up(work, census, fed, reused / max(1, len(rows)), job.step, ctx.agent.steps_by_id[fed.batch])

    sizes, reading = _sizes(job, census, {number for number, _ in rows}, usage, packer)
    row_tokens, guess = _mean(sizes), _mean(packer.guess(round(tokens)) for tokens in sizes)
    size = packer.rows_that_fit(row_tokens, guess, work.asked)
    packs = math.ceil(work.asked / size)
    prompt = (packs * job.prompts.fixed_tokens + work.asked * row_tokens) * usage.retry_scale + reading * _READING
    prompt, reply = (
        round(prompt * usage.prompt_scale),
        round(work.asked * guess * usage.reply_scale * usage.retry_scale),
    )
    requests = round(packs * usage.retry_scale) + math.ceil(reading / max(1, packer.prepared_room))
    tokens = paid.prompt_tokens + paid.reply_tokens + prompt + reply
    seconds = await ctx.seconds_for(paid.requests + requests, tokens, usage.seconds_for(size if work.asked else None))

    in_sample = len({job.row_key(number, job.sent_cells(cells)) for number, cells in rows})
    estimate: BatchEstimate = {
        "rows": work.rows,
        "tokens": tokens,
        "cost": job.model.cost(paid.prompt_tokens + prompt, paid.reply_tokens + reply),
        "seconds": math.ceil(seconds * 10) / 10,
        "requests": paid.requests + requests,
        "distinct_rows": round(work.distinct),
        "sample_rows": len(rows),
        "sample_distinct_rows": in_sample,
        "remaining_rows": round(work.unsaved),
        "remaining_requests": requests,
        "remaining_tokens": prompt + reply,
        "remaining_cost": job.model.cost(prompt, reply),
        # A search is a request of its own, which the engine scales by this.
        "growth": 1 + work.asked / max(1, in_sample),
        # Batches that go through the same rows count them once.
        "source": None if fed else fingerprint(files),
        "caveats": _caveats(job.step, work, len(rows), fed, usage),
    }
    if job.step.learn:
        estimate["learning"] = "on"
    elif work.asked >= _WORTH_LEARNING and not (job.of_documents or job.step.why_not_learn or job.step.tool_of):
        estimate["learning"] = "offered"
    handed_on = Sample(
        batch=job.step.id,
        growth=work.rows / len(rows) if rows else fed.growth if fed else 1,
        kept=1 if fed is None else float(not fed.will_change) if job.of_documents else fed.kept,
        rough=bool(fed and fed.rough),
        distinct_growth=work.distinct / in_sample if in_sample else 1,
        answered=max(0, 1 - work.unsaved / max(1, work.distinct - in_sample)),
    )
    return estimate, handed_on


def _mean(values: Iterable[float]) -> float:
    listed = list(values)
    return sum(listed) / max(1, len(listed))


def _count(job: Job, census: Census) -> _Work:
    unsaved = [kind for kind in census.kinds if not kind.saved]
    counts = len(census.kinds), len(unsaved), sum(kind.for_model for kind in unsaved)
    distinct, left, asked = (count * census.stride for count in counts)
    return _Work(job.source.info.rows, distinct, left, asked)


def _lengthen_parts(census: Census, files: list[FileRef], samples: dict[str, Sample]) -> None:
    """In the whole job a split gives the same files with more rows, so none of their answers is cached."""
    for kind in census.kinds:
        if (part := samples.get(files[kind.number - 1].id)) and part.will_change:
            kind.saved, kind.text = False, kind.text * part.growth


def _scale_up(work: _Work, census: Census, fed: Sample, reused: float, step: BatchTransform, earlier: object) -> None:
    """Scale up from a table derived from an earlier batch's sample to that table in the whole job."""
    counts = [kind.count for kind in census.kinds]
    single = counts.count(1) * census.stride
    # The share of rows seen once estimates how often a new one appears (Good-Turing). It is used as an upper bound.
    unseen = single * (fed.growth - 1)
    if step.use_columns:
        unseen = unseen_kinds(counts, fed.growth) * census.stride
    work.rough = fed.rough or (unseen >= 1 and bool(step.use_columns))
    if isinstance(earlier, BatchTransform) and _sees_no_more(step, earlier):
        most = work.distinct * (fed.distinct_growth - 1)
        if _sees_no_more(earlier, step):
            unseen, work.rough = min(most, single * (fed.growth - 1)), fed.rough
        unseen = min(unseen, most)
    replaced = min(single, work.distinct - work.unsaved) * (1 - fed.kept)
    more = (unseen + replaced) * (1 - fed.answered * reused)
    work.rows, work.distinct = round(work.rows * fed.growth), work.distinct + unseen
    work.unsaved += more
    work.asked += more * _mean(kind.for_model for kind in census.kinds)


def _sees_no_more(step: BatchTransform, other: BatchTransform) -> bool:
    """If so, rows that are duplicates for the other batch are duplicates for this one too."""
    seen = {*other.use_columns, *(column.name for column in other.columns)}
    return not other.use_columns or (bool(step.use_columns) and set(step.use_columns) <= seen)


def _sizes(job: Job, census: Census, sampled: set[int], usage: Usage, packer: Packer) -> tuple[list[float], float]:
    """The tokens in a prompt of each row still to be asked, and those of all the documents to be read in parts."""
    kinds = [kind for kind in census.kinds if kind.for_model]
    long = {kind.number for kind in kinds if kind.text > packer.prepared_room}
    sizes = {kind.number: kind.tokens + kind.text * (kind.number not in long) for kind in kinds}
    found = 0.0
    if usage.rows and (job.lookups or job.examples or job.step.web_search):  # these add to a row as it is asked
        bare = [size for number, size in sizes.items() if number in sampled] or list(sizes.values())
        found = max(0, usage.row_tokens / usage.rows - _mean(bare))
    left = [kind for kind in kinds if not kind.saved]
    reading = sum(kind.text for kind in left if kind.number in long) * census.stride
    return [sizes[kind.number] + found for kind in left or kinds], reading


def _caveats(step: BatchTransform, work: _Work, rows: int, fed: Sample | None, usage: Usage) -> list[str]:
    name, caveats = f"“{step.label}”", []
    if fed and fed.will_change and not rows:
        caveats.append(f"No row of the sample reached {name}, so the estimate has nothing for it. Other rows may.")
    elif work.rough:
        caveats.append(f"How many rows {name} will ask is judged from {counted(rows, 'row')}, so its part is rough.")
    if work.asked and not usage.requests:
        caveats.append(
            f"The sample needed no request from {name}, so its tokens are a guess, and its time is left out."
        )
    elif work.asked and usage.retry_scale > _MANY_RETRIES:
        caveats.append(
            f"{name} spent {1 - 1 / usage.retry_scale:.0%} of its sample's tokens on asking again. "
            "The estimate assumes "
            "as much for the rest, but requests that keep failing are made smaller, so it may take less."
        )
    if step.web_search and work.asked:
        searches = f"{round(work.asked):,} more web search{'es' * (round(work.asked) != 1)}"
        caveats.append(f"{name} will make {searches}. Their time, and any fee for a search, are left out.")
    return caveats
