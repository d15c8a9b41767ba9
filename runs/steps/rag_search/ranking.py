"""Rank passages by BM25, in memory, so that search needs no index and is the same on every database."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from designer.files.documents.document import pieces
from runs.steps.sources import Source
from runs.steps.terms import COMMON_WORDS, terms

_PASSAGE_CHARACTERS = 1_000
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's k1 and b
_PAIR_WEIGHT = 0.5  # for two of the query's words side by side


@dataclass(frozen=True)
class Passage:
    source: Source
    page: int
    text: str
    heading: str = ""  # of the table that it is part of


def passages_of(source: Source) -> Iterator[Passage]:
    for page in source.document.pages:
        for piece in pieces(page.text, _PASSAGE_CHARACTERS):
            if piece.strip():
                yield Passage(source, page.number, piece.strip(), page.heading)


def best_passages(query: str, sources: list[Source], count: int) -> list[tuple[float, Passage]]:
    """Best first, each with its score. Only passages that share a term with the query."""
    asked = terms(query)
    words = set(asked) - set(terms(COMMON_WORDS)) or set(asked)
    pairs = {pair for pair in pairwise(asked) if words.intersection(pair)}
    matches: list[tuple[Passage, int, Counter[str | tuple[str, str]]]] = []
    holding: Counter[str | tuple[str, str]] = Counter()
    total = total_length = 0
    for passage in (passage for source in sources for passage in passages_of(source)):
        found = terms(passage.text)
        total, total_length = total + 1, total_length + len(found)
        counts: Counter[str | tuple[str, str]] = Counter(filter(words.__contains__, found))
        if counts:
            counts.update(filter(pairs.__contains__, pairwise(found)))
            holding.update(counts.keys())
            matches.append((passage, len(found), counts))
    weights = {
        term: math.log(1 + (total - held + 0.5) / (held + 0.5)) * (1 if isinstance(term, str) else _PAIR_WEIGHT)
        for term, held in holding.items()
    }

    def score(length: int, counts: Counter[str | tuple[str, str]]) -> float:
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * length * total / total_length)
        return sum(weights[term] * times * (_SATURATION + 1) / (times + damping) for term, times in counts.items())

    scored = ((score(length, counts), passage) for passage, length, counts in matches)
    return heapq.nlargest(count, scored, key=lambda item: item[0])
