"""Works out a Ranking. Texts and vectors stay on disk, and memory holds a few numbers for each row."""

import json
import shutil
import tempfile
import threading
from array import array
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
from django.db import connections
from django.db.models import QuerySet

from designer import heavy
from designer.llm.embeddings.sources import NoEmbeddings
from runs.engine.embedding import embed_outside
from runs.engine.purging import delete_gradually
from runs.engine.state import scratch_folder
from runs.models import Ranking, RowRank, Run
from runs.pages.grid.batches import Batch
from runs.pages.grid.neighbours import VectorsOf, Votes, candidates_among, count_votes
from runs.steps.likeness import WordSpace, gist, wording

_ROWS_A_QUERY = 2_000
_TELL_SECONDS = 0.5


class Replaced(Exception):
    """The ranking was started again, or its run was deleted."""


class Sorting:
    """Rows with the same words and labels are one kind, and only kinds are compared."""

    def __init__(self, batch: Batch, ranking: Ranking, held: QuerySet[Ranking]) -> None:
        self._batch, self._ranking, self._held = batch, ranking, held
        self._numbers, self._kinds = array("q"), array("q")  # of each row; the kind of a failed one is -1
        self._firsts, self._offsets, self._labels = array("q"), array("q"), array("i")  # of each kind
        self._codes: dict[str, int] = {}
        self._why_words = ""
        self._progress = ("", 0, 0)

    def run(self) -> None:
        run, ranking = self._batch.run, self._ranking
        delete_gradually(run.ranks.filter(batch=ranking.batch, attempt__lt=ranking.attempt))
        for leftover in scratch_folder().glob(f"{ranking.pk}.*"):  # of an attempt that crashed
            shutil.rmtree(leftover, ignore_errors=True)
        with (
            tempfile.TemporaryDirectory(dir=scratch_folder(), prefix=f"{ranking.pk}.") as folder,
            Path(folder, "texts").open("w+b") as texts,
        ):
            self._read(texts)
            votes = self._compare(texts, Path(folder, "vectors")) if self._firsts else None
        ranks, doubted, done = self._ranks(votes), 0, 0
        while some := list(islice(ranks, _ROWS_A_QUERY)):
            self._tell("Saving the order", done, len(self._numbers))
            RowRank.objects.bulk_create(some)
            doubted, done = doubted + sum(each.is_doubted for each in some), done + len(some)
        self._held.update(status=Run.Status.COMPLETED, doubted=doubted, message=self._why_words)

    def _tell(self, message: str, done: int, total: int) -> None:
        if not self._held.update(message=message, done=done, total=total):
            raise Replaced

    def _read(self, texts: IO[bytes]) -> None:
        batch, kinds, last = self._batch, dict[int, int](), 0
        rows = batch.rows.order_by("number").values_list("number", "cells", "answer")
        while records := list(rows.filter(number__gt=last)[:_ROWS_A_QUERY]):
            self._tell("Reading the rows", len(self._numbers), batch.counts["all"])
            for last, cells, answer in records:
                self._numbers.append(last)
                if not answer:
                    self._kinds.append(-1)
                    continue
                sent = [cells[at] for at in batch.sent]
                labels = [self._codes.setdefault(answer[0][at], len(self._codes)) for at in batch.label_columns]
                self._kinds.append(kind := kinds.setdefault(hash((wording(sent), *labels)), len(kinds)))
                if kind == len(self._firsts):
                    self._firsts.append(last)
                    self._labels.extend(labels)
                    self._offsets.append(texts.tell())
                    texts.write(json.dumps(gist(sent)).encode() + b"\n")

    def _compare(self, texts: IO[bytes], scratch: Path) -> Votes:
        """In a thread, since embedding reports its progress from an event loop, where the ORM may not be used."""
        left = threading.Event()

        def work() -> Votes:
            labels = np.array(self._labels).reshape(len(self._firsts), -1)
            candidates = candidates_among(labels)
            try:
                with heavy.cancelled_when(left.is_set):
                    vectors_of = self._vectors(texts, candidates, scratch)
                    heavy.listener.set(self._listener("Comparing the rows"))
                    return count_votes(labels, vectors_of, candidates)
            finally:
                connections.close_all()

        self._progress = ("Loading the embedding model", 0, 0)
        with ThreadPoolExecutor(1) as pool:
            try:
                future = pool.submit(work)
                while not wait([future], _TELL_SECONDS).done:
                    self._tell(*self._progress)
                return future.result()
            finally:
                left.set()

    def _listener(self, message: str) -> heavy.Listener:
        def hear(done: int, total: int) -> None:
            self._progress = (message, done, total)

        return hear

    def _vectors(self, texts: IO[bytes], candidates: np.ndarray, scratch: Path) -> VectorsOf:
        def text_of(kind: int) -> str:
            texts.seek(self._offsets[kind])
            return str(json.loads(texts.readline()))

        try:
            every = map(text_of, range(len(self._firsts)))
            hear = self._listener("Reading the rows for their meaning")
            return embed_outside(self._batch.run, every, scratch, hear).__getitem__
        except NoEmbeddings as reason:
            self._why_words = str(reason)
        words = WordSpace(list(map(text_of, candidates)))
        return lambda kinds: words.vectors(list(map(text_of, kinds)))

    def _ranks(self, votes: Votes | None) -> Iterator[RowRank]:
        """Doubted rows come first, then their copies, then the rest. Rows that failed or were corrected come last."""
        batch, names = self._batch, list(self._codes)
        numbers, kinds, firsts = np.array(self._numbers), np.array(self._kinds), np.array(self._firsts)
        corrected = list(batch.corrections.filter(pending=False).values_list("number", flat=True))
        judged = np.flatnonzero((kinds >= 0) & ~np.isin(numbers, corrected))
        doubt, group = np.zeros(len(numbers)), np.full(len(numbers), 3)
        if votes:
            doubt[judged] = votes.doubt[kinds[judged]]
            group[judged] = np.where(doubt[judged] > 0, numbers[judged] != firsts[kinds[judged]], 2)
        sizes = np.bincount(kinds[kinds >= 0])
        place = {"run_id": batch.run.pk, "batch": batch.span, "attempt": self._ranking.attempt}
        for position, at in enumerate(np.lexsort((-doubt, group))):
            rank, kind = RowRank(**place, rank=position, number=int(numbers[at])), kinds[at]
            if votes and group[at] < 3:
                rank.column = batch.columns[batch.label_columns[votes.column[kind]]].name
                rank.compared, rank.agreeing = int(votes.compared[kind]), int(votes.agreeing[kind])
                rank.nearest = [self._firsts[other] for other in votes.nearest[kind].tolist() if other >= 0]
                if doubt[at] > 0:
                    rank.is_doubted, rank.copies = True, int(sizes[kind]) - 1
                    rank.rival, rank.rivals = names[votes.rival[kind]], int(votes.rivals[kind])
            yield rank
