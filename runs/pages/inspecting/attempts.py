"""When a run was at work, as opposed to waiting, stopped or dead."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import OuterRef, Subquery
from django.utils.timezone import now

from runs.journal.events import RunResumed, RunSettled, RunStarted, names_of
from runs.models import Event, Run

_STARTS = names_of(RunStarted, RunResumed)
_ENDS = names_of(RunResumed, RunSettled)


def moments_before(run: Run, events: Iterable[Event]) -> dict[int, datetime]:
    """For each event that ends an attempt, the time of the one before it: a crash may be noticed days later."""
    seqs = [event.seq - 1 for event in events if event.type in _ENDS]
    return {seq + 1: at for seq, at in run.events.filter(seq__in=seqs).values_list("seq", "at")}


def working_time(run: Run) -> timedelta:
    return working_times([run]).get(run.pk, timedelta())


def working_times(runs: Iterable[Run]) -> dict[UUID, timedelta]:
    """In one query. A run that has never started is left out."""
    previous = Event.objects.filter(run=OuterRef("run"), seq=OuterRef("seq") - 1).values("at")
    marks = Event.objects.filter(run__in=[run.pk for run in runs], type__in={*_STARTS, *_ENDS})
    found = marks.annotate(before=Subquery(previous)).values_list("seq", "run", "type", "at", "before")
    totals: dict[UUID, timedelta] = {}
    at_work_since: dict[UUID, datetime] = {}
    for _, run_id, kind, at, before in sorted(found):
        if since := at_work_since.pop(run_id, None):
            totals[run_id] += before - since
        if kind in _STARTS:
            at_work_since[run_id] = at
            totals.setdefault(run_id, timedelta())
    return totals | {run_id: totals[run_id] + (now() - since) for run_id, since in at_work_since.items()}
