"""Embedding BANKING77's 13,083 messages beside a plain loop, or a million rows from the simulator.

uv run python -m tests.benchmarks.embedding [HUB_REPOSITORY_OR_FOLDER | million]
"""

import asyncio
import csv
import os
import resource
import sys
import tempfile
import time
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

import numpy as np

from designer.llm.embeddings import sources
from designer.llm.embeddings.embedder import Embedder, Watchers
from designer.llm.embeddings.onnx_model import OnnxModel, read_folder
from designer.llm.target import Target
from designer.llm.types import Model
from tests.support.simulator import running_simulator

LABELLED = Path(__file__).resolve().parents[3] / "shared" / "data" / "labelled"
PLAIN_BATCH = 32


@contextmanager
def timed(what):
    started, cpu = time.monotonic(), sum(os.times()[:4])
    yield
    print(f"{what:<38} {time.monotonic() - started:6.1f} s {sum(os.times()[:4]) - cpu:6.1f} CPU s", flush=True)


async def embed(source, texts, folder):
    async with AsyncExitStack() as stack:
        return await Embedder(source, folder / "kept", "benchmark", stack).embed(texts, folder / "result", Watchers())


def banking(name, folder):
    model = Path(name) if Path(name).is_dir() else sources.on_disk(name) or sources.download(name)
    train, test = rows_of("train"), rows_of("test")
    texts = [row["text"] for row in train + test]
    for what in ("Branchline", "The same again"):
        with timed(what):
            vectors = asyncio.run(embed(model, texts, folder))
    print(f"The child's peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10} MB")
    with timed(f"Unsorted batches of {PLAIN_BATCH}, on one thread"):
        plain = OnnxModel(read_folder(name, model))
        tokens = [plain._tokenizer.encode(text, padding=None).ids for text in texts]
        for start in range(0, len(tokens), PLAIN_BATCH):
            plain._run(tokens[start : start + PLAIN_BATCH])
    known, asked = vectors[: len(train)], vectors[len(train) :]
    labels = np.array([row["category"] for row in train + test])
    right = labels[(asked @ known.T).argmax(axis=1)] == labels[len(train) :]
    print(f"A test message's nearest training message has its label: {right.mean():.1%}")


def rows_of(split):
    with (LABELLED / f"banking77-{split}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def million(folder):
    with running_simulator() as simulator:
        source = Target(Model("sim", simulator.url, "sim"), simulator.url)
        for what in ("A million texts", "The same again"):
            with timed(what):
                vectors = asyncio.run(embed(source, (f"Order {number} is late" for number in range(10**6)), folder))
    assert sum(len(block) for _, block in vectors.blocks()) == 10**6
    kept = sum(path.stat().st_size for path in (folder / "kept").iterdir())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"Peak memory {peak} MB, against {len(vectors) * vectors.size * 4 >> 20} MB as floats. {kept >> 20} MB kept")


if __name__ == "__main__":
    chosen = sys.argv[1] if sys.argv[1:] else sources.ENGLISH
    with tempfile.TemporaryDirectory() as scratch:
        million(Path(scratch)) if chosen == "million" else banking(chosen, Path(scratch))
