"""How near each passage is in meaning to a question."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from designer import limits
from designer.formats.documents.document import pieces
from designer.llm.embeddings.sources import NoEmbeddings
from designer.llm.embeddings.vectors import Floats, Vectors
from designer.llm.tokens import estimate_tokens
from runs.steps.rag_search.ranking import Passage
from runs.steps.sources import Source

# A passage is embedded in parts: one sentence is lost in a long text's vector, and some models read only 128 tokens.
_PART_CHARACTERS = 300
_DENSE_PART_CHARACTERS, _DENSE = 120, 0.75  # where a character is nearly a token, as in Chinese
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
# Translations of one of those. To a model that knows only English, all texts of another language are much alike.
_HIKING = UNRELATED.index("Which shoes are best for hiking?")
_TRANSLATED = (
    "Quelles chaussures sont les meilleures pour la randonnée ?",
    "Welche Schuhe eignen sich zum Wandern?",
    "¿Qué calzado es mejor para hacer senderismo?",
    "Какая обувь лучше всего подходит для походов?",
    "什么鞋最适合徒步旅行？",
)
LANGUAGE_TEST = (*UNRELATED, *_TRANSLATED)
_UNDERSTOOD = 0.25  # of the way from the likeness of the nearest other question to a perfect one


@dataclass(frozen=True)
class Nearness:
    likeness: Floats  # of each passage's nearest part
    relevant_from: float
    unread: Sequence[int] = ()  # the places of passages in a language that the model doesn't know


@dataclass(frozen=True)
class Parts:
    texts: list[str]
    owners: list[int]  # the place of each one's passage
    passages: int
    unread: list[int]

    def nearness(self, parts: Vectors, asked: Floats) -> Nearness:
        """`asked` has the vectors of each wording of the question, and then those of UNRELATED."""
        best = np.zeros((self.passages, len(asked)), np.float32)
        for start, block in parts.blocks():
            np.maximum.at(best, self.owners[start : start + len(block)], block @ asked.T)
        chance = float(np.median(best[:, -len(UNRELATED) :].max(axis=0)))
        relevant_from = max(_LEAST_LIKENESS, chance + _ABOVE_CHANCE * (1 - chance))
        return Nearness(best[:, : -len(UNRELATED)].max(axis=1), relevant_from, self.unread)


def knows_only_english(test: Floats) -> bool:
    """`test` has the model's vectors of LANGUAGE_TEST."""
    likeness = test[len(UNRELATED) :] @ test[: len(UNRELATED)].T
    other = np.delete(likeness, _HIKING, axis=1).max(axis=1)
    return not (likeness[:, _HIKING] > other + _UNDERSTOOD * (1 - other)).any()


def parts_of(passages: list[Passage], unreadable: Sequence[Source] = ()) -> Parts:
    texts, owners, most = [], [], limits.TEXTS_BY_MEANING.value
    unread, left_out = [], set(map(id, unreadable))
    for place, passage in enumerate(passages):
        if id(passage.source) in left_out:
            unread.append(place)
            continue
        text = " ".join(passage.text.replace("-\n", "").split())
        is_dense = estimate_tokens(text) > _DENSE * len(text)
        for part in pieces(text, _DENSE_PART_CHARACTERS if is_dense else _PART_CHARACTERS):
            if sum(map(str.isalpha, part)) > _LEAST_LETTERS * len(part):
                texts.append(part)
                owners.append(place)
        if len(texts) > most:
            raise NoEmbeddings(str(limits.TEXTS_BY_MEANING.exceeded("What it searched")))
    return Parts(texts, owners, len(passages), unread)
