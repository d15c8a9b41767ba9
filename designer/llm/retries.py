"""The one place that decides whether to try again, and when."""

from dataclasses import dataclass
from time import monotonic

from designer.backoff import FIRST_WAIT, backoff
from designer.llm.faults import Fault
from designer.llm.types import ModelError, RequestFailed

TRIES = 8
OUTAGE_SECONDS = 120  # how long to keep retrying an endpoint that was answering before
RATE_LIMIT_SECONDS = 600
LOST_IN_A_ROW = 10


@dataclass
class Health:
    """One client's record of the endpoint's successes and failures."""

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
    first_failure: float | None = None

    def wait_after(self, fault: Fault) -> float:
        """The seconds until the next retry. Raises if there will be none."""
        if fault.kind in ("fatal", "no_route"):
            raise ModelError(str(fault))
        if fault.kind == "too_long" or fault.kind == "filtered":
            raise RequestFailed(str(fault), fault.kind)
        if fault.kind == "cap_too_large":
            raise RequestFailed(str(fault), "too_long")
        if fault.kind in ("refused", "cap_too_small"):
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
            return fault.wait or backoff(self.rate_limits + 1)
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
        return min(fault.wait, OUTAGE_SECONDS) if fault.wait else backoff(self.failures)

    def _lost(self, fault: Fault, message: str) -> ModelError | RequestFailed:
        """A single failure affects only its request. When every request fails, the run should end."""
        self.health.lost_in_a_row += 1
        if self.health.lost_in_a_row >= LOST_IN_A_ROW:
            return ModelError(f"{fault} The same happened to {LOST_IN_A_ROW} requests in a row.")
        return RequestFailed(message, "unavailable")
