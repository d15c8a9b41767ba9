"""Appending to a run's stored trace, and reading it back as typed events."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Generic, NamedTuple, cast
from uuid import UUID

from django.db import connection, transaction
from django.db.models import QuerySet

from designer.fields import dump_json
from runs.journal.database import insert
from runs.journal.events import EVENT_TYPES, E, EventData, NewEvent, names_of
from runs.models import Event, Run

EVENT_COLUMNS = ("run_id", "seq", "at", "type", "step", "data")


class Stored(NamedTuple, Generic[E]):
    run_id: UUID
    seq: int
    at: datetime
    step: str
    data: E


def of_type(events: QuerySet[Event], *kinds: type[EventData]) -> QuerySet[Event]:
    """Oldest first."""
    return events.filter(type__in=names_of(*kinds)).order_by("seq")


def read_all(events: QuerySet[Event], *kinds: type[E]) -> list[Stored[E]]:
    """Oldest first."""
    return _read(of_type(events, *kinds))


def read_last(events: QuerySet[Event], *kinds: type[E]) -> E | None:
    found: list[Stored[E]] = _read(of_type(events, *kinds).reverse()[:1])
    return found[0].data if found else None


def _read(events: QuerySet[Event]) -> list[Stored[E]]:
    return [
        Stored(run_id, seq, at, step, cast(E, EVENT_TYPES[name].from_data(data)))
        for run_id, seq, at, name, step, data in events.values_list(*EVENT_COLUMNS)
    ]


def stored_id(run_id: UUID) -> Any:
    return Run._meta.get_field("id").get_db_prep_value(run_id, connection)


def event_rows(run_id: UUID, after: int, events: Sequence[NewEvent]) -> list[tuple[Any, ...]]:
    """The caller must lock the run's row, and update its `last_seq` in the transaction that inserts these."""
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
