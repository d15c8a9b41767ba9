"""Rank passages by BM25, in memory, so that search needs no index and is the same on every database."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from designer.formats.documents.document import pieces
from designer.llm.embeddings.vectors import Floats
from runs.steps.sources import Source
from runs.steps.terms import stem, without_accents, words

_PASSAGE_CHARACTERS = 1_000
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's k1 and b
_PAIR_WEIGHT = 0.5  # for two of the query's words side by side
_OTHER = "-"  # any word that the query doesn't have
_STEM_KEEPS = 2  # letters


@dataclass(frozen=True)
class Passage:
    source: Source
    page: int
    text: str
    heading: str = ""  # of the table that it is part of


Hit = tuple[float, Passage]  # with its score


def passages_of(source: Source) -> Iterator[Passage]:
    for page in source.document.pages:
        for piece in pieces(page.text, _PASSAGE_CHARACTERS):
            if piece.strip():
                yield Passage(source, page.number, piece.strip(), page.heading)


def best_first(scores: Floats, count: int) -> list[int]:
    """The places of the highest scores above zero."""
    return [place for place in np.argsort(-scores, kind="stable")[:count].tolist() if scores[place] > 0]


def score_by_words(query: str, sources: list[Source]) -> tuple[list[Passage], Floats]:
    """All the passages, and their scores. One that shares no term with the query scores zero."""
    import bm25s

    from runs.steps.rag_search.languages import common_words, language_of

    logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets DEBUG for itself when it is imported
    asked = words(query)
    queries: dict[str, _Query] = {}
    passages, corpus = [], []
    for source in sources:
        if (language := language_of(source.document.text)) not in queries:
            queries[language] = _Query(asked, language, common_words(language))
        for passage in passages_of(source):
            passages.append(passage)
            corpus.append(queries[language].tokens(words(passage.text)))
    found = sorted({token for tokens in corpus for token in set(tokens)} - {_OTHER})
    scores = np.zeros(len(passages), np.float32)
    if not found:
        return passages, scores
    index = bm25s.BM25(k1=_SATURATION, b=_LENGTH_WEIGHT)
    index.index(corpus, show_progress=False)
    for token in found:
        scores += index.get_scores([token]) * (_PAIR_WEIGHT if " " in token else 1)
    return passages, scores


class _Query:
    """The query, as it is matched against the documents of one language."""

    def __init__(self, asked: list[str], language: str, common: set[str]) -> None:
        self._language = language
        # All forms of a word go by the first that the query has. One that is typed without accents is found too.
        self._names = {form: without_accents(word) for word in reversed(asked) for form in self._forms(word)}
        self._beginnings = {form[:_STEM_KEEPS] for form in self._names}
        self._name_of = cache(self._name)
        named = list(map(self._name_of, asked))
        self._telling = set(named) - common or set(named)
        self._pairs = {pair for pair in pairwise(named) if self._telling.intersection(pair)}

    def tokens(self, text: list[str]) -> list[str]:
        """For the index: the query's words and pairs of words, and a filler that keeps the passage's length."""
        named = list(map(self._name_of, text))
        if not (found := list(filter(self._telling.__contains__, named))):
            return [_OTHER] * len(text)
        found += map(" ".join, filter(self._pairs.__contains__, pairwise(named)))
        return found + [_OTHER] * (len(text) - len(found))

    def _forms(self, word: str) -> tuple[str, str]:
        return stem(word, self._language), without_accents(word)

    def _name(self, word: str) -> str:
        # Stemming is slow, and leaves a word's beginning as it is.
        if not word[0].isdigit() and without_accents(word)[:_STEM_KEEPS] not in self._beginnings:
            return _OTHER
        return next((self._names[form] for form in self._forms(word) if form in self._names), _OTHER)
