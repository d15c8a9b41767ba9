"""Adds to a shortlist the names that are nearest in meaning, which spelling can't find."""

import asyncio
from collections.abc import Sequence

import numpy as np

from designer import limits
from designer.llm.embeddings.sources import NoEmbeddings
from designer.llm.embeddings.vectors import Floats, Vectors
from runs.steps.contract.context import StepContext
from runs.steps.likeness import nearest
from runs.steps.master_list import Shortlist

BY_MEANING = 5


class NamesByMeaning:
    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._vectors: Vectors | None = None

    async def widen(self, texts: Sequence[str], shortlists: list[Shortlist], ctx: StepContext) -> list[Shortlist]:
        """No candidate is dropped. Raises NoEmbeddings."""
        if not (places := [place for place, found in enumerate(shortlists) if not found.settled]):
            return shortlists
        if len(self._names) > limits.TEXTS_BY_MEANING.value:
            raise NoEmbeddings(str(limits.TEXTS_BY_MEANING.exceeded("The list")))
        self._vectors = self._vectors or await ctx.embed(self._names)
        asked = await ctx.embed([texts[place] for place in places], quietly=True)
        widened = list(shortlists)
        for place, near in zip(places, await asyncio.to_thread(_nearest, asked[:], self._vectors), strict=True):
            names = [*shortlists[place].candidates, *(self._names[index] for index in near)]
            widened[place] = Shortlist(list(dict.fromkeys(names)))
        asked.path.unlink()
        return widened


def _nearest(asked: Floats, names: Vectors) -> list[list[int]]:
    indexes, scores = [], []
    for start, block in names.blocks():
        likeness = asked @ block.T
        best = nearest(likeness, BY_MEANING)
        indexes.append(best + start)
        scores.append(np.take_along_axis(likeness, best, axis=1))
    order = nearest(np.hstack(scores), BY_MEANING)
    places: list[list[int]] = np.take_along_axis(np.hstack(indexes), order, axis=1).tolist()
    return places
