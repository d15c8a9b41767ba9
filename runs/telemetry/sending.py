"""Sends what the collector lacks of each settled run, a few hundred spans at a time.

The place reached is saved after each request, under a lease. So any process can go on from there, and a span goes twice
only if the collector took it and its answer was lost.
"""

import logging
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils.timezone import now

from runs.journal.events import EventData, names_of, read_event
from runs.journal.trace import EVENT_COLUMNS, Stored
from runs.models import Call, Event, Run, TraceExport
from runs.telemetry.attributes import MOMENTS
from runs.telemetry.collector import Collector, Refused, Undelivered
from runs.telemetry.spans import OUTLINE, Span, Tree

logger = logging.getLogger(__name__)

LEASE = timedelta(minutes=2)
_LONGEST_PAUSE_SECONDS = 300
_EVENTS_A_QUERY = 200
_SPANS_A_REQUEST = 500
_CHARACTERS_A_REQUEST = 250_000  # with its last span and in any script, under the 1 MB that many proxies allow


def send_traces(*, at_once: bool = False) -> int:
    """Returns how many runs went. With `at_once`, one that failed before doesn't wait for its next try."""
    began, sent = now(), 0
    untried = TraceExport.objects.unsent().exclude(tried_at__gte=began, problem__gt="")
    due = untried if at_once else untried.filter(due_at__lte=began)
    if not due.exists():
        return 0
    with closing(Collector()) as collector:
        while export := due.filter(held_until__lte=now()).select_related("run__revision").order_by("due_at").first():
            try:
                sent += _send_run(export, collector)
            except Refused:
                continue
            except Undelivered:
                break
    return sent


def _send_run(export: TraceExport, collector: Collector) -> bool:
    """False if another process has it, or it has been deleted."""
    if not _save(export, held_until=now() + LEASE):
        return False
    try:
        trace_id = export.run.root.pk.int
        for spans, seq in _batches(export):
            if not Run.objects.contains(export.run):
                return False
            collector.send(trace_id, spans)
            if not _save(export, sent_seq=seq, held_until=now() + LEASE, failures=0, problem="", tried_at=now()):
                return False
    except Undelivered as failure:
        _put_off(export, str(failure))
        raise
    except Exception as error:  # one run's trace must not hold up the others
        logger.exception("The trace of run %s could not be made.", export.run_id)
        _put_off(export, f"A run's trace could not be made ({type(error).__name__}). The log has details.")
        return False
    return _save(export, sent_seq=export.settled_seq, held_until=now())


def _save(export: TraceExport, **fields: Any) -> bool:
    """False if another process has changed it meanwhile."""
    unchanged = TraceExport.objects.filter(pk=export.pk, held_until=export.held_until, sent_seq=export.sent_seq)
    vars(export).update(fields)
    return unchanged.update(**fields) == 1


def _put_off(export: TraceExport, problem: str) -> None:
    if not TraceExport.objects.unsent().filter(problem=problem).exists():
        logger.warning("Traces are kept, and will be sent later. %s", problem)
    pause = timedelta(seconds=min(5 * 2 ** min(export.failures, 10), _LONGEST_PAUSE_SECONDS))
    _save(export, held_until=now(), due_at=now() + pause, failures=export.failures + 1, problem=problem, tried_at=now())


def _batches(export: TraceExport) -> Iterator[tuple[list[Span], int]]:
    """The spans for each request, and the last event that they cover."""
    run, sent = export.run, export.sent_seq
    caller_at = partial(_caller_at, run.pk) if run.parent_id else None
    tree = Tree(run, caller_at, has_content=settings.TRACES_HAVE_CONTENT)
    for stored in _read(run.events.filter(Q(type__in=names_of(*OUTLINE, *MOMENTS)) | Q(seq=sent)), 0, sent):
        tree.take(stored)  # only to find what was open then
    spans: list[Span] = []
    characters = 0
    for stored in _read(run.events.all(), sent, export.settled_seq):
        ended = tree.take(stored)
        spans += ended
        characters += sum(map(_characters, ended)) if settings.TRACES_HAVE_CONTENT else 0
        if len(spans) >= _SPANS_A_REQUEST or characters >= _CHARACTERS_A_REQUEST:
            yield spans, stored.seq
            spans, characters = [], 0
    if spans:
        yield spans, export.settled_seq


def _characters(span: Span) -> int:
    return len(str(span.attributes)) + len(str(span.events))


def _caller_at(child_id: UUID, moment: datetime) -> int:
    """The span in the parent's trace that was calling this run."""
    call = Call.objects.select_related("parent__revision").get(child=child_id)
    tree = Tree(call.parent, has_content=False)
    outline = call.parent.events.filter(type__in=names_of(*OUTLINE), step__in=["", call.step], at__lte=moment)
    for stored in _typed(outline.order_by("seq")):
        tree.take(stored)
    return tree.id_of(call.span, call.step)


def _read(events: QuerySet[Event], after: int, last: int) -> Iterator[Stored[EventData]]:
    for start in range(after, last, _EVENTS_A_QUERY):
        yield from _typed(events.filter(seq__gt=start, seq__lte=min(start + _EVENTS_A_QUERY, last)).order_by("seq"))


def _typed(events: QuerySet[Event]) -> Iterator[Stored[EventData]]:
    for run_id, seq, at, name, step, data in events.values_list(*EVENT_COLUMNS):
        if event := read_event(name, data):
            yield Stored(run_id, seq, at, step, event)
