"""Appending to a run's trace."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.utils.timezone import now

from designer.fields import dump_json
from runs.journal.database import insert
from runs.models import Event, Run

EVENT_COLUMNS = ("run_id", "seq", "at", "type", "step", "data")


@dataclass(frozen=True)
class NewEvent:
    type: str
    data: dict[str, Any]
    step: str = ""
    at: datetime = field(default_factory=now)


def stored_id(run_id: UUID) -> Any:
    return Run._meta.get_field("id").get_db_prep_value(run_id, connection)


def event_rows(run_id: UUID, after: int, events: Sequence[NewEvent]) -> list[tuple[Any, ...]]:
    """The caller holds the run's row, and moves its `last_seq` in the transaction that inserts these."""
    run, moment = stored_id(run_id), connection.ops.adapt_datetimefield_value
    return [
        (run, seq, moment(event.at), event.type, event.step, dump_json(event.data))
        for seq, event in enumerate(events, after + 1)
    ]


@transaction.atomic
def append_events(run_id: UUID, *events: NewEvent) -> None:
    runs = Run.objects.filter(pk=run_id)
    last = runs.select_for_update().values_list("last_seq", flat=True).get()
    insert(Event, EVENT_COLUMNS, event_rows(run_id, last, events))
    runs.update(last_seq=last + len(events))
