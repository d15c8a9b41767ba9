"""Commits the write groups of several runs in one transaction, with each attempt number as a fencing token."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from django.db import connection, transaction

from runs.journal.database import insert
from runs.journal.groups import Group, Rows, Table
from runs.journal.trace import EVENT_COLUMNS, event_rows, stored_id
from runs.models import Correction, Event, Run, Send
from runs.shapes import AskedQuestion

_EVENTS = Table(Event, EVENT_COLUMNS)


class Replaced(Exception):
    """Another attempt has taken the run over, so this one may write nothing more."""


def commit(groups: Sequence[Group]) -> list[bool]:
    """Takes at most one group per attempt.

    Returns whether each was accepted: only a run's current attempt may write.
    """
    tables = [group.tables() for group in groups]  # prepared before the transaction, to keep the write lock short
    merged: defaultdict[Table, Rows] = defaultdict(list)
    with transaction.atomic():
        held = _lock_running([group.run_id for group in groups])
        for group, rows_by_table in zip(groups, tables, strict=True):
            if (last_seq := held.get((group.run_id, group.attempt))) is None or _is_stored(group):
                continue
            group.first_seq = last_seq + 1
            _update(group, last_seq + len(group.events))
            merged[_EVENTS] += event_rows(group.run_id, last_seq, group.events)
            for table, rows in rows_by_table.items():
                merged[table] += rows
            for batch, number in group.uncorrected:
                Correction.objects.filter(run=group.run_id, batch=batch, number=number).delete()
            for question in group.questions:
                _open(group.run_id, question)
        for table, rows in merged.items():
            insert(table.model, table.columns, rows, replacing=table.replacing)
    return [(group.run_id, group.attempt) in held for group in groups]


def _is_stored(group: Group) -> bool:
    """Detects a retry of a commit that succeeded, but whose connection was lost before it was confirmed."""
    if not (group.first_seq and group.events):
        return False
    return Event.objects.filter(run=group.run_id, seq=group.first_seq, at=group.events[0].at).exists()


# These two are plain SQL, because the ORM took longer to build them than the whole group takes to write.


def _lock_running(run_ids: list[UUID]) -> dict[tuple[UUID, int], int]:
    """The `last_seq` of each run that is still running, keyed by run and attempt."""
    marks, lock = ",".join(["%s"] * len(run_ids)), " FOR UPDATE" if connection.features.has_select_for_update else ""
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT id, attempt, last_seq FROM {Run._meta.db_table} WHERE id IN ({marks}) AND status = %s{lock}",
            [*map(stored_id, run_ids), Run.Status.RUNNING.value],
        )
        return {(UUID(str(run_id)), attempt): last_seq for run_id, attempt, last_seq in cursor.fetchall()}


def _update(group: Group, last_seq: int) -> None:
    saves_work = group.answers or group.results or any(send.status == Send.Status.SENT for send in group.sends.values())
    fields = group.run_fields | {"last_seq": last_seq} | ({"recoveries": 0} if saves_work else {})
    changes = ", ".join(f"{name} = %s" for name in fields)
    values = [getattr(Run, name).field.get_db_prep_value(value, connection) for name, value in fields.items()]
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE {Run._meta.db_table} SET {changes} WHERE id = %s", [*values, stored_id(group.run_id)])


def _open(run_id: UUID, question: AskedQuestion) -> None:
    # Read afresh: an answer may have closed another question since this attempt began.
    run = Run.objects.filter(pk=run_id)
    others = [other for other in run.get().questions if other["step"] != question["step"]]
    run.update(questions=[*others, question])
