"""Gives a vector for each text, computing only those that aren't kept yet."""

import asyncio
import hashlib
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from designer import heavy
from designer.llm.embeddings import sources
from designer.llm.embeddings.job import Job
from designer.llm.embeddings.onnx_model import ModelFiles, OnnxModel, read_folder
from designer.llm.embeddings.sources import DEFAULT, ENGLISH, VARIABLE, NoEmbeddings
from designer.llm.embeddings.store import opened
from designer.llm.embeddings.vectors import Vectors, pack
from designer.llm.local.catalog import size_in_words
from designer.llm.target import Target
from designer.llm.types import Model, ModelError, Observer, RequestFailed

if TYPE_CHECKING:
    from designer.llm.client import Client

Source = Target | Path | str  # a connection's model, a folder, a hub repository, or "" for the default

_FEW = 32  # texts that aren't worth a process
_TEXTS_A_REQUEST, _CHARACTERS_A_REQUEST = 96, 24_000  # within every provider's limits
_REQUESTS_AT_ONCE = 8
_SHORTEST_CUT = 100


@dataclass(frozen=True)
class Watchers:
    status: Callable[[str, int | None, int | None], None] = lambda message, done, total: None  # a download, in bytes
    progress: heavy.Listener = lambda done, total: None  # in texts
    observer: Callable[[Model], Observer] = lambda model: Observer()  # one for each request


class Embedder:
    """For one run. `folder` is its owner's, so that nobody can tell from speed or cost what others have embedded."""

    def __init__(self, source: Source, folder: Path, run: str, stack: AsyncExitStack) -> None:
        self.source, self._folder, self._run, self._stack = source, folder, run, stack
        self.notice = ""
        self._turn = asyncio.Lock()  # two steps with the same texts then compute them once
        self._files: ModelFiles | None = None
        self._loaded: OnnxModel | None = None
        self._client: Client | None = None
        self._failure = ""

    async def embed(self, texts: Iterable[str], result: Path, watchers: Watchers, *, passages: bool = False) -> Vectors:
        """`texts` is read once, in a thread. Raises NoEmbeddings, and after that at once, without trying again."""
        async with self._turn:
            if self._failure:
                raise NoEmbeddings(self._failure)
            try:
                return await self._embed(texts, result, watchers, passages)
            except (NoEmbeddings, ModelError, RequestFailed, heavy.Crashed) as error:
                self._failure = str(error)
            except sqlite3.DatabaseError as error:
                self._failure = f"Embeddings could not be kept ({error}). Free some disk, or delete {self._folder}."
            raise NoEmbeddings(self._failure)

    async def _embed(self, texts: Iterable[str], result: Path, watchers: Watchers, passages: bool) -> Vectors:
        if isinstance(self.source, Target):
            files, model = None, self.source.model
            name, identity, prefix = model.name, f"{model.endpoint} {model.name}", ""
        else:
            files = self._files = self._files or await self._find_files(self.source, watchers)
            name, identity = Path(files.name).name, files.identity
            prefix = files.passage_prefix if passages else files.query_prefix
        space = hashlib.sha256(identity.encode()).hexdigest()[:24]
        job = Job(self._folder / f"{space}.sqlite3", result)
        try:
            ids, missing = await heavy.run(job.plan, texts, prefix, self._run, what="Embedding", small=True)

            def tell(done: int, total: int) -> None:
                if missing > _FEW:
                    watchers.progress(done, total)

            if missing:
                tell(0, missing)
                if files:
                    await self._compute(job, files, missing, tell)
                else:
                    await self._request(job, missing, tell, watchers)
                tell(missing, missing)
        finally:
            job.waiting.unlink(missing_ok=True)
        size = await heavy.run(job.gather, ids, what="Embedding", small=True)
        return Vectors(result, len(ids), size, name, space)

    # On this machine

    async def _find_files(self, source: Path | str, watchers: Watchers) -> ModelFiles:
        if isinstance(source, Path):
            return read_folder(str(source), source)
        if source:
            return await _obtain(source, watchers)
        if sources.on_disk(DEFAULT) or not (sources.default_failed_lately() and sources.on_disk(ENGLISH)):
            try:
                return await _obtain(DEFAULT, watchers)
            except NoEmbeddings as error:
                try:
                    await _obtain(ENGLISH, watchers)
                except NoEmbeddings:
                    raise error from None
                sources.note_that_default_failed()
        self.notice = (
            "The multilingual embedding model could not be downloaded, so this run compared meanings with one that "
            f"knows only English ({Path(ENGLISH).name}). Set {VARIABLE} to choose another."
        )
        return await _obtain(ENGLISH, watchers)

    async def _compute(self, job: Job, files: ModelFiles, missing: int, tell: heavy.Listener) -> None:
        if missing > _FEW:
            await heavy.run(job.compute, files, missing, what="Embedding", progress=tell)
        else:
            self._loaded = self._loaded or await asyncio.to_thread(OnnxModel, files)
            await heavy.run(job.compute, self._loaded, missing, what="Embedding", small=True)

    # From a connection

    async def _request(self, job: Job, missing: int, tell: heavy.Listener, watchers: Watchers) -> None:
        from designer.llm.client import connect

        assert isinstance(self.source, Target)
        client = self._client = self._client or await self._stack.enter_async_context(connect(self.source))
        windows, done = job.windows(_TEXTS_A_REQUEST, _CHARACTERS_A_REQUEST), 0
        failures: list[Exception] = []

        def save(ids: list[int], packed: list[bytes]) -> None:
            with opened(job.store) as store:
                store.save(ids, packed)

        async def ask(ids: list[int], texts: list[str]) -> None:
            try:
                vectors = await client.embed(texts, watchers.observer(client.model))
            except RequestFailed as failure:
                if failure.kind != "too_long" or sum(map(len, texts)) < _SHORTEST_CUT:
                    raise
                if half := len(texts) // 2:
                    await ask(ids[:half], texts[:half])
                    await ask(ids[half:], texts[half:])
                else:
                    await ask(ids, [texts[0][: len(texts[0]) // 2]])
            else:
                await asyncio.shield(asyncio.to_thread(save, ids, pack(vectors)))

        async def work() -> None:
            nonlocal done
            while not failures and (window := next(windows, None)):
                try:
                    await ask(list(window), list(window.values()))
                except (ModelError, RequestFailed) as error:  # the requests in flight are paid for, so they finish
                    failures.append(error)
                else:
                    tell(done := done + len(window), missing)

        try:
            await asyncio.gather(*(work() for _ in range(_REQUESTS_AT_ONCE)))
        finally:
            windows.close()
        if failures:
            raise NoEmbeddings(f"The embedding model in {VARIABLE}, {client.model.name}, failed. {failures[0]}")


async def _obtain(name: str, watchers: Watchers) -> ModelFiles:
    def tell(done: int, total: int) -> None:
        watchers.status(f"Downloading the embedding model {Path(name).name} ({size_in_words(total)})", done, total)

    if not (folder := await asyncio.to_thread(sources.on_disk, name)):
        watchers.status(f"Looking for the embedding model {Path(name).name}", None, None)
        folder = await heavy.run(sources.download, name, what="Downloading the embedding model", progress=tell)
    return read_folder(name, folder)
