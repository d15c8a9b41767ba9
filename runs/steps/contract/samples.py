"""In a rehearsal, which files hold only a sample's rows, and how they will differ in the whole job."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    batch: str  # the last batch that its rows came through
    growth: float  # rows in the whole job per row here
    kept: float  # the share of these rows that the whole job will have unchanged
    rough: bool  # the sample is too small for `growth` to be reliable
    distinct_growth: float  # like `growth`, but for the batch's distinct rows
    answered: float  # the share of the batch's other rows that an earlier run has paid for

    @property
    def will_change(self) -> bool:
        return self.growth > 1 or self.kept < 1


def unseen_kinds(counts: Iterable[int], growth: float) -> float:
    """Estimate how many distinct values the sample missed, from the frequencies of those that it saw.

    If many were seen once and none twice, all values are taken to be distinct. This is Chao and Lin's estimator for a
    finite population.
    """
    rare = [count for count in counts if count <= 2]
    once, twice = rare.count(1), rare.count(2)
    return once**2 / (2 * twice + once / (growth - 1)) if once and growth > 1 else 0
