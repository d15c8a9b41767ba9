"""Document search beside BM25 alone, and lookups beside spelling alone, on the public data in ../shared/data.

uv run python -m tests.benchmarks.search [HUB_REPOSITORY_OR_FOLDER]
"""

import asyncio
import csv
import random
import re
import sys
import tempfile
from collections import Counter
from contextlib import AsyncExitStack
from itertools import count
from pathlib import Path

from designer.formats.documents import extract
from designer.formats.documents.document import paged
from designer.llm.embeddings.embedder import Embedder, Watchers
from designer.llm.embeddings.sources import ENGLISH
from runs.steps.batch_transform.names_by_meaning import NamesByMeaning
from runs.steps.master_list import MasterList
from runs.steps.rag_search.fusion import fused
from runs.steps.rag_search.meaning import UNRELATED, parts_of
from runs.steps.rag_search.ranking import best_first, passages_of, score_by_words
from runs.steps.sources import Source

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
DOCUMENTS = (
    "irs-1040nr-instructions.pdf",
    "federal-register-2020-17221.pdf",
    "uk-reach-impact-assessment.docx",
    "california-warn-report.pdf",
)
OFF_TOPIC = ("zebra stripes", "sourdough recipe", "Picasso's Guernica", "volcano eruptions", "guitar chords")
OFF_TOPIC += ("wifi router", "measles symptoms", "chess openings", "knitting socks", "dinosaur fossils")


class Vectors:
    def __init__(self, source, folder):
        self._embedder = Embedder(source, folder, "benchmark", AsyncExitStack())
        self._paths = (folder / str(number) for number in count())

    async def embed(self, texts, passages=False, quietly=False):
        return await self._embedder.embed(texts, next(self._paths), Watchers(), passages=passages)


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def holding(phrase):
    return lambda passage: phrase.lower() in " ".join(passage.text.replace("-\n", "").split()).lower()


async def searches(model, sources, queries):
    """For each query, the five passages by BM25 and the five by both."""
    parts = parts_of([passage for source in sources for passage in passages_of(source)])
    vectors, found = await model.embed(parts.texts, passages=True), []
    for query in queries:
        passages, by_words = score_by_words(query, sources)
        near = parts.nearness(vectors, (await model.embed([query, *UNRELATED]))[:])
        both = [passage for _, passage in fused(query, passages, by_words, near, 5)]
        found.append(([passages[place] for place in best_first(by_words, 5)], both))
    return found


async def compare(name, model, sources, cases):
    found = await searches(model, sources, [query for query, _ in cases])
    line = f"{name:<34} of {len(cases):>3}"
    for side, who in enumerate(("BM25", "both")):
        first, five = (
            sum(any(map(right, hits[side][:most])) for (_, right), hits in zip(cases, found, strict=True))
            for most in (1, 5)
        )
        line += f"   {who}: first {first:>3}, among five {five:>3}"
    print(line, flush=True)


async def main(model):
    dice = random.Random(1)
    sources = [Source(name, extract(DATA / "documents" / name, name)) for name in DOCUMENTS]
    questions = read(Path(__file__).with_name("search_questions.csv"))
    for name, column in (("Questions in other words", "question"), ("The same in French, untranslated", "french")):
        await compare(name, model, sources, [(each[column], holding(each["phrase"])) for each in questions])
    text = " ".join(source.document.text for source in sources)
    for name, pattern in (("Numbers and codes", r"\b[\w–-]*\d[\d,–-]{3,}\w\b"), ("Names", r"\b[A-Z][a-z]{6,}\b")):
        rare = dice.sample([each for each, times in Counter(re.findall(pattern, text)).items() if times == 1], 40)
        wordings = zip(rare, ["{}", "What does it say about {}?"] * 20, strict=True)
        await compare(name, model, sources, [(wording.format(each), holding(each)) for each, wording in wordings])
    empty = [sum(not hits for hits in side) for side in zip(*await searches(model, sources, OFF_TOPIC), strict=True)]
    print(f"Off the topic, nothing found       of {len(OFF_TOPIC):>3}   BM25: {empty[0]}   both: {empty[1]}")

    train, test = (read(DATA / "labelled" / f"banking77-{split}.csv") for split in ("train", "test"))
    known, asked = dice.sample(train, 770), dice.sample(test, 300)
    cases = [(row["text"], lambda hit, row=row: known[hit.page - 1]["category"] == row["category"]) for row in asked]
    messages = [Source("messages", paged("txt", [row["text"] for row in known]))]
    await compare("BANKING77, a message of one intent", model, messages, cases)

    master = MasterList(row["category"].replace("_", " ") for row in train)
    texts = [row["text"] for row in asked]
    spelt = master.shortlists(texts)
    for who, lists in (("spelling", spelt), ("both", await NamesByMeaning(master.names).widen(texts, spelt, model))):
        right = sum(
            row["category"].replace("_", " ") in each.candidates for row, each in zip(asked, lists, strict=True)
        )
        size = sum(len(each.candidates) for each in lists) / len(lists)
        print(f"Lookup of the intent's name, by {who}: listed for {right} of {len(asked)}, among {size:.1f} names")


if __name__ == "__main__":
    chosen = sys.argv[1] if sys.argv[1:] else ENGLISH
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Vectors(Path(chosen) if Path(chosen).is_dir() else chosen, Path(scratch))))
