"""Chooses the items to ask, until an audit is the cheapest way on or there is no hope of one."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

import numpy as np

from runs.steps.learning.audit import cheapest_route, graded
from runs.steps.learning.classifier import Classifier, Guesses, Settings, Trials, best_settings, fit
from runs.steps.learning.features import Array

UNASKED, NO_ANSWER = -1, -2  # in place of a label's number
FEWEST_ITEMS = 300  # with fewer, the first sample and the audit leave nothing to save
LEAST_SAVING = 0.1  # of the items. A smaller one would come from the promise's slack, and not from learning
POOL = 15_000
_MOST_EXAMPLES = 4_000  # a fit's time grows with the cube of this
_SMALLEST_ROUND, _USUAL_ROUND = 50, 300
_FEWEST_LESSONS = 3  # so that a rare label is looked for even if the promise would hold without it
_EXAMPLES_TO_CHOOSE_BY, _MOST_TYPICAL = 800, 600
_EXPLORING = 0.1
_MERE_GUESSING = 0.3  # the mean risk of the safest items


@dataclass(frozen=True)
class Pool:
    """The items that teaching chooses from, in a random order that favours the heavy ones."""

    items: Array
    weights: Array
    stands_for: Array  # how many of the file's items each represents

    @classmethod
    def drawn(cls, weights: Array, dice: np.random.Generator) -> "Pool":
        priority = weights / (1 - dice.random(len(weights)))
        order = np.argsort(-priority)
        items, threshold = order[:POOL], priority[order[POOL]] if len(order) > POOL else 0
        return cls(items, weights[items], np.maximum(1, threshold / weights[items]))

    @property
    def is_whole_file(self) -> bool:
        return bool((self.stands_for == 1).all())

    @property
    def round_size(self) -> int:
        return int(np.clip(len(self.items) // 20, 2 * _SMALLEST_ROUND, _USUAL_ROUND))


@dataclass(frozen=True)
class Lesson:
    """What to do next, and what the next lesson needs to know of this one. Items are places in the pool."""

    verdict: Literal["ask", "audit", "hopeless"]
    ask: Array
    number: int = 0
    settings: Settings | None = None
    picked: Array = field(default_factory=lambda: np.zeros(0, int))  # for their doubt, in all lessons so far
    foretold: tuple[tuple[Array, Guesses], ...] = ()  # the latest items asked, as they were guessed beforehand
    classifier: Classifier | None = None  # for an audit
    guesses: Guesses | None = None

    @classmethod
    def first(cls, pool: Pool) -> "Lesson":
        """A random sample, so it can be asked while the rows are still being embedded."""
        return cls("ask", np.arange(pool.round_size))


def rows_allowed(agreement: float, rows: int) -> int:
    """How many rows may differ. In decimals, since 1 - 0.9 is a little less than a tenth in binary."""
    return int((1 - Decimal(repr(agreement))) * rows)


def is_worth_learning(unasked: Array) -> bool:
    return bool(unasked.mean() >= LEAST_SAVING)


def next_lesson(
    last: Lesson, pool: Pool, features: Array, labels: Array, allowed: int, dice: np.random.Generator
) -> Lesson:
    """`labels` are the model's answers so far, and `allowed` is how many rows the promise lets differ."""
    examples, unasked = np.flatnonzero(labels[:, 0] >= 0), np.flatnonzero(labels[:, 0] == UNASKED)
    number, hopeless = last.number + 1, Lesson("hopeless", unasked[:0], last.number + 1)
    if len(examples) < _SMALLEST_ROUND or allowed <= 0 or not is_worth_learning(labels[:, 0] == UNASKED):
        return hopeless
    examples = dice.permutation(examples)[:_MOST_EXAMPLES]
    few = examples[:_EXAMPLES_TO_CHOOSE_BY]
    settings = (
        last.settings if last.settings and number > _FEWEST_LESSONS else best_settings(features[few], labels[few])
    )
    typical = np.flatnonzero(~np.isin(examples, last.picked))[:_MOST_TYPICAL]
    classifier = fit(features[examples], labels[examples], settings, typical, _trials(last, labels))
    guesses = classifier.guess(features)
    risk, weights, stands_for = guesses.risk[unasked], pool.weights[unasked], pool.stands_for[unasked]
    route = cheapest_route(graded(risk), weights, allowed, stands_for=stands_for)
    saving, wanted = (stands_for.sum() - route.cost) / pool.stands_for.sum(), len(route.doubtful)

    if len(examples) >= _MOST_EXAMPLES or (wanted < _SMALLEST_ROUND and number >= _FEWEST_LESSONS):
        ready = Lesson("audit", unasked[:0], number, classifier=classifier, guesses=guesses)
        return ready if saving >= LEAST_SAVING else hopeless
    had_its_chance = number >= _FEWEST_LESSONS and len(examples) >= 8 * max(map(len, classifier.labels))
    if had_its_chance and (saving < LEAST_SAVING / 3 or np.delete(risk, route.doubtful).mean() > _MERE_GUESSING):
        return hopeless
    # Far from the goal, larger rounds waste nothing, and each round is a wait.
    most = max(pool.round_size, min(wanted // 6, len(examples) // 2))
    size = int(np.clip(wanted * 0.7, _SMALLEST_ROUND, most))
    picked = unasked[_instructive(classifier, features, unasked, risk * weights, round(size * (1 - _EXPLORING)))]
    # The rest are drawn at random, to find what the classifier has no reason to doubt.
    ask = np.append(picked, dice.permutation(np.setdiff1d(unasked, picked))[: size - len(picked)])
    foretold = (*last.foretold[-1:], (picked, Guesses(*(each[picked] for each in guesses))))
    return Lesson("ask", ask, number, settings, np.append(last.picked, picked), foretold)


def _trials(last: Lesson, labels: Array) -> Trials:
    margins, wrong = [np.zeros((0, labels.shape[1]))], [np.zeros((0, labels.shape[1]), bool)]
    for items, guesses in last.foretold:
        answered = labels[items, 0] >= 0
        margins.append(guesses.margins[answered])
        wrong.append((guesses.labels != labels[items])[answered])
    return Trials(np.concatenate(margins), np.concatenate(wrong))


def _instructive(classifier: Classifier, features: Array, unasked: Array, doubt: Array, size: int) -> Array:
    """Doubtful items that are unlike each other, as places in `unasked`."""
    candidates = np.argsort(-doubt)[: 3 * size]
    unlike = 1 - np.square(classifier.likeness(features[unasked[candidates]]))
    worth, picked = doubt[candidates], []
    for _ in range(min(size, len(candidates))):
        picked.append(best := worth.argmax())
        worth = worth * unlike[best].clip(min=0)
        worth[picked] = -1
    return candidates[picked]
