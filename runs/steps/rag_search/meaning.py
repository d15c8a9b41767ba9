"""How near each passage is in meaning to a question."""

from dataclasses import dataclass

import numpy as np

from designer import limits
from designer.formats.documents.document import pieces
from designer.llm.embeddings.sources import NoEmbeddings
from designer.llm.embeddings.vectors import Floats, Vectors
from runs.steps.rag_search.ranking import Passage

# A passage is embedded in parts: one sentence is lost in a long text's vector, and some models read only 128 tokens.
_PART_CHARACTERS = 300
_LEAST_LETTERS = 0.3  # of a part. Rows of figures have no meaning to find, and are the slowest to embed
# Each model has its own scale of likeness. How near these come to the documents shows what chance looks like on it.
UNRELATED = (
    "How long should pasta be boiled?",
    "Who won the football match?",
    "Why do leaves turn yellow in autumn?",
    "When does the library close?",
    "How far away is the moon?",
    "What is the plot of the opera?",
    "How do I reset my password?",
    "Which shoes are best for hiking?",
    "Where did the Romans build roads?",
)
_ABOVE_CHANCE, _LEAST_LIKENESS = 0.12, 0.25


@dataclass(frozen=True)
class Nearness:
    likeness: Floats  # of each passage's nearest part
    relevant_from: float


@dataclass(frozen=True)
class Parts:
    texts: list[str]
    owners: list[int]  # the place of each one's passage
    passages: int

    def nearness(self, parts: Vectors, asked: Floats) -> Nearness:
        """`asked` has the vectors of each wording of the question, and then those of UNRELATED."""
        best = np.zeros((self.passages, len(asked)), np.float32)
        for start, block in parts.blocks():
            np.maximum.at(best, self.owners[start : start + len(block)], block @ asked.T)
        chance = float(np.median(best[:, -len(UNRELATED) :].max(axis=0)))
        relevant_from = max(_LEAST_LIKENESS, chance + _ABOVE_CHANCE * (1 - chance))
        return Nearness(best[:, : -len(UNRELATED)].max(axis=1), relevant_from)


def parts_of(passages: list[Passage]) -> Parts:
    texts, owners, most = [], [], limits.TEXTS_BY_MEANING.value
    for place, passage in enumerate(passages):
        for part in pieces(" ".join(passage.text.replace("-\n", "").split()), _PART_CHARACTERS):
            if sum(map(str.isalpha, part)) > _LEAST_LETTERS * len(part):
                texts.append(part)
                owners.append(place)
        if len(texts) > most:
            raise NoEmbeddings(str(limits.TEXTS_BY_MEANING.exceeded("What it searched")))
    return Parts(texts, owners, len(passages))
