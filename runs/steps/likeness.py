"""How alike rows are: the text by which they are compared, and vectors of its words for when no model gives any."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from designer.formats.tables.columns import folded

_WORD = re.compile(r"\w+")
_WITHOUT_DIGITS = re.compile(r"(?<!\S)(?=\S*[^\W\d_])[^\s\d]+(?!\S)|[^\W\d_a-zA-Z]{2}")
_MOST_CHARACTERS = 2_000
_DIMENSIONS = 1_024


def _telling(cells: Sequence[str]) -> list[str]:
    """Ids, dates and amounts tell rows apart, and say little of what they are about."""
    filled = [" ".join(cell[:_MOST_CHARACTERS].split()) for cell in cells if cell.strip()]
    return [cell for cell in filled if _WITHOUT_DIGITS.search(cell)] or filled


def gist(cells: Sequence[str]) -> str:
    return "\n".join(_telling(cells))[:_MOST_CHARACTERS]


def wording(cells: Sequence[str]) -> frozenset[str]:
    """Equal for rows that differ only in case, spacing, punctuation, or cells such as an id."""
    return spelling(_telling(cells))


def spelling(cells: Sequence[str]) -> frozenset[str]:
    """Every filled cell, whatever its case, spacing and punctuation."""
    filled = (folded(cell[:_MOST_CHARACTERS]) for cell in cells if cell.strip())
    return frozenset("".join(_WORD.findall(text)) or text for text in filled)


def _features(text: str) -> set[str]:
    """Words and their pieces, which match across endings and typos, and in scripts that have no spaces."""
    words = [f" {word} " for word in _WORD.findall(folded(text))]
    pieces = ((word, 4 if word.isascii() else 3) for word in words)
    return {*words, *(word[at : at + size] for word, size in pieces for at in range(len(word) - size + 1))}


class WordSpace:
    """Texts are near if they share words that are rare among `known`. Each word is hashed to a signed dimension."""

    def __init__(self, known: Sequence[str]) -> None:
        self._weights: dict[str, tuple[int, float]] = {}
        for feature, count in Counter(feature for text in known for feature in _features(text)).items():
            code = zlib.crc32(feature.encode(errors="replace"))
            self._weights[feature] = code % _DIMENSIONS, math.log(1 + len(known) / count) * (1 if code >> 31 else -1)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        vectors = np.zeros((len(texts), _DIMENSIONS), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            if found := sorted(self._weights[each] for each in _features(text) if each in self._weights):
                places, weights = zip(*found, strict=True)
                vector[:] = np.bincount(places, weights, _DIMENSIONS)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return vectors


def nearest(likeness: np.ndarray, most: int) -> np.ndarray:
    """For each row of the matrix, the places of its highest values, highest first."""
    most = min(most, likeness.shape[1])
    places = np.sort(np.argpartition(-likeness, most - 1, axis=1)[:, :most], axis=1)
    order = np.argsort(-np.take_along_axis(likeness, places, axis=1), axis=1, kind="stable")
    return np.take_along_axis(places, order, axis=1)
