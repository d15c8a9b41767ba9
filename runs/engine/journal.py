"""Everything that a run writes while it runs, committed in groups and fenced by its attempt number."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from designer.definition.values import fingerprint
from designer.fields import dump_json
from runs.engine.commits import Rows, Table, Writes, commit
from runs.engine.database import query
from runs.engine.events import NewEvent, stored_id
from runs.engine.results import Row, Saved
from runs.models import ModelRequest, PromptPart, RowRecord, SavedAnswer, SavedResult

# One commit a row costs about ten times the CPU of a group, and a crash loses no more than this much.
_GROUP_SECONDS = 0.05
_KEYS_A_QUERY = 900


class RequestRecord(NamedTuple):
    id: str
    step: str
    model: str
    rows: int
    prompt: str
    reply: str | None
    error: str | None
    seconds: float
    prompt_tokens: int
    completion_tokens: int
    cost: float | None


_REQUESTS = Table(ModelRequest, ("run_id", *RequestRecord._fields))
_PARTS = Table(PromptPart, ("run_id", "key", "content"), ("run_id", "key"))
_ANSWERS = Table(SavedAnswer, ("key", "run_id", "request", "value"), ("key",))
_RESULTS = Table(SavedResult, ("run_id", "key", "step", "value", "whole_step", "unfinished"), ("run_id", "key"))
_ROWS = Table(RowRecord, ("run_id", "batch", *Row._fields), ("run_id", "batch", "number"))


@dataclass
class _Group:
    events: list[NewEvent] = field(default_factory=list)
    requests: list[RequestRecord] = field(default_factory=list)
    prompt_parts: dict[str, str] = field(default_factory=dict)
    rows: list[tuple[str, Row]] = field(default_factory=list)
    answers: dict[str, Saved] = field(default_factory=dict)
    results: dict[str, tuple[str, str, bool, bool]] = field(default_factory=dict)
    questions: list[dict[str, Any]] = field(default_factory=list)
    run_fields: dict[str, Any] = field(default_factory=dict)


class Journal:
    def __init__(self, run_id: UUID, attempt: int, listener: Callable[[NewEvent], None] | None = None) -> None:
        self.run_id, self.attempt, self._listener = run_id, attempt, listener
        self._pending = _Group()
        self._dirty = asyncio.Event()
        self._writing = asyncio.Lock()
        self._part_keys: dict[str, str] = {}

    def _group(self) -> _Group:
        self._dirty.set()
        return self._pending

    def emit(self, event: NewEvent) -> None:
        self._group().events.append(event)
        if self._listener:
            self._listener(event)

    def update_run(self, **fields: Any) -> None:
        self._group().run_fields.update(fields)

    def open_question(self, question: dict[str, Any]) -> None:
        self._group().questions.append(question)

    def add_request(self, record: RequestRecord) -> None:
        self._group().requests.append(record)

    def share(self, content: Any) -> str:
        """Keep a part of a prompt once, and give the key by which requests refer to it."""
        text = dump_json(content)
        if text not in self._part_keys:
            self._part_keys[text] = key = fingerprint(text)
            self._group().prompt_parts[key] = text
        return self._part_keys[text]

    def add_row(self, batch: str, row: Row) -> None:
        self._group().rows.append((batch, row))

    def save_answer(self, key: str, value: Any, request: str) -> None:
        self._group().answers[key] = Saved(value, request, earlier=False)

    def save_result(
        self, key: str, step: str, value: Any, *, whole_step: bool = False, unfinished: bool = False
    ) -> None:
        self._group().results[key] = (step, dump_json(value), whole_step, unfinished)

    @property
    def backlog(self) -> int:
        return len(self._pending.rows)

    async def saved_answers(self, keys: list[str]) -> dict[str, Saved]:
        def read() -> dict[str, Saved]:
            found = {}
            for start in range(0, len(keys), _KEYS_A_QUERY):
                answers = SavedAnswer.objects.filter(key__in=keys[start : start + _KEYS_A_QUERY])
                for key, value, request, run in answers.values_list("key", "value", "request", "run_id"):
                    found[key] = Saved(value, request, earlier=run != self.run_id)
            return found

        # While the lock is held, each answer is either in the database or still pending.
        async with self._writing:
            stored = await query(read)
            return stored | {key: self._pending.answers[key] for key in keys if key in self._pending.answers}

    async def saved_result(self, key: str) -> Any:
        if key in self._pending.results:
            await self.flush()
        async with self._writing:
            return await query(
                SavedResult.objects.filter(run_id=self.run_id, key=key).values_list("value", flat=True).first
            )

    async def keep_writing(self) -> None:
        while True:
            await self._dirty.wait()
            await self.flush()  # after a quiet spell, at once
            await asyncio.sleep(_GROUP_SECONDS)

    async def flush(self) -> None:
        # Shielded, so that a step that is cancelled meanwhile doesn't take the group with it.
        await asyncio.shield(self._flush())

    async def _flush(self) -> None:
        async with self._writing:
            if self._dirty.is_set():
                group, self._pending = self._pending, _Group()
                self._dirty.clear()
                await query(lambda: self._write(group))

    def _write(self, group: _Group) -> None:
        # All that can be is made ready first, since other runs wait while this one writes.
        run = stored_id(self.run_id)
        requests = [(run, *record) for record in group.requests]
        parts = [(run, key, text) for key, text in group.prompt_parts.items()]
        answers = [(key, run, saved.request, dump_json(saved.value)) for key, saved in group.answers.items()]
        results = [(run, key, *result) for key, result in group.results.items()]
        rows = [
            (run, batch, row.number, dump_json(row.cells), dump_json(row.answer), _or_null(row.error), *row[4:])
            for batch, row in group.rows
        ]
        fields = group.run_fields | ({"recoveries": 0} if answers or results else {})
        tables: dict[Table, Rows] = {
            _REQUESTS: requests,
            _PARTS: parts,
            _ANSWERS: answers,
            _RESULTS: results,
            _ROWS: rows,
        }
        commit(Writes(self.run_id, self.attempt, fields, group.events, group.questions, tables))


def _or_null(value: Any) -> str | None:
    return None if value is None else dump_json(value)
