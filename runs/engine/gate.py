"""Every model request passes through the gate, which enforces Stop and the budget, and counts usage."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

from designer.llm.types import Model, Request
from runs.engine.budget import Budget, Reservation, Shortfall, price_needed
from runs.engine.unanswered import Unanswered
from runs.models import Run
from runs.steps.contract.results import RunOptions


@dataclass(frozen=True)
class Halt:
    status: Run.Status  # queued, if the run is to go on in another process
    reason: str
    step: str = ""  # the one to blame
    shortfall: Shortfall | None = None
    code: str = ""  # a Run.ErrorCode


STOPPED = Halt(
    Run.Status.STOPPED, "The run was stopped. Finished work is kept: resume it to go on.", code=Run.ErrorCode.STOPPED
)
SHUTTING_DOWN = Halt(Run.Status.QUEUED, "Its worker is shutting down. The run goes on by itself once there is another.")


@dataclass
class Usage:
    request_count: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    possibly_billed: dict[str, Any] | None


class Gate:
    """Once a run halts, new requests block here until they are cancelled.

    They raise no exception, because that would cancel the other requests in flight, whose replies are already paid for.
    """

    def __init__(self, usage: Usage, options: RunOptions) -> None:
        self.usage, self._options = usage, options
        self._budget = Budget(options, usage.prompt_tokens + usage.completion_tokens, usage.cost or 0)
        self._budget.write_off(Unanswered.from_stored(usage.possibly_billed))
        self.halt: Halt | None = None
        self.halt_on_its_way: Halt | None = None  # from another thread: the loop may be pausing for the writer
        self.halted = asyncio.Event()
        self._in_flight: list[Reservation] = []
        self._worst: list[Unanswered] = []  # of each of those
        self._landed = asyncio.Event()
        self._given_up = False
        self.sends = 0  # on their way

    @property
    def in_flight(self) -> Unanswered:
        return Unanswered.total(self._worst)

    def close(self, halt: Halt, at_once: bool = False) -> None:
        """With `at_once`, requests in flight are cancelled instead of awaited."""
        self.halt = self.halt or halt
        self.halted.set()
        if at_once:
            self._given_up = True
            self._landed.set()

    async def close_and_park(self, halt: Halt) -> NoReturn:
        self.close(halt)
        while True:
            await asyncio.Event().wait()

    async def wait_if_halted(self) -> None:
        if halt := self.halt or self.halt_on_its_way:
            await self.close_and_park(halt)

    @asynccontextmanager
    async def sending(self) -> AsyncIterator[None]:
        """Wraps a send, so that a halt waits for it. If it were cancelled, nobody would know whether it arrived."""
        await self.wait_if_halted()
        self.sends += 1
        try:
            yield
        finally:
            self.sends -= 1
            self._landed.set()

    async def enter(self, request: Request, model: Model) -> Reservation:
        if self._options.max_cost is not None and model.prices is None:  # it was known when the run started
            self.close(Halt(Run.Status.FAILED, f"{price_needed(model)}, then resume the run."))
        wanted = self._budget.reserve(request, model)
        while not self.halt and (shortfall := self._budget.shortfall(wanted, self._in_flight)):
            if not self._in_flight:
                self.close(Halt(Run.Status.STOPPED, self._explained(shortfall), shortfall=shortfall))
            else:
                await self._next_landing()
        await self.wait_if_halted()
        self._in_flight.append(wanted)
        self._worst.append(wanted.unanswered)
        return wanted

    def _explained(self, shortfall: Shortfall) -> str:
        unsure = Unanswered.from_stored(self.usage.possibly_billed)
        return shortfall.message + (f" What was possibly billed counts too: {unsure.size}." if unsure.requests else "")

    def leave(self, reservation: Reservation, prompt_tokens: int, completion_tokens: int, cost: float | None) -> None:
        place = self._in_flight.index(reservation)
        del self._in_flight[place], self._worst[place]
        self._budget.spend(reservation, prompt_tokens, completion_tokens, cost)
        usage = self.usage
        usage.request_count += 1
        usage.prompt_tokens += prompt_tokens
        usage.completion_tokens += completion_tokens
        usage.cost = None if usage.cost is None or cost is None else usage.cost + cost
        self._landed.set()

    def cut_off(self, reservation: Reservation) -> None:
        self._budget.write_off(reservation.unanswered)
        before = Unanswered.from_stored(self.usage.possibly_billed)
        self.usage.possibly_billed = Unanswered.total([before, reservation.unanswered]).to_stored()

    async def drain(self) -> None:
        """Wait for the requests in flight, however slow, and give their steps a moment to save the replies."""
        while (self._in_flight or self.sends) and not self._given_up:
            await self._next_landing()
        await asyncio.sleep(0.05)

    async def _next_landing(self) -> None:
        self._landed.clear()
        await self._landed.wait()
