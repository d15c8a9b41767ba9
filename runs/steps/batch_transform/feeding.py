"""Streams rows to the model, with only a window of them in memory. Cached and duplicate rows need no request."""

import asyncio
import os
from collections import deque
from collections.abc import Iterator
from typing import Protocol

from designer.definition.values import decode, encode
from designer.wording import counted
from runs.journal.records import Saved
from runs.steps.batch_transform.asking import Asker
from runs.steps.batch_transform.items import Item, Outcome
from runs.steps.batch_transform.job import Job, derived_key
from runs.steps.batch_transform.keeping import Kept
from runs.steps.batch_transform.source import Numbered
from runs.steps.contract.context import StepContext

_CHUNK_ROWS, _CHUNK_CHARACTERS = 500, 2**20
_WINDOW_ROWS, _WINDOW_CHARACTERS = 10_000, 2**24
# The client controls concurrency. These limits only keep its queue full.
_PACKS_AT_FIRST, _PACKS, _DOCUMENTS = 64, 160, 16


class Receiver(Protocol):
    def filled_by_hand(self, number: int) -> bool: ...

    def add(self, rows: list[Numbered], outcome: Outcome) -> None: ...


class Feeder:
    def __init__(self, job: Job, ctx: StepContext, ledger: Receiver, kept: Kept | None = None) -> None:
        self._job, self._ctx, self._ledger, self._kept = job, ctx, ledger, kept or Kept(job, ctx)
        self.asker = Asker(job, ctx, self._settle)
        self._open: dict[str, Item] = {}
        self._just_settled: list[str] = []
        self._waiting: deque[Item] = deque()
        self._rows = self._characters = self._packs = 0
        self._pack_done = asyncio.Event()
        # Failures are cached under keys derived from this. A resume resets it, so failed rows are retried. A rebuild
        # after a correction doesn't.
        self._round: str | None = None

    async def feed(self, rows: Iterator[Numbered], *, taper: bool = True) -> None:
        """Returns when all these rows have settled. `taper` spends a few requests on ending sooner."""
        self.asker.doubts.more_to_read = True
        self._round = await self._ctx.recall("round")
        packer = self.asker.packer
        async with asyncio.TaskGroup() as group:
            while chunk := await asyncio.to_thread(next_chunk, rows):
                await self._admit(chunk)
                # Hold back what may be the last rows until the next chunk is read, unless the window is too full to
                # read one.
                while len(self._waiting) >= packer.most_rows + packer.tail_rows or self._is_full():
                    await self._send_or_wait(group)
                await self._ctx.rows.catch_up()
            self.asker.doubts.more_to_read = False
            sizes = await self._last_sizes() if taper else []
            while self._waiting:
                if await self._send_or_wait(group, sizes[0] if sizes else None):
                    del sizes[:1]

    def note_smaller_packs(self) -> None:
        if (size := self.asker.packer.most_rows) < self._job.rows_per_request:
            self._ctx.note(f"Large requests kept failing, so later ones held {counted(size, 'row')}.")

    async def _last_sizes(self) -> list[int]:
        """Decided once the earlier packs have been sent, when it is known which rate limit delayed them."""
        packer = self.asker.packer
        if not (self._packs and packer.tail_rows):
            return []
        await asyncio.sleep(0)  # so that the newest packs have joined the queue
        rate = await self._ctx.token_rate()
        return packer.taper(len(self._waiting), self.asker.usage, rate) if rate else []

    def _is_full(self) -> bool:
        return self._rows > _WINDOW_ROWS or self._characters > _WINDOW_CHARACTERS

    async def _send_or_wait(self, group: asyncio.TaskGroup, size: int | None = None) -> bool:
        most = _DOCUMENTS if self._job.of_documents else _PACKS if self.asker.doubts.proven else _PACKS_AT_FIRST
        if slots := self._job.model.slots:
            most = min(most, 2 * slots)
        if self._waiting and self._packs < most:
            self._packs += 1
            group.create_task(self._answer(self.asker.packer.take(self._waiting, size)))
            return True
        self._pack_done.clear()
        await self._pack_done.wait()
        return False

    async def _answer(self, pack: list[Item]) -> None:
        await self.asker.answer(pack)
        self._packs -= 1
        self._pack_done.set()

    async def _admit(self, chunk: list[Numbered]) -> None:
        job = self._job
        # Drop settled items only now: the cache look-up below finds them, but would miss one that settles while it
        # runs.
        while self._just_settled:
            del self._open[self._just_settled.pop()]
        due = self._kept.due
        sent = [job.sent_cells(cells) for _, cells in chunk]
        keys = [job.row_key(row[0], cells) for row, cells in zip(chunk, sent, strict=True)]
        known = await self.known([key for key in dict.fromkeys(keys) if key not in self._open and key not in due])
        new = []
        for row, cells, key in zip(chunk, sent, keys, strict=True):
            item = self._open.get(key)
            if outcome := item.outcome if item else known.get(key):
                if not outcome.error:
                    self.asker.doubts.clear()
                self._ledger.add([row], outcome)
                continue
            if key not in due and self._ledger.filled_by_hand(row[0]):
                self._ledger.add([row], Outcome([], None, key))
                continue
            if item is None:
                item = self._open[key] = Item(key, cells, [])
                item.file = job.source.documents[row[0] - 1] if job.of_documents else None
                new.append(item)
            item.rows.append(row)
            self._rows += 1
            self._characters += _size(row)
        if job.lookups and not job.of_documents:
            for lookup in job.lookups:
                await lookup.shortlist(new, self._ctx)
            new = [item for item in new if not self.asker.settle_by_code(item)]
        if job.examples:
            await job.examples.attach(new, self._ctx)
        for item in new:
            job.prompts.write_entry(item)
        self._waiting += new

    async def known(self, keys: list[str]) -> dict[str, Outcome]:
        """This run's own answer or failure takes priority over another run's cached answer."""
        own = self._kept.find(keys)
        keys = [key for key in keys if key not in own]
        failures = {derived_key(self._round, key): key for key in keys} if self._round else {}
        found = await self._ctx.saved_answers([*keys, *failures])
        failed = {failures[key]: _outcome(key, saved) for key, saved in found.items() if key in failures}
        return {key: _outcome(key, saved) for key, saved in found.items() if key not in failures} | failed | own

    def _settle(self, item: Item, outcome: Outcome) -> None:
        outcome = self._kept.in_place_of(item, outcome) or self._saved(item, outcome)
        self._ledger.add(item.rows, outcome)
        self._rows -= len(item.rows)
        self._characters -= sum(map(_size, item.rows))
        item.outcome, item.rows, item.document, item.entry = outcome, [], None, ""
        self._just_settled.append(item.key)

    def _saved(self, item: Item, outcome: Outcome) -> Outcome:
        value: dict[str, object] = {"lines": encode(outcome.lines)}
        if outcome.error:
            if not self._round:
                self._round = os.urandom(16).hex()
                self._ctx.remember(self._round, "round", unfinished=True)
            outcome, value = outcome._replace(key=derived_key(self._round, item.key)), {"error": outcome.error}
        elif outcome.warning:
            value["warning"] = outcome.warning
        self._ctx.save_answer(outcome.key, value, outcome.request)
        return outcome


def _outcome(key: str, saved: Saved) -> Outcome:
    value = saved.value
    return Outcome(
        decode(value.get("lines", [])), value.get("error"), key, saved.request, saved.earlier, value.get("warning", "")
    )


def _size(row: Numbered) -> int:
    # Each cell costs memory beyond its characters, which matters in a table of 2,000 columns.
    return sum(map(len, row[1])) + 32 * len(row[1])


def next_chunk(rows: Iterator[Numbered]) -> list[Numbered]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += _size(row)
        if len(chunk) >= _CHUNK_ROWS or size >= _CHUNK_CHARACTERS:
            break
    return chunk
