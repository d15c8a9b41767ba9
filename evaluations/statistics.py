"""The statistics that results show. The tests hold each to SciPy or scikit-learn."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

_Z = 1.959963984540054  # leaves 2.5% of a normal distribution on each side
SIGNIFICANCE = 0.05


def wilson_interval(passed: int, total: int) -> tuple[float, float]:
    """At 95%. With no rows, nothing is known."""
    if not total:
        return 0.0, 1.0
    centre = (passed + _Z**2 / 2) / (total + _Z**2)
    margin = _Z / (total + _Z**2) * math.sqrt(passed * (total - passed) / total + _Z**2 / 4)
    return (centre - margin if passed else 0.0), (centre + margin if passed < total else 1.0)


def mcnemar_p(fixed: int, broken: int) -> float:
    """The exact two-sided test: the chance of a split at least this uneven, if each change were a coin toss."""
    changed, fewer = fixed + broken, min(fixed, broken)
    scale = math.lgamma(changed + 1) - changed * math.log(2)
    tail = math.fsum(math.exp(scale - math.lgamma(k + 1) - math.lgamma(changed - k + 1)) for k in range(fewer + 1))
    return min(1.0, 2 * tail)


@dataclass(frozen=True)
class LabelScore:
    """A share whose denominator is zero is None, never 0."""

    right: int
    expected: int
    given: int

    @property
    def precision(self) -> float | None:
        return self.right / self.given if self.given else None

    @property
    def recall(self) -> float | None:
        return self.right / self.expected if self.expected else None

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.expected + self.given)


def label_scores(cells: Iterable[tuple[int, int, int]]) -> dict[int, LabelScore]:
    """From a confusion matrix's cells, each an expected label, an actual label and a count."""
    right, expected, given = Counter[int](), Counter[int](), Counter[int]()
    for wanted, actual, count in cells:
        expected[wanted] += count
        given[actual] += count
        right[wanted] += count * (wanted == actual)
    return {label: LabelScore(right[label], expected[label], given[label]) for label in expected | given}


def weighted_median(weights: Counter[int]) -> int | None:
    """The lower median of values that are given with how often each occurs."""
    left = (weights.total() + 1) // 2
    for value in sorted(weights):
        if (left := left - weights[value]) <= 0:
            return value
    return None
