"""The proof: an upper bound on the rows whose frozen guess the model would not have given.

Items are drawn at random without replacement, the doubtful ones more often. A draw that misses, divided by its chance,
is an unbiased estimate of the wrong rows that were left. Each draw is a bet that this estimate will be less than a
supposed number. If that number is the truth the bets are fair, so by Ville's inequality they ever multiply their stake
by 20 with a chance of at most 5%. A larger number only wins more. So every number whose bets have got there is ruled
out, however often one looks, and however the risks, which only steer the draws and the stakes, were arrived at.

The idea is that of Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting" (2024).
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from runs.steps.learning.features import Array

CONFIDENCE = 0.95
_GOAL = -math.log(1 - CONFIDENCE)

RISKS = np.geomspace(0.0005, 1, 64)  # a risk is kept as its grade: an index into these
_TOO_RISKY = 0.4  # such a row is asked even if the promise has room for it
_BOLDNESS = np.linspace(0.02, 0.9, 23)  # the share of all winnings that the worst miss would lose
_FEWEST_DRAWS = 50
_TRUST = 6  # how many misses the classifier's own estimate counts for, beside those that the audit finds


def graded(risk: Array) -> Array:
    return np.rint(np.interp(np.log(risk), np.log(RISKS), np.arange(len(RISKS)))).astype(np.uint8)


class Route(NamedTuple):
    """The cheapest way to a proof: ask the doubtful items outright, and then draw among the others."""

    doubtful: Array
    draws: float
    cost: float  # in items asked
    appeal: Array  # by grade: how readily a row is drawn
    boldness: float


def cheapest_route(
    grades: Array,
    weights: Array,
    allowed: float,
    *,
    stands_for: Array | None = None,
    surprise: float = 1,
    winnings: "Bets | None" = None,
) -> Route:
    """`stands_for` is how many items of the file each one represents, and `surprise` scales the risks."""
    items = np.ones(len(grades)) if stands_for is None else stands_for
    risks, rows = np.minimum(RISKS * surprise, 1), weights * items
    must = risks[grades] > _TOO_RISKY
    order = np.lexsort((-weights * RISKS[grades], ~must))
    best = Route(order, 0, items.sum(), RISKS, 0)
    left = np.bincount(grades, rows, len(RISKS))
    wrong_now, done = float(left @ risks), 0
    optional = len(order) - must.sum()
    for count in np.unique(must.sum() + np.geomspace(1, optional + 1, 50).astype(int) - 1)[:-1].tolist():
        left = left - np.bincount(grades[order[done:count]], rows[order[done:count]], len(RISKS))
        wrong, done = float(left @ risks), count
        if (outright := items[order[:count]].sum()) >= best.cost:
            break
        if wrong >= allowed:
            continue
        # The square root gives the least variance. The floor keeps a miss on a safe-looking row from ruining the bets.
        appeal = np.sqrt(risks + wrong / left.sum())
        chances = left * appeal / (left @ appeal)
        stakes = _BOLDNESS[:, None] * appeal.min() / (left @ appeal)
        hit = 1 + stakes * (allowed + 1)
        miss = hit - _BOLDNESS[:, None] * appeal.min() / appeal
        growth = ((1 - risks) * np.log(hit) + risks * np.log(miss)) @ chances
        needed = _GOAL - (winnings.so_far(allowed + 1 + wrong_now - wrong)[-1] if winnings else 0)
        if growth.max() > 0 and outright + (draws := max(needed, 0) / growth.max()) < best.cost:
            best = Route(order[:count], draws, outright + draws, appeal, _BOLDNESS[growth.argmax()])
    return best


class Bets:
    def __init__(self) -> None:
        self.found = 0  # wrong rows, whether drawn or asked outright
        self._stakes, self._estimates = np.zeros(1), np.zeros(1)

    def add(self, stake: float, estimates: Array, found: Array) -> None:
        """For each draw, its estimate of the wrong rows left, and the wrong rows that it found."""
        self._stakes = np.append(self._stakes, np.full(len(estimates), stake))
        self._estimates = np.append(self._estimates, estimates + self.found + np.cumsum(found) - found)
        self.found += int(found.sum())

    def so_far(self, wrong_left: float) -> Array:
        """The logarithm of the winnings after each draw, supposing that so many wrong rows are still unfound."""
        return np.cumsum(np.log1p(self._stakes * (wrong_left + self.found - self._estimates)))


@dataclass(frozen=True)
class Round:
    doubtful: Array
    drawn: Array
    stake: float
    stands_for: Array  # for each draw: the rows of its item, divided by the chance of drawing it

    @property
    def items(self) -> Array:
        return np.concatenate([self.doubtful, self.drawn])


class Audit:
    """Its state is its recorded rounds, so one that was interrupted is continued by recording them again."""

    def __init__(self, grades: Array, weights: Array, unasked: Array) -> None:
        self._grades, self._weights = grades, weights
        self.unasked = unasked.copy()
        self._bets = Bets()
        self._missed = self._expected = float(_TRUST)

    @property
    def most_wrong(self) -> int:
        """The bound, on the rows that are still unasked."""
        rows = int(self._weights[self.unasked].sum())
        return bisect_left(range(1, rows + 1), True, key=lambda wrong: self._bets.so_far(wrong).max() >= _GOAL)

    def next_round(self, allowed: int, dice: np.random.Generator) -> Round:
        """`allowed` is the bound to reach. The dice must owe nothing to any earlier choice."""
        items = np.flatnonzero(self.unasked)
        surprise = self._missed / self._expected
        route = cheapest_route(
            self._grades[items], self._weights[items], allowed, surprise=surprise, winnings=self._bets
        )
        doubtful, items = items[route.doubtful], np.delete(items, route.doubtful)
        if not len(items):
            return Round(doubtful, items, 0, np.zeros(0))
        appeal = route.appeal[self._grades[items]]
        shares = self._weights[items] * appeal
        # Less than the route needs, since the proof may come early. Sorted exponential clocks draw without replacement.
        count = max(_FEWEST_DRAWS, round(route.draws / 2))
        drawn = np.argsort(dice.standard_exponential(len(items)) / shares)[:count]
        left = shares.sum() - np.cumsum(shares[drawn]) + shares[drawn]
        stake = route.boldness * route.appeal.min() / shares.sum()
        return Round(doubtful, items[drawn], stake, left / appeal[drawn])

    def record(self, asked: Round, missed: Array) -> None:
        """`missed` are the items for which the model gave another answer in any column, or none."""
        outright, drawn = (np.isin(items, missed) for items in (asked.doubtful, asked.drawn))
        self._bets.found += int(self._weights[asked.doubtful[outright]].sum())
        self._bets.add(asked.stake, asked.stands_for * drawn, self._weights[asked.drawn] * drawn)
        self._missed += drawn.sum()
        self._expected += RISKS[self._grades[asked.drawn]].sum()
        self.unasked[asked.items] = False
