"""What steps that call other systems share: trying again, giving up, and the result of a send that gave nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from designer.backoff import backoff
from designer.definition.base import Step
from designer.definition.values import Value
from designer.errors import UserError
from designer.outside.pacing import Pace
from designer.wording import duration
from runs.steps.contract.context import StepContext
from runs.steps.contract.effects import Effect, Receipt
from runs.steps.contract.results import StepResult
from runs.steps.for_each import GiveUp
from runs.steps.rejected_rows import warn_of_whole_tables

TRIES, TRIES_WHEN_BUSY = 5, 20
LONGEST_WAIT = 300
LOST_IN_A_ROW = 10


@dataclass(frozen=True)
class Try:
    receipt: Receipt
    again: bool = False  # another try is safe, and may work
    busy: bool = False  # the server asked for fewer calls
    wait: float | None = None  # for as long as it said
    general: bool = False  # any other row would fare the same


@dataclass
class Caller:
    """One for all the rows of a step."""

    step: Step
    pace: Pace = field(default_factory=Pace)
    _lost_in_a_row: int = 0
    _has_called: bool = False

    async def call(self, ctx: StepContext, effect: Effect, attempt: Callable[[str], Awaitable[Try]]) -> Receipt:
        """`attempt` takes the idempotency key, which is empty if the step only reads. Raises GiveUp."""
        if self.step.has_effects and not self._has_called:
            self._has_called = True
            await warn_of_whole_tables(self.step, ctx)
        tries = 0
        while True:
            tries += 1
            receipt, tried = await self._try(ctx, effect, attempt)
            if tried is None:
                return receipt
            if not tried.again or tries >= (TRIES_WHEN_BUSY if tried.busy else TRIES):
                break
            wait = backoff(tries) if tried.wait is None else tried.wait
            if wait > LONGEST_WAIT:
                raise GiveUp(f"{receipt.message} The server asks for a pause of {duration(wait)}. Resume after that.")
            ctx.note(f"Waiting {duration(wait)} before another try. {receipt.message}")
            if tried.busy:
                self.pace.slow_down(wait)
            else:
                await asyncio.sleep(wait)
        self._lost_in_a_row = self._lost_in_a_row + 1 if tried.general else 0
        if self._lost_in_a_row >= LOST_IN_A_ROW:
            raise GiveUp(f"{receipt.message} The same happened to {LOST_IN_A_ROW} rows in a row. Resume to go on.")
        self.pace.speed_up()
        return replace(receipt, message=f"{receipt.message} Tried {tries} times.") if tried.again else receipt

    async def _try(
        self, ctx: StepContext, effect: Effect, attempt: Callable[[str], Awaitable[Try]]
    ) -> tuple[Receipt, Try | None]:
        """No Try if the journal of effects settled it."""
        tried: Try | None = None

        async def deliver(key: str) -> Receipt:
            nonlocal tried
            tried = await attempt(key)
            return tried.receipt

        if self.step.has_effects:
            return await ctx.effects.send(effect, deliver, turn=self.pace.wait), tried
        await self.pace.wait()
        async with ctx.effects.reading():
            return await deliver(""), tried


def result_unless_answered(
    step: Step, ctx: StepContext, effect: Effect, receipt: Receipt, data: dict[str, Value]
) -> StepResult | None:
    """For a step that sends once. None if there is an answer to make the result from."""
    match receipt.status:
        case "unsent":
            raise UserError(receipt.message)
        case "held":
            shown = "".join(f"    {line}\n" for line in f"{effect.what}\n{effect.content}"[:5_000].splitlines())
            return StepResult(
                f"Nothing was sent, because this run is a trial. It would send:\n\n{shown}", data=data, excused=True
            )
        case "rejected":
            return StepResult(f"{receipt.message} Do not try it again.", data=data, excused=True)
        case "unknown":
            text = f"It is unknown whether this arrived. {receipt.message} It is sent again only if a person says so."
            return StepResult(text, data=data, excused=True)
        case "changed":
            ctx.warn(
                f"What “{step.label}” sends has changed since it was sent, and nothing is sent twice. "
                "To send it as it is now, run the agent again."
            )
    return None
