"""Recovers work whose process has died. It only requeues work, so running it twice does no harm."""

import logging
import shutil
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from django.db import transaction
from django.db.models import QuerySet
from django.utils.timezone import now

from runs.engine.gate import STOPPED, Halt
from runs.engine.leases import Leased, has_died, has_lapsed, lease_end
from runs.engine.queue import enqueue, wake_worker
from runs.engine.settle import close_halted
from runs.engine.state import scratch_folder
from runs.journal.database import disconnect
from runs.models import Run
from runs.signals import sweep

logger = logging.getLogger(__name__)

MOST_RECOVERIES = 5
_SWEEP_SECONDS = 1
_GRACE = timedelta(seconds=7)
_COMMAND_ENDED = "The command that ran this has ended. Finished work is kept: resume to go on."

L = TypeVar("L", bound=Leased)


class _Sighting(NamedTuple):
    lease_until: datetime
    first: datetime
    last: datetime


class _Watch:
    """The grace period before an expired lease is taken over.

    A lease also expires when the database is down or locked, while its holder is alive and has paid replies to save. So
    it counts as abandoned only if it stays unrenewed for a period in which this process could write throughout.
    """

    def __init__(self) -> None:
        self._seen: dict[Any, _Sighting] = {}

    def is_given_up(self, work: Leased) -> bool:
        """Call it with the work's row locked."""
        self._seen = {pk: seen for pk, seen in self._seen.items() if now() - seen.last < _GRACE / 2}
        seen = self._seen.get(work.pk)
        first = seen.first if seen and seen.lease_until == work.lease_until else now()
        self._seen[work.pk] = _Sighting(work.lease_until, first, now())
        return now() - first >= _GRACE


# A one-off sweep has no earlier observation to compare with.
_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)


def start_sweeper() -> None:
    # A worker that was shutting down may have consumed their messages.
    Run.objects.filter(status=Run.Status.QUEUED, on_worker=True).update(lease_until=now())
    threading.Thread(target=_keep_sweeping, name="sweeper", daemon=True).start()


def _keep_sweeping() -> None:
    _watch.set(_Watch())
    while True:
        try:
            recover_runs()
            sweep.send_robust(None)
        except Exception as error:
            logger.warning("The sweep failed, and will be tried again: %s", error)
            disconnect()
        time.sleep(_SWEEP_SECONDS)


def recover(
    active: QuerySet[Any],
    *,
    awaits_worker: Callable[[L], bool],
    wake: Callable[[L], None],
    take_over: Callable[[L], None],
) -> None:
    """Recover runs or evaluation runs. `take_over` gets each one whose holder is gone, with its row locked."""
    for seen in active.only("status", "attempt", "on_worker", "holder", "lease_until"):
        unchanged = active.filter(pk=seen.pk, attempt=seen.attempt, status=seen.status)
        if awaits_worker(seen):
            # Its message may have been lost with a broker or a worker.
            overdue = seen.lease_until and seen.lease_until < now()
            if overdue and unchanged.filter(lease_until=seen.lease_until).update(lease_until=lease_end()):
                wake(seen)
        elif has_lapsed(seen) or seen.lease_until < now() + _GRACE:  # the grace period starts before the lease expires
            with transaction.atomic():
                if (work := unchanged.select_for_update().first()) and _is_abandoned(work):
                    take_over(work)


def _is_abandoned(work: Leased) -> bool:
    if (watch := _watch.get()) and work.lease_until and not has_died(work) and not watch.is_given_up(work):
        return False
    return has_lapsed(work)


def reason_to_give_up(work: Leased, kept_dying: str) -> Halt | None:
    """The outcome for work whose lease holder is gone, or None if a worker should retry it."""
    if not work.on_worker:
        return Halt(Run.Status.STOPPED, _COMMAND_ENDED)
    return Halt(Run.Status.FAILED, kept_dying) if work.recoveries >= MOST_RECOVERIES else None


def recover_runs() -> None:
    recover(
        Run.objects.filter(status__in=Run.ACTIVE),
        awaits_worker=lambda run: run.status == Run.Status.QUEUED and run.on_worker,
        wake=lambda run: wake_worker(run.pk, run.attempt),
        take_over=_take_over,
    )


def _take_over(run: Run) -> None:
    for leftover in scratch_folder().glob(f"{run.pk}.*"):
        shutil.rmtree(leftover, ignore_errors=True)
    kept_dying = (
        f"The worker died {MOST_RECOVERIES + 1} times without getting further, perhaps for lack of memory. "
        "Finished work is kept: resume to try again."
    )
    if halt := STOPPED if run.stop_requested else reason_to_give_up(run, kept_dying):
        close_halted(run, halt)
    else:
        run.attempt, run.recoveries = run.attempt + 1, run.recoveries + 1
        enqueue(run, on_worker=True)
