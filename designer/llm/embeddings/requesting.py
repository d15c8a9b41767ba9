"""Gets a job's vectors from a connection, a few requests at a time."""

import asyncio
import re
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

from designer.llm.embeddings.job import Job
from designer.llm.embeddings.sources import VARIABLE, NoEmbeddings
from designer.llm.embeddings.vectors import pack
from designer.llm.types import ModelError, Observer, RequestFailed

if TYPE_CHECKING:
    from designer.llm.client import Client

_TEXTS_A_REQUEST, _CHARACTERS_A_REQUEST = 96, 24_000  # Gemini takes 100 texts
_REQUESTS_AT_ONCE = 8
_SHORTEST_CUT = 100  # characters
_RESUME = re.compile(r" Resume [^.]*\.$")


async def request_all(
    job: Job, client: "Client", observer: Callable[[], Observer], progress: Callable[[int], None]
) -> None:
    done = 0
    failures: list[Exception] = []

    async def ask(ids: list[int], texts: list[str]) -> None:
        try:
            vectors = await client.embed(texts, observer())
        except RequestFailed as failure:
            if failure.kind != "too_long" or sum(map(len, texts)) < _SHORTEST_CUT:
                raise
            if half := len(texts) // 2:
                await ask(ids[:half], texts[:half])
                await ask(ids[half:], texts[half:])
            else:
                await ask(ids, [texts[0][: len(texts[0]) // 2]])
        else:
            await asyncio.shield(asyncio.to_thread(job.save, ids, pack(vectors)))

    async def work() -> None:
        nonlocal done
        while not failures and (window := next(windows, None)):
            try:
                if ids := await asyncio.to_thread(job.still_missing, list(window)):
                    await ask(ids, [window[each] for each in ids])
            except Exception as error:  # raised below: the requests in flight are paid for, so they finish first
                failures.append(error)
            else:
                progress(done := done + len(window))

    with closing(job.windows(_TEXTS_A_REQUEST, _CHARACTERS_A_REQUEST)) as windows:
        await asyncio.gather(*(work() for _ in range(_REQUESTS_AT_ONCE)))
    if failures and isinstance(failures[0], ModelError | RequestFailed):
        reason = _RESUME.sub("", str(failures[0]))  # most runs go on without it, and leave nothing to resume
        raise NoEmbeddings(f"The embedding model in {VARIABLE}, {client.model.name}, failed. {reason}")
    if failures:
        raise failures[0]
