"""Counts who answered what, and what that saved."""

import asyncio
import math
from collections.abc import Iterator

import numpy as np

from runs.shapes import LabelAccount, LearningAccount
from runs.steps.batch_transform.items import Item
from runs.steps.batch_transform.learning.records import Proof
from runs.steps.batch_transform.learning.sheet import Sheet
from runs.steps.batch_transform.usage import best_known
from runs.steps.contract.context import StepContext

_ROWS_TO_PRICE_BY = 200


async def account_of(sheet: Sheet, proof: Proof | None, why_not: str, ctx: StepContext) -> LearningAccount:
    total, learned = int(sheet.weights.sum()), int(sheet.weights[sheet.is_learned].sum())
    proof = proof if learned else None
    differing = min(proof.most_differing, learned) if proof else 0
    prompt, reply = await _tokens_saved(sheet, ctx) if proof else (0, 0)
    labels = await asyncio.to_thread(list, _labels(sheet, proof)) if proof else []
    return {
        "step": sheet.job.step.id,
        "name": sheet.job.step.label,
        "batch": ctx.span,
        "promised": sheet.promised,
        "agreement": (total - differing - sheet.unanswered_rows) / total if total else 1.0,
        "total": total,
        "rows": learned,
        "asked": total - learned - sheet.unanswered_rows,
        "audited": len(proof.said) if proof else 0,
        "most_differing": differing,
        "saved_tokens": prompt + reply,
        "saved_cost": sheet.job.model.cost(prompt, reply),
        "why_not": "" if proof else why_not or "the model has answered every row.",
        "labels": sorted(labels, key=lambda label: label["asked"] + label["learned"]),
    }


def _labels(sheet: Sheet, proof: Proof) -> Iterator[LabelAccount]:
    guesses, guessed, said = (
        sheet.renumbered(proof.names, labels) for labels in (proof.guesses, proof.guessed, proof.said)
    )
    answered = sheet.labels[:, 0] >= 0
    for at, (column, names) in enumerate(zip(sheet.job.new_columns, sheet.names, strict=False)):
        asked = np.bincount(sheet.labels[answered, at], sheet.weights[answered], len(names))
        learned = np.bincount(guesses[sheet.is_learned, at], sheet.weights[sheet.is_learned], len(names))
        # All its rows could be wrong within the promise, and it has less than half of an even share.
        rare = sheet.weights.sum() * min(1 - sheet.promised, 0.5 / len(names))
        for number, name in enumerate(names):
            met = said[:, at] == number
            yield LabelAccount(
                column=column.name,
                label=name,
                asked=int(asked[number]),
                learned=int(learned[number]),
                audited=int(met.sum()),
                agreed=int((guessed[met, at] == number).sum()),
                rare=bool(asked[number] + learned[number] < rare),
            )


async def _tokens_saved(sheet: Sheet, ctx: StepContext) -> tuple[int, int]:
    """In prompts and in replies, for asking about the learned items in full requests."""
    job, packer, spared = sheet.job, sheet.feeder.asker.packer, np.flatnonzero(sheet.is_learned)
    usage = await best_known(job, sheet.feeder.asker.usage, ctx)
    sample = [Item("", sheet.sent_cells(item), []) for item in spared[:: 1 + len(spared) // _ROWS_TO_PRICE_BY]]
    for item in sample:
        job.prompts.write_entry(item)
    tokens = sum(item.tokens for item in sample) / len(sample)
    if usage.rows and job.examples:  # they add to a row as it is asked
        tokens = usage.row_tokens / usage.rows
    size = packer.rows_that_fit(tokens, packer.guess(round(tokens)), len(spared))
    prompt = math.ceil(len(spared) / size) * job.prompts.fixed_tokens + len(spared) * tokens
    return round(prompt * usage.prompt_scale), round(len(spared) * packer.guess(round(tokens)) * usage.reply_scale)
