"""How much each row's labels differ from those of the rows most like it. No database here."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from designer import heavy
from runs.steps.likeness import nearest

_MOST_NEIGHBOURS, _LEAST_NEIGHBOURS, _NEIGHBOURS_KEPT = 10, 3, 5
_MOST_CANDIDATES = 20_000  # a larger batch is compared with a sample of itself, so the work grows with its rows alone
_ROWS_AT_ONCE = 256

VectorsOf = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Votes:
    """An entry for each row, about the column in which it is least like its neighbours."""

    doubt: np.ndarray  # the weight of the commonest other label, less that of its own: from -1 to 1
    column: np.ndarray
    compared: np.ndarray
    agreeing: np.ndarray
    rival: np.ndarray
    rivals: np.ndarray
    nearest: np.ndarray  # places, with -1 where there are fewer


def candidates_among(labels: np.ndarray) -> np.ndarray:
    """The rows that may be neighbours. A sample keeps some of every label, or a rare one would always be doubted."""
    order = np.random.default_rng(0).permutation(len(labels))
    is_needed = np.zeros(len(labels), bool)
    for column in labels[order].T:
        by_label = np.argsort(column, kind="stable")
        among_its_own = np.arange(len(column)) - np.searchsorted(column[by_label], column[by_label])
        is_needed[by_label[among_its_own <= _MOST_NEIGHBOURS]] = True
    return np.sort(order[np.argsort(~is_needed, kind="stable")][:_MOST_CANDIDATES])


def count_votes(labels: np.ndarray, vectors_of: VectorsOf, candidates: np.ndarray) -> Votes:
    """`labels` has a code for each row and column. No two rows may be the same, or they would vouch for each other."""
    count, known = len(labels), vectors_of(candidates)
    neighbours = min(_MOST_NEIGHBOURS, max(_LEAST_NEIGHBOURS, count // 10), len(candidates))
    zeros = {name: np.zeros(count, np.int32) for name in ("column", "compared", "agreeing", "rival", "rivals")}
    votes = Votes(np.full(count, -np.inf), nearest=np.full((count, min(neighbours, _NEIGHBOURS_KEPT)), -1), **zeros)
    for start in range(0, count, _ROWS_AT_ONCE):
        heavy.report(start, count)
        rows = np.arange(start, min(count, start + _ROWS_AT_ONCE))
        likeness = vectors_of(rows) @ known.T
        likeness[rows[:, None] == candidates] = 0
        places = nearest(likeness, neighbours)
        closeness, others = np.take_along_axis(likeness, places, axis=1).clip(min=0), candidates[places]
        votes.compared[rows] = (closeness > 0).sum(axis=1)
        votes.nearest[rows] = np.where(closeness > 0, others, -1)[:, :_NEIGHBOURS_KEPT]
        # The nearest count most, so that a small group of rows with a label of their own is not outvoted.
        weights = closeness / np.arange(1, neighbours + 1)
        weights /= weights.sum(axis=1, keepdims=True).clip(min=1e-9)
        for column in range(labels.shape[1]):
            _vote(votes, rows, column, labels[rows, column], labels[others, column], weights, closeness[:, 0])
    return votes


def _vote(
    votes: Votes,
    rows: np.ndarray,
    column: int,
    own: np.ndarray,
    theirs: np.ndarray,
    weights: np.ndarray,
    sure: np.ndarray,
) -> None:
    """Keeps this column's outcome for the rows that it casts most doubt on."""
    agrees, counts, each = theirs == own[:, None], weights > 0, np.arange(len(rows))
    backing = ((theirs[:, :, None] == theirs[:, None, :]) * weights[:, None, :]).sum(axis=2) * ~agrees
    strongest = backing.argmax(axis=1)
    rival = theirs[each, strongest]
    # Neighbours that are only faintly like a row say little about it, either way.
    doubt = (backing[each, strongest] - (weights * agrees).sum(axis=1)) * sure
    worse = doubt > votes.doubt[rows]
    kept = rows[worse]
    votes.doubt[kept], votes.column[kept], votes.rival[kept] = doubt[worse], column, rival[worse]
    votes.agreeing[kept] = (agrees & counts).sum(axis=1)[worse]
    votes.rivals[kept] = ((theirs == rival[:, None]) & counts).sum(axis=1)[worse]
