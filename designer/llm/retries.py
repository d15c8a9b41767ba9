"""The one place that decides whether to try again, and when."""

import asyncio
import random
from dataclasses import dataclass, field
from time import monotonic
from types import TracebackType

from designer.llm.faults import Fault
from designer.llm.pacing import Pacer
from designer.llm.types import ModelError, RequestFailed

TRIES = 8
FIRST_WAIT, LONGEST_BACKOFF = 0.2, 15.0
OUTAGE_SECONDS = 120  # how long an endpoint that has been answering may be away
RATE_LIMIT_SECONDS = 600
LOST_IN_A_ROW = 10


@dataclass
class Health:
    """How the endpoint has treated one client."""

    answered_at: float | None = None
    lost_in_a_row: int = 0

    def answered(self) -> None:
        self.answered_at, self.lost_in_a_row = monotonic(), 0


@dataclass
class Retries:
    """The tries of one request."""

    health: Health
    failures: int = 0
    stalls: int = 0
    rate_limits: int = 0
    first_failure: float | None = field(default=None, repr=False)

    def wait_after(self, fault: Fault) -> float:
        """The seconds until the next try. Raises if there is to be none."""
        if fault.kind == "fatal":
            raise ModelError(str(fault))
        if fault.kind == "too_long" or fault.kind == "filtered":
            raise RequestFailed(str(fault), fault.kind)
        if fault.kind == "refused":
            raise self._lost(fault, str(fault))
        now, answered_at = monotonic(), self.health.answered_at
        self.first_failure = self.first_failure or now
        silent_for = now - max(self.first_failure, answered_at or 0)
        if fault.kind == "rate_limit":
            self.rate_limits += 1
            if self.rate_limits >= TRIES and silent_for > (RATE_LIMIT_SECONDS if answered_at else OUTAGE_SECONDS):
                raise ModelError(f"{fault} It has not lifted for {silent_for / 60:.0f} minutes. Resume later.")
            if self.rate_limits >= 5 * TRIES and now - self.first_failure > RATE_LIMIT_SECONDS:
                raise self._lost(fault, f"{fault} Tried {self.rate_limits} times.")
            return fault.wait or _backoff(self.rate_limits + 1)
        self.failures += 1
        self.stalls += fault.kind == "stall"
        if fault.kind == "unreachable" and answered_at is None:
            if self.failures >= 6 or silent_for > 5:
                raise ModelError(str(fault))
            return FIRST_WAIT
        if self.failures >= TRIES:
            others_answered = answered_at is not None and answered_at > self.first_failure
            if fault.kind == "error" or (others_answered and fault.kind != "unreachable" and silent_for < 5):
                raise self._lost(fault, f"{fault} Tried {self.failures} times.")
            if answered_at is None or silent_for > OUTAGE_SECONDS:
                raise ModelError(f"{fault} Tried {self.failures} times. Resume when it is back.")
        return min(fault.wait, OUTAGE_SECONDS) if fault.wait else _backoff(self.failures)

    def _lost(self, fault: Fault, message: str) -> ModelError | RequestFailed:
        """One request's failure is its own; when every request fails, the run should end."""
        self.health.lost_in_a_row += 1
        if self.health.lost_in_a_row >= LOST_IN_A_ROW:
            return ModelError(f"{fault} The same happened to {LOST_IN_A_ROW} requests in a row.")
        return RequestFailed(message, "unavailable")


def _backoff(failures: int) -> float:
    return float(min(LONGEST_BACKOFF, FIRST_WAIT * 2 ** min(failures - 1, 10)) * random.uniform(0.5, 1))


class StallWatch:
    """Ends a request that the server has forgotten, but not one that is still in the server's queue."""

    def __init__(self, pacer: Pacer, patience: float) -> None:
        self._pacer, self._patience = pacer, patience
        self._sent_at = self._alive_at = monotonic()
        self._timeout = asyncio.timeout(None)

    def alive(self) -> None:
        self._alive_at = monotonic()

    async def __aenter__(self) -> "StallWatch":
        await self._timeout.__aenter__()
        self._timer = asyncio.get_running_loop().call_later(self._patience, self._check)
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._timer.cancel()
        try:
            await self._timeout.__aexit__(kind, error, traceback)
        except TimeoutError:
            self._pacer.stalled()
            raise Fault("stall", f"The model gave no answer for {self._patience:.0f} seconds.") from None

    def _check(self) -> None:
        asked_at, answered_at = self._pacer.last_answer
        if asked_at < self._sent_at + self._patience / 4:  # it is still working through requests as old as this one
            self._alive_at = max(self._alive_at, answered_at)
        loop = asyncio.get_running_loop()
        if (left := self._alive_at + self._patience - monotonic()) > 0:
            self._timer = loop.call_later(left, self._check)
        else:
            self._timeout.reschedule(loop.time())
