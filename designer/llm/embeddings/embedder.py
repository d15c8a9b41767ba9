"""Gives a vector for each text, computing only those that aren't kept yet."""

import asyncio
import hashlib
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from designer import heavy
from designer.limits import OverLimit
from designer.llm.embeddings import sources
from designer.llm.embeddings.job import Job
from designer.llm.embeddings.onnx_model import ModelFiles, OnnxModel, read_folder, shared_model
from designer.llm.embeddings.requesting import request_all
from designer.llm.embeddings.sources import DEFAULT, ENGLISH, VARIABLE, NoEmbeddings
from designer.llm.embeddings.store import LAYOUT
from designer.llm.embeddings.vectors import Vectors
from designer.llm.local.catalog import size_in_words
from designer.llm.target import Target
from designer.llm.types import Model, Observer

if TYPE_CHECKING:
    from designer.llm.client import Client

T = TypeVar("T")
Source = Target | Path | str  # a connection's model, a folder, a hub repository, or "" for the default

_FEW_TEXTS, _FEW_BYTES = 512, 64_000  # not worth starting a process and loading the model again
_QUICK = 32  # texts that need no progress bar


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
            except NoEmbeddings as error:
                self._failure = str(error)
            except (sqlite3.DatabaseError, OSError) as error:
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
        space = hashlib.sha256(f"{LAYOUT} {identity}".encode()).hexdigest()[:24]
        job = Job(self._folder / f"{space}.sqlite3", result)
        try:
            ids, missing = await heavy.run(job.plan, texts, prefix, self._run, what="Embedding", small=True)

            def tell(done: int, total: int) -> None:
                if missing > _QUICK:
                    watchers.progress(done, total)

            if missing:
                tell(0, missing)
                if files:
                    await self._compute(job, files, missing, tell)
                else:
                    await self._request(job, missing, tell, watchers)
                tell(missing, missing)
        finally:
            with suppress(OSError):  # after a stop, a thread may still have it open
                job.waiting.unlink()
        size = await heavy.run(job.gather, ids, what="Embedding", small=True)
        return Vectors(result, len(ids), size, name, space)

    async def _find_files(self, source: Path | str, watchers: Watchers) -> ModelFiles:
        if not find_spec("onnxruntime"):  # it has no build for Intel Macs
            raise NoEmbeddings(f"No embedding model can run on this machine. Set {VARIABLE} to CONNECTION:MODEL.")
        if isinstance(source, Path):
            return read_folder(str(source), source)
        if source:
            return await _obtain(source, watchers)
        if sources.on_disk(DEFAULT) or not (sources.DEFAULT_FAILED.is_recent() and sources.on_disk(ENGLISH)):
            try:
                return await _obtain(DEFAULT, watchers)
            except NoEmbeddings as error:
                try:
                    await _obtain(ENGLISH, watchers)
                except NoEmbeddings:
                    raise error from None
                sources.DEFAULT_FAILED.note()
        self.notice = (
            "The multilingual embedding model could not be downloaded, so this run compared meanings with one that "
            f"knows only English ({Path(ENGLISH).name}). Set {VARIABLE} to choose another."
        )
        return await _obtain(ENGLISH, watchers)

    async def _compute(self, job: Job, files: ModelFiles, missing: int, tell: heavy.Listener) -> None:
        if missing > _FEW_TEXTS or job.waiting.stat().st_size > _FEW_BYTES:
            await _in_a_child(job.compute, files, missing, what="Embedding", progress=tell)
        else:
            self._loaded = self._loaded or await asyncio.to_thread(shared_model, files)
            await heavy.run(job.compute, self._loaded, missing, what="Embedding", small=True, progress=tell)

    async def _request(self, job: Job, missing: int, tell: heavy.Listener, watchers: Watchers) -> None:
        from designer.llm.client import connect

        assert isinstance(self.source, Target)
        client = self._client = self._client or await self._stack.enter_async_context(connect(self.source))
        await request_all(job, client, lambda: watchers.observer(client.model), lambda done: tell(done, missing))


async def _in_a_child(function: Callable[..., T], *arguments: object, what: str, progress: heavy.Listener) -> T:
    try:
        return await heavy.run(function, *arguments, what=what, progress=progress)
    except (heavy.Crashed, OverLimit) as error:
        raise NoEmbeddings(str(error)) from None


async def _obtain(name: str, watchers: Watchers) -> ModelFiles:
    def tell(done: int, total: int) -> None:
        watchers.status(f"Downloading the embedding model {Path(name).name} ({size_in_words(total)})", done, total)

    if not (folder := await asyncio.to_thread(sources.on_disk, name)):
        if sources.HUB_WAS_SILENT.is_recent():
            raise sources.hub_is_silent(name)
        watchers.status(f"Looking for the embedding model {Path(name).name}", None, None)
        folder = await _in_a_child(sources.download, name, what="Downloading the embedding model", progress=tell)
    return read_folder(name, folder)
