"""Carries out the audit. A batch gets one: each round is stored before it is asked, and a resume takes it up again."""

import asyncio
from dataclasses import replace

import numpy as np

from designer.wording import counted
from runs.steps.batch_transform.job import derived_key
from runs.steps.batch_transform.learning.records import Frozen, NotLearned, Proof, from_json, to_json
from runs.steps.batch_transform.learning.sheet import Sheet
from runs.steps.batch_transform.learning.training import train
from runs.steps.contract.context import StepContext
from runs.steps.learning.audit import Audit, Round
from runs.steps.learning.teaching import is_worth_learning


async def prove(sheet: Sheet, ctx: StepContext) -> Proof:
    """This run's own verdict, or else an earlier run's proof for the same rows, or else a new one."""
    if stored := await ctx.recall("proof"):
        if isinstance(stored, str):
            raise NotLearned(stored)
        return from_json(Proof, stored)
    shared = derived_key(sheet.job.key, f"proof {sheet.identity}")
    try:
        if earlier := (await ctx.saved_answers([shared])).get(shared):
            proof = from_json(Proof, earlier.value)
            proof = replace(proof, learned=proof.learned & ~await sheet.answered_before())
            ctx.note("Reused the learned labels of an earlier run on the same rows, with their audit.")
        else:
            proof = await _audited(await _frozen(sheet, ctx), sheet, ctx)
            ctx.save_answer(shared, to_json(proof))
    except NotLearned as reason:
        ctx.remember(str(reason), "proof")
        raise
    ctx.remember(to_json(proof), "proof")
    return proof


async def _frozen(sheet: Sheet, ctx: StepContext) -> Frozen:
    if stored := await ctx.recall("frozen", sheet.identity):
        frozen = from_json(Frozen, stored)
        await sheet.ask(np.flatnonzero(~frozen.unasked))
        return frozen
    frozen = await train(sheet, ctx)
    ctx.remember(to_json(frozen), "frozen", sheet.identity)
    return frozen


async def _audited(frozen: Frozen, sheet: Sheet, ctx: StepContext) -> Proof:
    guesses = sheet.renumbered(frozen.names, frozen.guesses)
    audit = Audit(frozen.grades, sheet.weights, frozen.unasked)
    rounds: list[Round] = []
    while True:
        name = sheet.identity, len(rounds)
        if stored := await ctx.recall("draws", *name):
            rounds.append(from_json(Round, stored))
        elif not is_worth_learning(audit.unasked):
            raise NotLearned("the audit could not prove the agreement, so the model answered the rest.")
        elif (most := audit.most_wrong) <= sheet.allowed:
            break
        else:
            rounds.append(await asyncio.to_thread(audit.next_round, sheet.allowed, np.random.default_rng()))
            ctx.remember(to_json(rounds[-1]), "draws", *name)
        await sheet.ask(items := rounds[-1].items)
        # Stored too, since a resume asks failed rows again, and the later draws were made on these results.
        if (missed := await ctx.recall("missed", *name)) is None:
            missed = items[(sheet.labels[items] != guesses[items]).any(axis=1)].tolist()
            ctx.remember(missed, "missed", *name)
            ctx.note(_about_round(rounds[-1], missed))
        audit.record(rounds[-1], np.array(missed, int))
    drawn = np.concatenate([np.zeros(0, int), *(each.drawn for each in rounds)])
    return Proof(sheet.names, guesses, audit.unasked, most, drawn, sheet.labels[drawn])


def _about_round(asked: Round, missed: list[int]) -> str:
    agreed = np.isin(asked.drawn, missed, invert=True).sum()
    doubtful = f" It was also asked about {counted(len(asked.doubtful), 'doubtful row')}." * bool(len(asked.doubtful))
    return f"Audit: the model agreed on {agreed:,} of {counted(len(asked.drawn), 'row')} drawn at random.{doubtful}"
