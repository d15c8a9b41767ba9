"""In a rehearsal, which files hold only a sample's rows, and how they will differ in the whole job."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    batch: str  # the last batch that its rows came through
    growth: float  # rows in the whole job for each one here
    kept: float  # the share of these rows that the whole job will have too, as they are
    rough: bool  # the sample shows too little to judge `growth` by
    distinct_growth: float  # like `growth`, for the rows that the batch told apart
    answered: float  # the share of the batch's other rows that an earlier run has paid for

    @property
    def will_change(self) -> bool:
        return self.growth > 1 or self.kept < 1


def unseen_kinds(counts: Iterable[int], growth: float) -> float:
    """How many different values a sample has missed, from how often it saw each of the others.

    Many seen once and none twice means that all are different. This is Chao and Lin's estimate for a finite whole.
    """
    rare = [count for count in counts if count <= 2]
    once, twice = rare.count(1), rare.count(2)
    return once**2 / (2 * twice + once / (growth - 1)) if once and growth > 1 else 0
