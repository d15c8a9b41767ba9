"""Three views of a row: what it means, how it is spelt, and what its neighbours mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

_MEANING, _SPELLING = 256, 768  # the widths of the views
MEANING, SPELLING = slice(0, _MEANING), slice(_MEANING, _MEANING + _SPELLING)
NEIGHBOURS = slice(SPELLING.stop, None)
_GRAMS, _GRAM_BITS = (3, 5), 20
_NEAREST = 8
_BLOCK = 500


@dataclass(frozen=True)
class Describer:
    """Fitted on some rows, it describes any row of the same file."""

    rarity: Array  # of each run of characters
    centre: Array
    axes: Array

    @classmethod
    def fitted(cls, texts: Sequence[str], vectors: Array) -> "Describer":
        rows = np.zeros(2**_GRAM_BITS)
        for block in blocks(len(texts)):
            np.add.at(rows, _grams(texts[block])[1], 1)
        # What one or two rows hold, such as an order number, says nothing about another row.
        rarity = np.where(rows > 2, np.log(len(texts) / np.maximum(rows, 1)), 0).astype(np.float32)
        centre = vectors.mean(axis=0)
        _, axes = np.linalg.eigh(vectors.T @ vectors / len(vectors) - np.outer(centre, centre))
        return cls(rarity, centre, axes[:, -_MEANING:].copy())

    def describe(self, texts: Sequence[str], vectors: Array) -> Array:
        """Without embeddings, `vectors` has no columns."""
        found = np.zeros((len(texts), SPELLING.stop), np.float32)
        for block in blocks(len(texts)):
            found[block, : self.axes.shape[1]] = unit((vectors[block] - self.centre) @ self.axes)
            found[block, SPELLING] = self._spelling(texts[block])
        return found

    def _spelling(self, texts: Sequence[str]) -> Array:
        rows, grams = _grams(texts)
        # Grams share columns. With a sign each, those that collide cancel out on average.
        signed = self.rarity[grams] * (1 - 2 * (grams >> (_GRAM_BITS - 1)))
        sums = np.bincount(rows * _SPELLING + grams % _SPELLING, signed, len(texts) * _SPELLING)
        return unit(sums.reshape(-1, _SPELLING))


def with_neighbours(features: Array) -> Array:
    """Adds the mean meaning around each row. A label then spreads through a cluster of which little was asked."""
    nearest = np.empty((len(features), min(_NEAREST, len(features))), np.intp)
    for block in blocks(len(features)):
        likeness = 3 * features[block, MEANING] @ features[:, MEANING].T
        likeness += features[block, SPELLING] @ features[:, SPELLING].T
        nearest[block] = np.argpartition(likeness, -nearest.shape[1])[:, -nearest.shape[1] :]
    around = features[:, MEANING]
    for _ in range(2):
        around = np.concatenate([around[nearest[block]].sum(axis=1) for block in blocks(len(features))])
    return np.hstack([features, unit(around)])


def unit(matrix: Array) -> Array:
    scaled: Array = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9)
    return scaled


def blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))


def _grams(texts: Sequence[str]) -> tuple[Array, Array]:
    """Each text's distinct runs of characters, as its index and a hash. Runs need no spaces, so any script will do."""
    padded = [f" {' '.join(text.casefold().split())} " for text in texts]
    codes = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in padded])
    hashes, found = np.zeros(len(codes), np.uint64), []
    for size in range(1, max(_GRAMS) + 1):
        last = codes[size - 1 :]
        hashes = (hashes[: len(last)] + last) * np.uint64(0x9E3779B97F4A7C15)
        if size in _GRAMS:
            pairs = owners[: len(last)] << _GRAM_BITS | (hashes >> np.uint64(64 - _GRAM_BITS)).astype(np.int64)
            found.append(pairs[owners[: len(last)] == owners[size - 1 :]])
    pairs = np.sort(np.concatenate(found))
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return pairs >> _GRAM_BITS, pairs & (2**_GRAM_BITS - 1)
