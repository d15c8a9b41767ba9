"""Every model request passes here: this is where Stop and the budget take hold, and where usage is counted."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

from designer.llm.tokens import estimate_request
from designer.llm.types import Model, Request
from runs.engine.results import RunOptions
from runs.models import Run

# An estimate from characters can fall short of a real tokenizer's count.
_PESSIMISM = 1.3
_RAISE_THE_BUDGET = "Finished work is kept: resume with a higher budget to go on."


def stopped_by_budget(run: Run) -> bool:
    return run.status == Run.Status.STOPPED and (run.error or "").endswith(_RAISE_THE_BUDGET)


@dataclass(frozen=True)
class Halt:
    status: Run.Status
    reason: str
    step: str = ""  # the one to blame


@dataclass(frozen=True)
class Reservation:
    tokens: int = 0
    cost: float = 0


@dataclass
class Usage:
    request_count: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None


class Gate:
    """Once a run halts, new requests wait here until they are cancelled.

    They raise nothing, because an exception would cancel their siblings in flight, whose replies are already paid for.
    """

    def __init__(self, usage: Usage, options: RunOptions) -> None:
        self.usage, self._options = usage, options
        self.halt: Halt | None = None
        self.halted = asyncio.Event()
        self._in_flight: list[Reservation] = []
        self._landed = asyncio.Event()

    def close(self, halt: Halt) -> None:
        self.halt = self.halt or halt
        self.halted.set()

    async def close_and_park(self, halt: Halt) -> NoReturn:
        self.close(halt)
        while True:
            await asyncio.Event().wait()

    async def enter(self, request: Request, model: Model) -> Reservation:
        wanted = self._worst_case(request, model)
        while not self.halt and (reason := self._over_budget(wanted)):
            if not self._in_flight:
                self.close(Halt(Run.Status.STOPPED, reason))
            else:
                await self._next_landing()
        if self.halt:
            await self.close_and_park(self.halt)
        self._in_flight.append(wanted)
        return wanted

    def leave(self, reservation: Reservation, prompt_tokens: int, completion_tokens: int, cost: float | None) -> None:
        self._in_flight.remove(reservation)
        usage = self.usage
        usage.request_count += 1
        usage.prompt_tokens += prompt_tokens
        usage.completion_tokens += completion_tokens
        usage.cost = None if usage.cost is None or cost is None else usage.cost + cost
        self._landed.set()

    async def drain(self, seconds: float) -> None:
        """Wait for the replies that are on their way, and give their steps a moment to save them."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._in_flight:
                    await self._next_landing()
        await asyncio.sleep(0.05)

    async def _next_landing(self) -> None:
        self._landed.clear()
        await self._landed.wait()

    def _worst_case(self, request: Request, model: Model) -> Reservation:
        if self._options.max_tokens is None and self._options.max_cost is None:
            return Reservation()
        prompt, reply = int(estimate_request(request) * _PESSIMISM), request.max_tokens or model.max_output_tokens
        return Reservation(prompt + reply, model.cost(prompt, reply) or 0)

    def _over_budget(self, wanted: Reservation) -> str | None:
        max_tokens, max_cost = self._options.max_tokens, self._options.max_cost
        if max_tokens is not None:
            used = self.usage.prompt_tokens + self.usage.completion_tokens
            if used + sum(held.tokens for held in self._in_flight) + wanted.tokens > max_tokens:
                need = f"{used:,} are used, and the next request may need {wanted.tokens:,}"
                return f"The budget of {max_tokens:,} tokens has been reached: {need}. {_RAISE_THE_BUDGET}"
        if max_cost is not None:
            spent = self.usage.cost or 0
            if spent + sum(held.cost for held in self._in_flight) + wanted.cost > max_cost:
                need = f"{spent:.4f} is spent, and the next request may cost {wanted.cost:.4f}"
                return f"The cost budget of {max_cost:g} has been reached: {need}. {_RAISE_THE_BUDGET}"
        return None
