"""Committing what runs have gathered. On SQLite, the runs of one process that are ready together share a commit."""

import threading
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

from django.db import Error, connection, models, transaction

from runs.engine.database import insert
from runs.engine.events import EVENT_COLUMNS, NewEvent, event_rows, stored_id
from runs.models import Event, Run

Rows = list[tuple[Any, ...]]


class Replaced(Exception):
    """Another attempt has taken the run over, so this one may write nothing more."""


class Table(NamedTuple):
    model: type[models.Model]
    columns: tuple[str, ...]
    replacing: tuple[str, ...] = ()


@dataclass(eq=False)
class Writes:
    run_id: UUID
    attempt: int
    run_fields: dict[str, Any]
    events: list[NewEvent]
    questions: list[dict[str, Any]]
    rows: dict[Table, Rows]
    accepted: bool | None = None  # None until it has been tried


_ready: deque[Writes] = deque()
# SQLite has one writer at a time, and makes the others sleep ever longer. Here they queue instead.
_writer = threading.Lock()


def commit(writes: Writes) -> None:
    if connection.vendor != "sqlite":
        _commit([writes])
    else:
        _ready.append(writes)
        with _writer:
            together = [_ready.popleft() for _ in range(len(_ready))] if writes in _ready else []
            if len(together) > 1:
                with suppress(Error):  # then each tries alone, so that only a run's own fault can fail it
                    _commit(together)
            if writes.accepted is None:
                _commit([writes])
    if not writes.accepted:
        raise Replaced


def _commit(together: list[Writes]) -> None:
    merged: defaultdict[Table, Rows] = defaultdict(list)
    with transaction.atomic():
        lasts = [_fence(writes) for writes in together]
        for writes, last in zip(together, lasts, strict=True):
            if last is not None:
                merged[Table(Event, EVENT_COLUMNS)] += event_rows(writes.run_id, last, writes.events)
                for table, rows in writes.rows.items():
                    merged[table] += rows
                for question in writes.questions:
                    _open(writes.run_id, question)
        for table, rows in merged.items():
            insert(table.model, table.columns, rows, replacing=table.replacing)
    for writes, last in zip(together, lasts, strict=True):
        writes.accepted = last is not None


def _fence(writes: Writes) -> int | None:
    """Update the run if it is still this attempt's, and give the `seq` that the new events follow.

    This is `Run.objects.held(...).update(...)`, which took longer to build than the whole group takes to write.
    """
    run, table, fields = stored_id(writes.run_id), Run._meta.db_table, writes.run_fields
    changes = "".join(f", {name} = %s" for name in fields)
    values = [getattr(Run, name).field.get_db_prep_value(value, connection) for name, value in fields.items()]
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {table} SET last_seq = last_seq + %s{changes} WHERE id = %s AND attempt = %s AND status = %s",
            [len(writes.events), *values, run, writes.attempt, Run.Status.RUNNING.value],
        )
        if not cursor.rowcount:
            return None
        cursor.execute(f"SELECT last_seq FROM {table} WHERE id = %s", [run])
        return int(cursor.fetchone()[0]) - len(writes.events)


def _open(run_id: UUID, question: dict[str, Any]) -> None:
    # Read afresh: an answer may have closed another question since this attempt began.
    run = Run.objects.filter(pk=run_id)
    others = [other for other in run.get().questions if other["step"] != question["step"]]
    run.update(questions=[*others, question])
