"""Buffers all that a run writes while it runs. Writes with no `await` between them are committed together."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any
from uuid import UUID

from designer.definition.values import fingerprint
from designer.fields import dump_json
from runs.journal.database import query
from runs.journal.events import NewEvent
from runs.journal.groups import Group, RequestRecord
from runs.journal.records import AnsweredRow, Saved, SendRecord
from runs.journal.writer import Outbox, writer_for_a_run
from runs.models import SavedAnswer, SavedResult
from runs.shapes import AskedQuestion

_KEYS_A_QUERY = 900


class Journal:
    def __init__(self, run_id: UUID, attempt: int, listener: Callable[[NewEvent], None] | None = None) -> None:
        self.run_id, self.attempt, self._listener = run_id, attempt, listener
        self._writer, self._outbox = writer_for_a_run(), Outbox()
        self._pending: Group | None = None
        self._part_keys: dict[str, str] = {}

    def _group(self) -> Group:
        if self._pending is None:
            asyncio.get_running_loop().call_soon(self._hand_over)
            self._pending = Group(self.run_id, self.attempt)
        return self._pending

    def _hand_over(self) -> None:
        if self._pending:
            self._writer.take(self._outbox, self._pending)
            self._pending = None
            self.give_way()

    def give_way(self) -> None:
        """Pause briefly for the writer, so that finished work is saved before more is started."""
        self._writer.give_way()

    def _unwritten(self) -> list[Group]:
        """Oldest first. Anything written before this call is either in the result or in the database."""
        return [*self._outbox.groups.copy(), *([self._pending] if self._pending else [])]

    def emit(self, event: NewEvent) -> None:
        self._group().events.append(event)
        if self._listener:
            self._listener(event)

    def update_run(self, **fields: Any) -> None:
        self._group().run_fields.update(fields)

    def open_question(self, question: AskedQuestion) -> None:
        self._group().questions.append(question)

    def add_request(self, record: RequestRecord) -> None:
        self._group().requests.append(record)

    def share(self, content: Any) -> str:
        """Store a part of a prompt once, and return the key by which requests refer to it."""
        text = dump_json(content)
        if text not in self._part_keys:
            self._part_keys[text] = key = fingerprint(text)
            self._group().prompt_parts[key] = text
        return self._part_keys[text]

    def add_row(self, batch: str, row: AnsweredRow) -> None:
        self._group().rows.append((batch, row))

    def drop_corrections(self, batch: str, number: int) -> None:
        self._group().uncorrected.append((batch, number))

    def record_send(self, record: SendRecord) -> None:
        self._group().sends[record.key] = record

    def save_answer(self, key: str, value: Any, request: str) -> None:
        self._group().answers[key] = Saved(value, request, earlier=False)

    def save_result(
        self, key: str, step: str, value: Any, *, whole_step: bool = False, unfinished: bool = False
    ) -> None:
        self._group().results[key] = (step, dump_json(value), whole_step, unfinished)

    @property
    def backlog(self) -> int:
        return sum(len(group.rows) for group in self._unwritten())

    async def saved_answers(self, keys: list[str]) -> dict[str, Saved]:
        def read() -> dict[str, Saved]:
            found = {}
            for start in range(0, len(keys), _KEYS_A_QUERY):
                answers = SavedAnswer.objects.filter(key__in=keys[start : start + _KEYS_A_QUERY])
                for key, value, request, run in answers.values_list("key", "value", "request", "run_id"):
                    found[key] = Saved(value, request, earlier=run != self.run_id)
            return found

        wanted = set(keys)
        unwritten = {key: group.answers[key] for group in self._unwritten() for key in group.answers.keys() & wanted}
        return await query(read) | unwritten

    async def saved_result(self, key: str) -> Any:
        if any(key in group.results for group in self._unwritten()):
            await self.flush()
        return await query(
            SavedResult.objects.filter(run_id=self.run_id, key=key).values_list("value", flat=True).first
        )

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """A write that fails interrupts the block with its error. However the block ends, the rest is written."""
        with self._writer.serving(self._outbox):
            try:
                async with asyncio.TaskGroup() as tasks:
                    watcher = tasks.create_task(self._raise_on_failure())
                    yield
                    watcher.cancel()
            finally:
                await self._catch_up()

    async def flush(self) -> None:
        await self._catch_up()
        if self._outbox.error:
            raise self._outbox.error

    async def _catch_up(self) -> None:
        self._hand_over()
        if self._outbox.groups:
            await asyncio.wrap_future(self._writer.hurry(self._outbox))

    async def _raise_on_failure(self) -> None:
        await asyncio.wrap_future(self._outbox.failed)
        await self.flush()
