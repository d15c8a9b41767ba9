"""Finding a name in a master list: the same name written another way, or else a few that look most like it."""

import heapq
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from designer.llm.tokens import estimate_tokens

CANDIDATES = 10
_MOST_WHOLE = 500  # names: a schema may list only so many choices
_BY_WORDS = 5  # places kept for names that share rare words, which spelling alone misses in a long text
_MOST_SCORES = 4_000_000  # at a time, to bound memory
_COMMON = 500  # a word in more names than this says too little to be worth following
_MISSPELT, _MOST_WORDS = 75, 30
_ACCENT = re.compile("[\u0300-\u036f]")


class Shortlist(NamedTuple):
    candidates: list[str]
    exact: bool = False  # then the one candidate is the answer
    whole: bool = False  # the candidates are all the names

    @property
    def settled(self) -> bool:
        return self.exact or not self.candidates


class _Separators(dict[int, int]):
    def __missing__(self, code: int) -> int:
        self[code] = ord(" ") if unicodedata.category(chr(code))[0] in "PZC" else code
        return self[code]


_SEPARATORS = _Separators()


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFKD", text.casefold()).translate(_SEPARATORS).split()


def _loose_words(text: str) -> list[str]:
    """Without accents: close enough for a candidate, though not for an exact match."""
    return _words(_ACCENT.sub("", unicodedata.normalize("NFKD", text)))


class MasterList:
    def __init__(self, names: Iterable[str], whole_within: int = 0) -> None:
        """A list that takes fewer tokens than `whole_within` is offered whole, in place of a shortlist."""
        self.names = [name for name in dict.fromkeys(names) if name.strip()]
        # Spelling can't tell that "IBM" or "Big Blue" is a name on the list. A model that sees them all can.
        self.offered_whole = len(self.names) <= _MOST_WHOLE and estimate_tokens('","'.join(self.names)) < whole_within
        self._same: dict[str, list[str]] = defaultdict(list)
        self._with_word: dict[str, list[int]] = defaultdict(list)
        words = [_loose_words(name) for name in self.names]
        for index, name in enumerate(self.names):
            self._same["".join(_words(name))].append(name)
            for word in set(words[index]):
                self._with_word[word].append(index)
        self._weight = {word: math.log(1 + len(words) / len(found)) for word, found in self._with_word.items()}
        self._whole = [sum(self._weight[word] for word in set(name)) for name in words]
        self._spelt = [" ".join(name) for name in words]
        self._sorted = [" ".join(sorted(name)) for name in words]

    def exact(self, text: str) -> str | None:
        """The one name that differs only in case, spaces and punctuation. Between two such, the model must choose."""
        bare = "".join(_words(text))
        same = self._same.get(bare, []) if bare else []
        return text if text in same else same[0] if len(same) == 1 else None

    def shortlists(self, texts: Sequence[str]) -> list[Shortlist]:
        found = {text: Shortlist([name], exact=True) for text in texts if (name := self.exact(text))}
        others = [text for text in dict.fromkeys(texts) if text not in found and text.strip() and self.names]
        if self.offered_whole:
            found |= dict.fromkeys(others, Shortlist(self.names, whole=True))
            others = []
        step = max(1, _MOST_SCORES // max(1, len(self.names)))
        for start in range(0, len(others), step):
            some = others[start : start + step]
            words = [_loose_words(text) for text in some]
            meant = self._meant_by({word for each in words for word in each[:_MOST_WORDS]})
            for text, each, scores in zip(some, words, self._scores(some), strict=True):
                known = dict(pair for word in each for pair in meant.get(word, [(word, 1.0)]))
                found[text] = self._shortlist(known, scores)
        return [found.get(text, Shortlist([])) for text in texts]

    def mentioned_in(self, text: str) -> Shortlist:
        """For a whole document: the names that it holds most of."""
        if self.offered_whole:
            return Shortlist(self.names, whole=True)
        shared = self._shared_weights(dict.fromkeys(_loose_words(text), 1.0))
        best = heapq.nlargest(2 * CANDIDATES, shared, key=lambda at: (shared[at] / self._whole[at], shared[at]))
        return Shortlist([self.names[index] for index in best])

    def likeness(self, texts: Sequence[str]) -> float:
        """How much a column of texts looks like this list, from 0 to 100."""
        return float(self._scores(texts).max(axis=1).mean()) if texts and self.names else 0

    def _scores(self, texts: Sequence[str]) -> np.ndarray:
        words = [_loose_words(text[:300]) for text in texts]
        spelt = process.cdist([" ".join(w) for w in words], self._spelt, scorer=fuzz.ratio, dtype=np.uint8)
        # Sorted words find "Smith, John"; a misspelt first letter would sort wrongly, so both are tried.
        mixed = process.cdist([" ".join(sorted(w)) for w in words], self._sorted, scorer=fuzz.ratio, dtype=np.uint8)
        scores: np.ndarray = np.maximum(spelt, mixed)
        return scores

    def _meant_by(self, words: set[str]) -> dict[str, list[tuple[str, float]]]:
        """For each word that no name has, the words it may be a misspelling of, and how like them it is."""
        strange = [word for word in words if word not in self._weight and len(word) >= 3 and not word.isdigit()]
        vocabulary, meant = list(self._weight), defaultdict(list)
        step = max(1, _MOST_SCORES // max(1, len(vocabulary)))
        for start in range(0, len(strange), step):
            some = strange[start : start + step]
            scores = process.cdist(some, vocabulary, scorer=fuzz.ratio, dtype=np.uint8, score_cutoff=_MISSPELT)
            for row, column in zip(*np.divmod(np.flatnonzero(scores), len(vocabulary)), strict=True):
                meant[some[row]].append((vocabulary[column], (int(scores[row, column]) / 100) ** 2))
        return meant

    def _shortlist(self, words: dict[str, float], scores: np.ndarray) -> Shortlist:
        most = min(CANDIDATES, len(scores))
        floor = np.partition(scores, -most)[-most]
        close = np.flatnonzero(scores >= floor)
        by_spelling = close[np.argsort(100 - scores[close], kind="stable")[:most]].tolist()
        shared = self._shared_weights(words)
        by_words = heapq.nlargest(_BY_WORDS, shared, key=lambda index: shared[index] * int(scores[index]))
        best = dict.fromkeys([*by_spelling[: CANDIDATES - _BY_WORDS], *by_words, *by_spelling])
        return Shortlist([self.names[index] for index in best][:CANDIDATES])

    def _shared_weights(self, words: dict[str, float]) -> dict[int, float]:
        shared: dict[int, float] = defaultdict(float)
        for word, likeness in words.items():
            if len(found := self._with_word.get(word, ())) <= _COMMON:
                for index in found:
                    shared[index] += self._weight[word] * likeness
        return shared
