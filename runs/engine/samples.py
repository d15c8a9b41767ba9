"""In a rehearsal, which files hold only a sample's rows, and how they will differ in the whole job."""

from collections.abc import Iterable
from dataclasses import dataclass

from designer.definition.values import files_in
from runs.engine.results import StepResult
from runs.models import Run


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


def samples_of(run: Run) -> dict[str, Sample]:
    """By file id. The saved results are asked, since they hold the tool calls too."""
    results = map(StepResult.from_stored, run.results.filter(whole_step=True).values_list("value", flat=True))
    return {
        file.id: Sample(**result.sample)
        for result in results
        if result.sample
        for file in files_in([result.files, result.table])
    }


def unseen_kinds(counts: Iterable[int], growth: float) -> float:
    """How many different values a sample has missed, from how often it saw each of the others.

    Many seen once and none twice means that all are different. This is Chao and Lin's estimate for a finite whole.
    """
    rare = [count for count in counts if count <= 2]
    once, twice = rare.count(1), rare.count(2)
    return once**2 / (2 * twice + once / (growth - 1)) if once and growth > 1 else 0
