"""A group is the writes of one run that are committed atomically. This module turns it into table rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from django.db import models

from designer.fields import dump_json
from runs.journal.events import NewEvent
from runs.journal.records import AnsweredRow, Saved, SendRecord
from runs.journal.trace import stored_id
from runs.models import ModelRequest, PromptPart, RowRecord, SavedAnswer, SavedResult, Send
from runs.shapes import AskedQuestion

Rows = list[tuple[Any, ...]]


class Table(NamedTuple):
    model: type[models.Model]
    columns: tuple[str, ...]
    replacing: tuple[str, ...] = ()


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
_SENDS = Table(Send, ("run_id", *SendRecord._fields), ("run_id", "key"))
_ROWS = Table(RowRecord, ("run_id", "batch", *AnsweredRow._fields), ("run_id", "batch", "number"))


@dataclass
class Group:
    run_id: UUID
    attempt: int
    events: list[NewEvent] = field(default_factory=list)
    requests: list[RequestRecord] = field(default_factory=list)
    prompt_parts: dict[str, str] = field(default_factory=dict)
    rows: list[tuple[str, AnsweredRow]] = field(default_factory=list)
    uncorrected: list[tuple[str, int]] = field(default_factory=list)  # rows that lose their corrections
    answers: dict[str, Saved] = field(default_factory=dict)
    results: dict[str, tuple[str, str, bool, bool]] = field(default_factory=dict)
    sends: dict[str, SendRecord] = field(default_factory=dict)
    questions: list[AskedQuestion] = field(default_factory=list)
    run_fields: dict[str, Any] = field(default_factory=dict)
    first_seq: int = 0  # where its events went when it was last tried

    def followed_by(self, groups: Iterable["Group"]) -> "Group":
        whole = Group(self.run_id, self.attempt)
        for group in (self, *groups):
            whole.events += group.events
            whole.requests += group.requests
            whole.prompt_parts |= group.prompt_parts
            whole.rows += group.rows
            whole.uncorrected += group.uncorrected
            whole.answers |= group.answers
            whole.results |= group.results
            whole.sends |= group.sends
            whole.questions += group.questions
            whole.run_fields |= group.run_fields
        return whole

    def tables(self) -> dict[Table, Rows]:
        run = stored_id(self.run_id)
        return {
            _REQUESTS: [(run, *record) for record in self.requests],
            _PARTS: [(run, key, text) for key, text in self.prompt_parts.items()],
            _ANSWERS: [(key, run, saved.request, dump_json(saved.value)) for key, saved in self.answers.items()],
            _RESULTS: [(run, key, *result) for key, result in self.results.items()],
            _SENDS: [(run, *record) for record in self.sends.values()],
            _ROWS: [(run, batch, *_stored(row)) for batch, row in self.rows],
        }


def _stored(row: AnsweredRow) -> tuple[Any, ...]:
    cells, answer = dump_json(row.cells), dump_json(row.answer)
    return row.number, cells, answer, _or_null(row.error), row.key, row.request, row.reused, _or_null(row.warning)


def _or_null(value: Any) -> str | None:
    return None if value is None else dump_json(value)
