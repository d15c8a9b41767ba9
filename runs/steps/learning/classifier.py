"""Kernel ridge regression on the model's labels.

One linear system fits every column, and also tells what each example would have been guessed as without itself. Those
guesses choose the settings, and help to turn a guess's margin into its risk of being wrong.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from runs.steps.learning.features import MEANING, NEIGHBOURS, SPELLING, Array, blocks

# The shares of meaning, spelling and neighbours. The first suits topics, and the last labels that hang on a word.
_MIXES = ((0.4, 0.1, 0.5), (0.65, 0.35, 0.0), (0.1, 0.9, 0.0))
_RIDGES = (0.1, 1.0)
_SHARPNESS = 2
_MARGINS = np.linspace(0, 1.5, 76)


class Settings(NamedTuple):
    scale: Array  # of each feature
    ridge: float


class Guesses(NamedTuple):
    labels: Array  # for each item, a label's number in each column
    margins: Array  # each one's lead over the next label
    risk: Array  # the chance that the model would differ in any column


class Trials(NamedTuple):
    """Guesses that the model's answers have tested, by item and column."""

    margins: Array
    wrong: Array


@dataclass(frozen=True)
class Classifier:
    scale: Array
    examples: Array
    labels: list[Array]  # for each column, those that the examples have
    weights: list[Array]
    risks: list[Array]  # for each column, at each of the margins

    def likeness(self, features: Array) -> Array:
        scaled = features * self.scale
        return _kernel(scaled, scaled)

    def guess(self, features: Array) -> Guesses:
        labels = np.empty((len(features), len(self.labels)), np.int32)
        margins = np.empty(labels.shape, np.float32)
        for block in blocks(len(features)):
            near = _kernel(features[block] * self.scale, self.examples) + 1
            for column, (known, weights) in enumerate(zip(self.labels, self.weights, strict=True)):
                best, margins[block, column] = _best(near @ weights)
                labels[block, column] = known[best]
        safe = [1 - np.interp(column, _MARGINS, risks) for column, risks in zip(margins.T, self.risks, strict=True)]
        return Guesses(labels, margins, 1 - np.prod(safe, axis=0))


def fit(features: Array, labels: Array, settings: Settings, typical: Array, trials: Trials) -> Classifier:
    """Risks come from `trials` and the `typical` examples.

    An example that was picked for its doubt stands in for the rows around it, so leaving it out overstates the risk.
    """
    examples, targets = features * settings.scale, _targets(labels)
    weights, left_out = _solve(_kernel(examples, examples), settings.ridge, targets, typical)
    risks = []
    for scores, target, margins, wrong in zip(left_out, targets, trials.margins.T, trials.wrong.T, strict=True):
        best, margin = _best(scores)
        risks.append(_calibrate(np.append(margins, margin), np.append(wrong, best != target[typical].argmax(axis=1))))
    return Classifier(settings.scale, examples, [np.unique(column) for column in labels.T], weights, risks)


def best_settings(features: Array, labels: Array) -> Settings:
    targets, tried = _targets(labels), []
    for mix in _MIXES:
        scale = np.zeros(features.shape[1], np.float32)
        scale[MEANING], scale[SPELLING], scale[NEIGHBOURS] = np.sqrt(mix)
        scale /= max(np.linalg.norm(features * scale, axis=1).max(), 1e-9)  # a view may be missing
        scaled = features * scale
        kernel = _kernel(scaled, scaled)
        for ridge in _RIDGES:
            _, left_out = _solve(kernel, ridge, targets, np.arange(len(kernel)))
            loss = sum(np.square(scores - target).sum() for scores, target in zip(left_out, targets, strict=True))
            tried.append((loss, Settings(scale, ridge)))
    return min(tried, key=lambda each: each[0])[1]


def _targets(labels: Array) -> list[Array]:
    return [(column[:, None] == np.unique(column)).astype(np.float32) for column in labels.T]


def _kernel(these: Array, those: Array) -> Array:
    kernel: Array = these @ those.T
    kernel -= 1
    kernel *= _SHARPNESS
    np.exp(kernel, out=kernel)
    return kernel


def _solve(kernel: Array, ridge: float, targets: list[Array], tested: Array) -> tuple[list[Array], list[Array]]:
    """For each column, the examples' weights, and the scores of each `tested` example when it is left out."""
    system = kernel + 1  # the constant lets a row that is like no example fall back on the commonest label
    system[np.diag_indices_from(system)] += ridge
    sides = [*targets, (np.arange(len(system))[:, None] == tested).astype(np.float32)]
    edges = np.cumsum([target.shape[1] for target in targets])
    *weights, inverse = np.split(np.linalg.solve(system, np.hstack(sides)), edges, axis=1)
    leverage = inverse[tested].diagonal()[:, None]
    return weights, [target[tested] - each[tested] / leverage for target, each in zip(targets, weights, strict=True)]


def _best(scores: Array) -> tuple[Array, Array]:
    """The best label, and its lead over the next."""
    top = np.partition(np.pad(scores, ((0, 0), (0, 1))), -2)
    return scores.argmax(axis=1), top[:, -1] - top[:, -2]


def _calibrate(margins: Array, wrong: Array) -> Array:
    """The risk at each margin: falling curves over a floor of noise, averaged by how well each explains the misses."""
    bins = np.rint(np.interp(margins, _MARGINS, np.arange(len(_MARGINS)))).astype(int)
    misses, hits = (np.bincount(bins[chosen], minlength=len(_MARGINS)) for chosen in (wrong, ~wrong))
    shapes = product(np.linspace(-0.5, 4, 13), np.geomspace(0.3, 60, 28), np.geomspace(0.001, 0.6, 18))
    start, slope, floor = np.array(list(shapes)).T[:, :, None]
    curves = floor + (1 - floor) / (1 + np.exp(slope * _MARGINS - start))
    fits = np.log(curves) @ misses + np.log1p(-curves) @ hits
    risks: Array = np.average(curves, axis=0, weights=np.exp(fits - fits.max()))
    return risks
