"""A batch that learns. The mathematics is in `runs.steps.learning`.

`sheet` holds the distinct rows and the model's answers, `training` ends in frozen guesses, `proving` audits them, and
`account` says how it went. Every request goes through the batch's own feeder, so Stop and budgets need nothing here.
"""

import asyncio

import numpy as np

from runs.journal.events import LearningDeclined
from runs.shapes import LearningAccount
from runs.steps.batch_transform.job import Job
from runs.steps.batch_transform.keeping import Kept
from runs.steps.batch_transform.learning.account import account_of
from runs.steps.batch_transform.learning.proving import prove
from runs.steps.batch_transform.learning.records import NotLearned, Proof
from runs.steps.batch_transform.learning.sheet import Sheet
from runs.steps.batch_transform.ledger import Ledger
from runs.steps.contract.context import StepContext
from runs.steps.spool import Spool


async def learn(job: Job, ledger: Ledger, kept: Kept, ctx: StepContext) -> LearningAccount:
    """Settles every row in the ledger, by the model or by a proven guess."""
    with Spool(ctx.scratch_path()) as spool:
        sheet = await asyncio.to_thread(Sheet, job, spool, ledger, kept, ctx)
        proof: Proof | None = None
        why_not = ""
        try:
            for _, declined in await ctx.emitted(LearningDeclined):
                if declined.parent == ctx.span:
                    raise NotLearned(f"{declined.by} had the model answer the learned rows after all.")
            proof = await prove(sheet, ctx)
            await sheet.ask(np.flatnonzero(~proof.learned | await sheet.belongs_to_model()))
            if min(proof.most_differing, sheet.weights[sheet.unasked].sum()) > sheet.allowed:
                raise NotLearned("too many rows failed for the agreement to hold, so the model answered the rest.")
            await sheet.fill(proof.names, proof.guesses)
        except NotLearned as reason:
            proof, why_not = None, str(reason)
            await sheet.ask(np.flatnonzero(sheet.unasked), taper=True)
        sheet.feeder.note_smaller_packs()
        return await account_of(sheet, proof, why_not, ctx)
