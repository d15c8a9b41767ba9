"""Carries out the audit. A batch gets one: each round is stored before it is asked, and a resume takes it up again."""

import asyncio
from dataclasses import replace

import numpy as np

from designer.wording import counted
from runs.steps.batch_transform.job import derived_key
from runs.steps.batch_transform.learning.records import Covered, Frozen, NotLearned, Proof, from_json, to_json
from runs.steps.batch_transform.learning.sheet import Sheet
from runs.steps.batch_transform.learning.training import train
from runs.steps.contract.context import StepContext
from runs.steps.learning.audit import Audit, Round
from runs.steps.learning.teaching import FEWEST_ITEMS, is_worth_learning, rows_allowed


async def prove(sheet: Sheet, ctx: StepContext) -> Proof:
    """This run's own verdict, or else an earlier proof for nearly the same rows, or else a new one."""
    if stored := await ctx.recall("proof"):
        if isinstance(stored, str):
            raise NotLearned(stored)
        return from_json(Proof, stored)
    own, latest = (derived_key(sheet.job.key, f"proof {name}") for name in (sheet.identity, sheet.promised))
    try:
        if proof := await _earlier(own, latest, sheet, ctx):
            ctx.note("Reused the labels that were learned for these rows before, with their audit.")
        else:
            proof = await _audited(await _frozen(sheet, ctx), sheet, ctx)
            ctx.save_answer(own, [to_json(proof), to_json(sheet.covered)])
            ctx.save_answer(latest, own)
    except NotLearned as reason:
        ctx.remember(str(reason), "proof")
        raise
    ctx.remember(to_json(proof), "proof")
    return proof


async def _earlier(own: str, latest: str, sheet: Sheet, ctx: StepContext) -> Proof | None:
    """The proof for these very rows, or the latest one if it leaves fewer rows to ask than learning afresh would."""
    found = await ctx.saved_answers([own, latest])
    key = found[latest].value if own not in found and latest in found else own
    if not (saved := found.get(key) or (await ctx.saved_answers([key])).get(key)):
        return None
    then = from_json(Covered, saved.value[1])
    # Decided by the tables' sizes and not by the bound, or else only the lucky audits would be kept.
    if rows_allowed(sheet.promised, int(then.weights.sum())) > sheet.allowed:
        return None
    proof = await asyncio.to_thread(_carried_over, from_json(Proof, saved.value[0]), then, sheet.covered)
    unanswered = ~await sheet.answered_before()
    learned = proof.learned & unanswered
    is_near = learned.any() and (unanswered & ~learned).sum() < FEWEST_ITEMS
    return replace(proof, learned=learned) if key == own or is_near else None


def _carried_over(proof: Proof, then: Covered, now: Covered) -> Proof:
    """A bound on some rows holds for any part of them. An item that has gained duplicates is not such a part."""
    _, here, there = np.intersect1d(now.marks, then.marks, return_indices=True)
    guesses, learned = np.zeros((len(now.marks), len(proof.names)), np.int32), np.zeros(len(now.marks), bool)
    guesses[here] = proof.guesses[there]
    learned[here] = proof.learned[there] & (now.weights[here] <= then.weights[there])
    return replace(proof, guesses=guesses, learned=learned)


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
        # Even where the promise has room for every guess to be wrong, the account needs a look at them.
        elif rounds and (most := audit.most_wrong) <= sheet.allowed:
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
    drawn = np.concatenate([each.drawn for each in rounds])
    return Proof(sheet.names, guesses, audit.unasked, most, guesses[drawn], sheet.labels[drawn])


def _about_round(asked: Round, missed: list[int]) -> str:
    agreed = np.isin(asked.drawn, missed, invert=True).sum()
    doubtful = f" It was also asked about {counted(len(asked.doubtful), 'doubtful row')}." * bool(len(asked.doubtful))
    return f"Audit: the model agreed on {agreed:,} of {counted(len(asked.drawn), 'row')} drawn at random.{doubtful}"
