"""Requests with no reply: those in flight, and those that were cut off and may be billed."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from designer.wording import cost, counted
from runs.models import Run


class Unanswered(NamedTuple):
    """The provider reported no usage for them, so this is an estimate: each prompt plus its longest allowed reply."""

    requests: int = 0
    tokens: int = 0
    cost: float | None = 0

    @classmethod
    def total(cls, parts: Iterable["Unanswered"]) -> Self:
        requests, tokens, costs = zip(cls(), *parts, strict=True)
        return cls(sum(requests), sum(tokens), None if None in costs else sum(costs))

    @classmethod
    def from_stored(cls, stored: dict[str, Any] | None) -> Self:
        return cls(**stored or {})

    def to_stored(self) -> dict[str, Any] | None:
        return self._asdict() if self.requests else None

    @property
    def size(self) -> str:
        return f"up to about {self.tokens:,} tokens" + (f", or {cost(self.cost)}" if self.cost else "")

    @property
    def possibly_billed(self) -> str:
        were = "was cut off before its reply" if self.requests == 1 else "were cut off before their replies"
        return f"{counted(self.requests, 'request')} {were} came, and may have been billed: {self.size}."


def replies(count: int) -> str:
    return "1 reply that is on its way" if count == 1 else f"{count:,} replies that are on their way"


def write_off(run: Run) -> None:
    """Count an ended attempt's requests in flight as possibly billed. The caller saves the run."""
    lost = Unanswered.total(map(Unanswered.from_stored, (run.possibly_billed, run.in_flight)))
    run.possibly_billed, run.in_flight = lost.to_stored(), None
