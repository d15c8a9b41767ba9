"""Counts the distinct rows that still need a model's answer, and their sizes. It makes no request."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from designer.errors import UserError
from designer.llm.tokens import estimate_tokens
from runs.steps.batch_transform.items import Item
from runs.steps.batch_transform.job import Job
from runs.steps.batch_transform.source import Numbered
from runs.steps.contract.context import StepContext
from runs.steps.page_pictures import PictureReader

_MOST_KEYS = 40_000
_TOKENS_A_BYTE = 0.25  # of plain text


@dataclass(slots=True)
class Kind:
    """A group of rows that look identical to the model."""

    number: int  # of the first
    tokens: int  # of its cells
    for_model: bool
    count: int = 1
    saved: bool = False
    text: float = 0  # the tokens of its document


@dataclass(frozen=True)
class Census:
    kinds: list[Kind]
    stride: int  # the sampling factor. Kinds are picked by hash, so the sample is unbiased


async def take_census(job: Job, sampled: list[Numbered], ctx: StepContext) -> Census:
    found, stride = await asyncio.to_thread(_kinds, job)
    keys = list(found)
    for start in range(0, len(keys), 2_000):
        for key in await ctx.saved_answers(keys[start : start + 2_000]):
            found[key].saved = True
    if job.of_documents:
        lengths = await _lengths(job, sampled, ctx)
        for kind in found.values():
            kind.text = lengths[kind.number - 1]
    return Census(list(found.values()), stride)


def _kinds(job: Job) -> tuple[dict[str, Kind], int]:
    found: dict[str, Kind] = {}
    stride = 1
    for number, cells in job.source.rows():
        key = job.row_key(number, sent := job.sent_cells(cells))
        if key in found:
            found[key].count += 1
        elif int(key[:8], 16) % stride == 0:
            job.prompts.write_entry(item := Item(key, sent, []))
            found[key] = Kind(number, item.tokens, _needs_model(job, sent))
            if len(found) > _MOST_KEYS:
                stride *= 2
                found = {key: kind for key, kind in found.items() if int(key[:8], 16) % stride == 0}
    return found, stride


def _needs_model(job: Job, sent: list[str]) -> bool:
    """A row needs no request if all its columns are lookups, and each has an exact match or an empty cell."""
    if job.of_documents or job.step.web_search or len(job.lookups) < len(job.step.columns):
        return True
    return any(sent[each.cell].strip() and not each.master.exact(sent[each.cell]) for each in job.lookups)


async def _lengths(job: Job, sampled: list[Numbered], ctx: StepContext) -> list[float]:
    """Each document's tokens. Reading them all may take hours of OCR, so the unread ones are judged by their size."""
    documents = job.source.documents
    read: dict[int, int] = {}
    tokens, sizes = Counter[str](), Counter[str]()
    for number, _ in sampled:
        file, read[number] = documents[number - 1], 0
        with suppress(UserError):  # it is a failed row, and costs nothing
            read[number] = estimate_tokens((await PictureReader(ctx, saved_only=True).read(file)).text)
        tokens[file.mime_type] += read[number]
        sizes[file.mime_type] += file.size
    usual = tokens.total() / sizes.total() if sizes.total() else _TOKENS_A_BYTE
    density = {kind: tokens[kind] / size for kind, size in sizes.items() if size}
    return [read.get(n, file.size * density.get(file.mime_type, usual)) for n, file in enumerate(documents, 1)]
