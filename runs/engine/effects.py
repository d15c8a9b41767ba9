"""Records a step's sends, so that none is repeated. runs/steps/contract/effects.py says how a runner uses it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import cast

from designer.definition.base import Step
from designer.definition.values import decode, encode, files_in, fingerprint
from designer.fields import dump_json
from designer.wording import clipped
from runs.engine.state import RunState
from runs.journal.database import query
from runs.journal.events import EffectReceipt
from runs.journal.records import SendRecord
from runs.steps.contract.context import StepContext
from runs.steps.contract.effects import Deferred, Deliver, Effect, Effects, Receipt, Status, Turn
from runs.steps.contract.questions import Question
from runs.steps.contract.scope import CurrentRow

_LEAVING = Receipt("unknown")
_CUT_OFF = Receipt("unknown", "The run was cut off while this was on its way.")
_CHANGED = "It was sent before in other words, so it was not sent again."
_MOST_SHOWN = 20_000  # characters of what is sent, in the trace


@dataclass
class Pass:
    """The step's known sends, shared by all rows of one pass of a step or one tool call."""

    repeat: int  # how often the agent step has made this same call before
    statuses: dict[str, str] = field(default_factory=dict)
    unclaimed: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # keys, by subject
    subjects: dict[str, str] = field(default_factory=dict)
    keys: dict[int | None, str] = field(default_factory=dict)  # by row
    alike: Counter[str] = field(default_factory=Counter)
    deferring: bool = True
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)
    loaded: bool = False


class RunEffects(Effects):
    """A send is identified by its content. The step's cache key won't do: it changes whenever any row does."""

    def __init__(self, state: RunState, step: Step, ctx: StepContext, known: Pass, row: CurrentRow | None) -> None:
        self._state, self._step, self._ctx, self._known, self._row = state, step, ctx, known, row
        self._number = row.number if row else None
        self._subject = row.subject if row else ""

    @property
    def held(self) -> bool:
        return self._state.holds_effects

    def end_deferring(self) -> None:
        self._known.deferring = False

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[None]:
        await self._state.gate.wait_if_halted()
        yield

    async def send(self, effect: Effect, deliver: Deliver, turn: Turn | None = None) -> Receipt:
        if self.held:
            return self._show(effect, Receipt("held", "Not sent, because this run is a trial."))
        await self._load()
        key = self._claim(effect)
        status, idempotency_key = self._known.statuses.get(key), fingerprint(self._ctx.run_id, key)
        if status in ("sent", "unknown"):
            if (receipt := await self._recorded(key)) == _LEAVING:  # it has no receipt in the trace yet
                self._record(key, effect, _CUT_OFF)
                return self._show(effect, _CUT_OFF, idempotency_key)
            return receipt
        if earlier := self._sent_in_other_words():
            return await self._stand_by(effect, earlier)
        if status is None and not await self._is_approved(effect):
            return self._show(effect, Receipt("rejected", "A person rejected this call, so it was not sent."))
        if turn:
            await turn()
        async with self._state.gate.sending():
            self._record(key, effect, _LEAVING)
            await self._state.journal.flush()
            receipt = await deliver(idempotency_key)
            self._record(key, effect, receipt)
            self._show(effect, receipt, idempotency_key)
            await self._state.journal.flush()
        return receipt

    async def _load(self) -> None:
        known, sends = self._known, self._state.run.sends.filter(step=self._step.id)
        async with known.loading:
            if known.loaded:
                return
            await self._state.journal.flush()
            for key, subject, status in await query(lambda: list(sends.values_list("key", "subject", "status"))):
                known.statuses[key] = status
                # A tool's calls are independent: a later call is not a new version of an earlier one.
                if status != "unsent" and not self._step.tool_of:
                    known.unclaimed[subject].append(key)
                    known.subjects[key] = subject
            known.loaded = True

    def _claim(self, effect: Effect) -> str:
        """Rows with identical content are each sent. It doesn't matter which of them gets which idempotency key."""
        known = self._known
        if self._number not in known.keys:
            content = fingerprint(self._step.id, effect.what, effect.content, effect.files)
            repeats = [fingerprint(content, known.alike[content], repeat) for repeat in range(known.repeat + 1)]
            # If the model repeats a call because its result was "unknown", it must not be sent again.
            key = next((key for key in repeats if known.statuses.get(key) == "unknown"), repeats[-1])
            known.alike[content] += 1
            known.keys[self._number] = key
            if key in known.subjects:
                known.unclaimed[known.subjects.pop(key)].remove(key)
        return known.keys[self._number]

    def _sent_in_other_words(self) -> str | None:
        """Find this row's earlier send, if its content has since changed through a correction or a retry.

        A send counts only if no current row has claimed it.
        """
        known = self._known
        if not known.unclaimed.get(self._subject):
            return None
        if self._row and known.deferring:
            raise Deferred
        key = known.unclaimed[self._subject].pop()
        del known.subjects[key]
        return key

    async def _stand_by(self, effect: Effect, earlier: str) -> Receipt:
        before = await self._recorded(earlier)
        if before.status == "unknown":
            return before
        return self._show(effect, replace(before, status="changed", message=_CHANGED))

    async def _is_approved(self, effect: Effect) -> bool:
        if not (asks := self._step.question):
            return True
        details = {"sending": f"{effect.what}\n{effect.content}"}
        question = Question(asks.prompt, asks.answer, asks.choices, files_in(effect.files), details=details)
        return await self._ctx.ask_person(question) == "approve"

    async def _recorded(self, key: str) -> Receipt:
        send = await query(lambda: self._state.run.sends.get(key=key))
        return Receipt(cast(Status, send.status), send.outcome["message"], decode(send.outcome["value"]))

    def _record(self, key: str, effect: Effect, receipt: Receipt) -> None:
        self._known.statuses[key] = receipt.status
        outcome = dump_json({"message": receipt.message, "value": encode(receipt.value)})
        what = dump_json(clipped(effect.what, 300))
        subject = key if receipt.refused else self._subject  # so that it blocks no row's send
        record = SendRecord(key, self._step.id, subject, self._number, receipt.status, what, outcome)
        self._state.journal.record_send(record)

    def _show(self, effect: Effect, receipt: Receipt, key: str | None = None) -> Receipt:
        self._ctx.emit(
            EffectReceipt(
                status=receipt.status,
                what=clipped(effect.what, 300),
                content=clipped(effect.content, _MOST_SHOWN),
                row=self._number,
                message=receipt.message,
                key=key,
            )
        )
        return receipt
