"""When a run was at work, as opposed to waiting, stopped or dead."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.utils.timezone import now

from runs.models import Event, Run

_STARTS = ("run.started", "run.resumed")
_ENDS = ("run.resumed", "run.finished", "run.waiting")


def moments_before(run: Run, events: Iterable[Event]) -> dict[int, datetime]:
    """For each event that ends an attempt, the time of the one before it: a crash may be noticed days later."""
    seqs = [event.seq - 1 for event in events if event.type in _ENDS]
    return {seq + 1: at for seq, at in run.events.filter(seq__in=seqs).values_list("seq", "at")}


def working_time(run: Run) -> timedelta:
    marks = run.events.filter(type__in={*_STARTS, *_ENDS}).defer("data")
    events = sorted(marks, key=lambda event: event.seq)
    before, total, since = moments_before(run, events), timedelta(), None
    for event in events:
        if since:
            total += before[event.seq] - since
        since = event.at if event.type in _STARTS else None
    return total + (now() - since if since else timedelta())
