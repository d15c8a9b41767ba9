"""Asks about a sample and then the doubtful rows, until the classifier's guesses are worth an audit."""

import asyncio
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from designer import heavy
from designer.errors import UserError
from designer.llm.embeddings.sources import NoEmbeddings
from designer.llm.embeddings.vectors import Vectors
from designer.wording import counted
from runs.steps.batch_transform.learning.records import Frozen, NotLearned
from runs.steps.batch_transform.learning.sheet import Sheet
from runs.steps.contract.context import StepContext
from runs.steps.learning import on_disk
from runs.steps.learning.audit import graded
from runs.steps.learning.classifier import Guesses
from runs.steps.learning.features import Describer
from runs.steps.learning.teaching import FEWEST_ITEMS, Lesson, Pool, is_worth_learning, rows_allowed
from runs.steps.likeness import gist

T = TypeVar("T")

_SMALL = 2_000  # items, for which a fit is quicker than starting a process


async def train(sheet: Sheet, ctx: StepContext) -> Frozen:
    """Nothing is promised yet, so after a stop this starts afresh from the answers that there are."""
    await sheet.ask(np.flatnonzero(await sheet.answered_before()))
    if len(sheet.weights) < FEWEST_ITEMS:
        raise NotLearned(f"it takes at least {FEWEST_ITEMS} different rows, and there are {len(sheet.weights):,}.")
    if (left := int(sheet.unasked.sum())) < FEWEST_ITEMS or not is_worth_learning(sheet.unasked):
        raise NotLearned(f"earlier answers left too little to save, with {counted(left, 'row')} still to ask.")
    if not rows_allowed(sheet.promised, rows := int(sheet.weights.sum())):
        raise NotLearned(f"that agreement lets none of {rows:,} rows differ, which no audit can prove.")
    pool = Pool.drawn(sheet.weights, np.random.default_rng())
    texts, features = await asyncio.to_thread(_write_texts, sheet, pool.items, ctx.scratch_path()), ctx.scratch_path()
    lesson = Lesson.first(pool)
    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(sheet.ask(pool.items[lesson.ask]))
            describing = group.create_task(_describe(sheet, pool, texts, features, ctx))
        describer, has_vectors = describing.result()
        while lesson.verdict == "ask":
            await sheet.ask(pool.items[lesson.ask])
            arguments = lesson, pool, features, sheet.labels[pool.items], sheet.allowed
            lesson = await _heavily(on_disk.next_lesson, *arguments, small=len(pool.items) <= _SMALL)
    finally:
        texts.unlink()
        features.unlink(missing_ok=True)
    asked = counted(int((~sheet.unasked).sum()), "answer")
    if lesson.verdict == "hopeless":
        cause = "too many rows had failed" if sheet.allowed <= 0 else "the labels were too hard to predict"
        raise NotLearned(f"after {asked}, {cause} for that agreement, so the model answered the rest.")
    ctx.note(f"Fitted a classifier to {asked}, in {counted(lesson.number, 'round')}. Its guesses are now audited.")
    if pool.is_whole_file:
        guesses = _in_file_order(pool, lesson)
    else:
        guesses = await _guess_all(sheet, describer, has_vectors, lesson, ctx)
    return Frozen(sheet.names, guesses.labels, graded(guesses.risk), sheet.unasked)


def _write_texts(sheet: Sheet, items: Iterable[int], path: Path) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(gist(sheet.sent_cells(item))) + "\n" for item in items)
    return path


async def _describe(sheet: Sheet, pool: Pool, texts: Path, features: Path, ctx: StepContext) -> tuple[Describer, bool]:
    vectors = None
    try:
        vectors = await _embed(sheet, texts, ctx)
    except NoEmbeddings as reason:
        ctx.notice(f"“{sheet.job.step.label}” learns from spelling alone, so it may ask about more rows. {reason}")
    describer = await _heavily(
        on_disk.describe, texts, vectors, features, pool.is_whole_file, small=len(pool.items) <= _SMALL
    )
    return describer, vectors is not None


async def _embed(sheet: Sheet, texts: Path, ctx: StepContext) -> Vectors:
    sheet.ledger.is_quiet = True
    try:
        return await ctx.embed(on_disk.read_texts(texts))
    finally:
        sheet.ledger.is_quiet = False
        sheet.ledger.report()


def _in_file_order(pool: Pool, lesson: Lesson) -> Guesses:
    assert lesson.guesses
    order = np.argsort(pool.items)
    return Guesses(*(each[order] for each in lesson.guesses))


async def _guess_all(
    sheet: Sheet, describer: Describer, has_vectors: bool, lesson: Lesson, ctx: StepContext
) -> Guesses:
    """The rows outside the pool are embedded only now, when it is known to be worth it."""
    texts = await asyncio.to_thread(_write_texts, sheet, range(len(sheet.weights)), ctx.scratch_path())
    try:
        vectors = await _embed(sheet, texts, ctx) if has_vectors else None
        return await _heavily(
            on_disk.guess,
            texts,
            len(sheet.weights),
            vectors,
            describer,
            lesson.classifier,
            progress=lambda done, total: ctx.progress(done, total, doing="Learning the labels"),
        )
    except NoEmbeddings as reason:
        raise UserError(f"{reason} The model's answers are kept, so resume the run to go on.") from None
    finally:
        texts.unlink()


async def _heavily(function: Callable[..., T], *arguments: Any, **options: Any) -> T:
    try:
        return await heavy.run(function, *arguments, what="Fitting the classifier", **options)
    except UserError as error:
        raise UserError(f"{error} The model's answers are kept: resume the run, or turn learning off.") from None
