"""The heavy parts, with their large arguments in files, so that each can run in a child process."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from designer import heavy
from designer.llm.embeddings.vectors import Vectors
from runs.steps.learning import teaching
from runs.steps.learning.classifier import Classifier, Guesses
from runs.steps.learning.features import Array, Describer, blocks, with_neighbours
from runs.steps.learning.teaching import Lesson, Pool


def read_texts(path: Path) -> Iterator[str]:
    with path.open() as file:
        yield from map(json.loads, file)


def describe(texts: Path, vectors: Vectors | None, features: Path, is_whole_file: bool) -> Describer:
    """Writes the pool's features. Rows outside a pool would have no neighbours, so then none has."""
    listed = list(read_texts(texts))
    matrix = _matrix(vectors, slice(None), len(listed))
    describer = Describer.fitted(listed, matrix)
    described = describer.describe(listed, matrix)
    with features.open("wb") as file:
        np.save(file, with_neighbours(described) if is_whole_file else described)
    return describer


def next_lesson(last: Lesson, pool: Pool, features: Path, labels: Array, allowed: int) -> Lesson:
    return teaching.next_lesson(last, pool, np.load(features), labels, allowed, np.random.default_rng())


def guess(texts: Path, count: int, vectors: Vectors | None, describer: Describer, classifier: Classifier) -> Guesses:
    lines, found = read_texts(texts), []
    for block in blocks(count):
        heavy.report(block.start, count)
        listed = list(islice(lines, block.stop - block.start))
        found.append(classifier.guess(describer.describe(listed, _matrix(vectors, block, len(listed)))))
    return Guesses(*map(np.concatenate, zip(*found, strict=True)))


def _matrix(vectors: Vectors | None, rows: slice, count: int) -> Array:
    return np.zeros((count, 0), np.float32) if vectors is None else vectors[rows]
