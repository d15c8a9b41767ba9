"""Parking a run while it waits for its children: its status stays `running`, but it releases its worker."""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.timezone import now

from runs.journal.events import ChildrenAwaited
from runs.journal.trace import append_events
from runs.models import Call, Run
from runs.signals import run_parked

_NO_END = timedelta(days=36_500)


def has_calls_open(run: Run) -> bool:
    return run.calls.exclude(state=Call.State.RESTING).exists()


def park(run: Run) -> None:
    """The caller must have locked the run's row. A command keeps its lease, because it executes the children itself."""
    run.calling = True
    if run.on_worker:
        run.holder, run.lease_until = "", now() + _NO_END
    run.save()
    append_events(run.pk, ChildrenAwaited().for_run())
    transaction.on_commit(lambda: run_parked.send_robust(Run, run=run))


def retry_calls(run: Run) -> None:
    """When a person resumes the run, each child that is still needed retries whatever failed in it."""
    failed = Q(child__status__in=(Run.Status.FAILED, Run.Status.STOPPED)) | Q(child__results__unfinished=True)
    run.calls.filter(pk__in=run.calls.filter(failed).values("pk")).update(retry=True, alone=False)


def descendants_of(runs: Iterable[Run]) -> list[QuerySet[Run]]:
    """All descendants, level by level."""
    generations: list[QuerySet[Run]] = []
    generation = Run._base_manager.filter(parent__in=runs)
    while generation.exists():
        generations.append(generation)
        generation = Run._base_manager.filter(parent__in=generation.values("pk"))
    return generations
