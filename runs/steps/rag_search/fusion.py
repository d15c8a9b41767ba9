"""One ranking from two: by the words that a passage shares with the question, and by its meaning."""

import re

import numpy as np

from designer.llm.embeddings.vectors import Floats
from runs.steps.rag_search.meaning import Nearness
from runs.steps.rag_search.ranking import Hit, Passage, best_first
from runs.steps.terms import terms

_MEANING_WEIGHT = 0.7
_CLEARLY_RELEVANT = 0.1  # above the least likeness that counts
_LOOKED_AT, _RARE = 50, 10  # passages
_CODE = re.compile(r"[\d_@]")


def fused(query: str, passages: list[Passage], by_words: Floats, near: Nearness, count: int) -> list[Hit]:
    """Best first, with scores from 0 to 1. A passage must share a word with the query, or be near it in meaning."""
    unread = list(near.unread)
    low = min(float(np.median(np.delete(near.likeness, unread))), near.relevant_from)
    high = max(float(near.likeness.max()), near.relevant_from + _CLEARLY_RELEVANT)
    scores = _MEANING_WEIGHT * ((near.likeness - low) / (high - low)).clip(min=0)
    shares = by_words / (by_words.max() or 1)
    scores += (1 - _MEANING_WEIGHT) * shares
    scores[unread] = shares[unread]
    if any(_CODE.search(word) is None for word in query.split()):  # else all numbers would pass for one another
        scores[(by_words == 0) & (near.likeness < near.relevant_from)] = 0
    else:
        scores[by_words == 0] = 0
    literal = best_first(by_words, max(count, _LOOKED_AT))
    exact = _with_exact_words(query, {place: passages[place] for place in literal})
    order = [place for place in best_first(scores, 2 * count) if place not in exact or place not in literal[:count]]
    for rank, place in enumerate(literal[:count]):
        if place in exact:
            order.insert(rank, place)
    order = order[:count]
    if literal and count > 2 and literal[0] not in order:
        order[-1] = literal[0]
    falling = np.maximum.accumulate(scores[order][::-1])[::-1]
    return [(float(score), passages[place]) for score, place in zip(falling, order, strict=True)]


def _with_exact_words(query: str, passages: dict[int, Passage]) -> set[int]:
    """Those that hold the whole query, or a rare number, code or name in it. Meaning may not move them down.

    To an embedding model, one invoice number or surname is much like another.
    """
    held = {place: set(terms(passage.text)) for place, passage in passages.items()}

    def holding(text: str) -> set[int]:
        wanted = set(terms(text))
        return {place for place, found in held.items() if wanted and wanted <= found}

    first, *others = query.split()
    special = [word for word in (first[0].lower() + first[1:], *others) if _CODE.search(word) or _is_name(word)]
    return holding(query).union(*(found for found in map(holding, special) if len(found) <= _RARE))


def _is_name(word: str) -> bool:
    return len(word) > 2 and word != word.lower()
