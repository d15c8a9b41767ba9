"""Recovering runs whose process is gone. It only puts work back on the queue, so doing it twice does no harm."""

import logging
import shutil
import threading
import time

from django.db import connection, transaction
from django.utils.timezone import now

from runs.engine.gate import STOPPED
from runs.engine.leases import has_lapsed, lease_end
from runs.engine.queue import enqueue, wake_worker
from runs.engine.settle import close
from runs.engine.state import scratch_folder
from runs.models import Run
from runs.signals import sweep

logger = logging.getLogger(__name__)

MOST_RECOVERIES = 5
_SWEEP_SECONDS = 1


def start_sweeper() -> None:
    threading.Thread(target=_keep_sweeping, name="sweeper", daemon=True).start()


def _keep_sweeping() -> None:
    while True:
        try:
            recover_runs()
            sweep.send_robust(None)
        except Exception as error:
            logger.warning("The sweep failed, and will be tried again: %s", error)
            connection.close()
        time.sleep(_SWEEP_SECONDS)


def recover_runs() -> None:
    active = Run.objects.filter(status__in=Run.ACTIVE).only("status", "attempt", "on_worker", "holder", "lease_until")
    for run in active:
        if run.status == Run.Status.QUEUED and run.on_worker:
            # Its message may have been lost with a broker or a worker.
            if run.lease_until and run.lease_until < now() and _extend(run):
                wake_worker(run.pk, run.attempt)
        elif has_lapsed(run):
            _recover(run)


def _extend(run: Run) -> bool:
    return Run.objects.filter(pk=run.pk, lease_until=run.lease_until).update(lease_until=lease_end()) == 1


@transaction.atomic
def _recover(seen: Run) -> None:
    run = Run.objects.select_for_update().filter(pk=seen.pk, attempt=seen.attempt, status=seen.status).first()
    if run is None or not has_lapsed(run):
        return
    for leftover in scratch_folder().glob(f"{run.pk}.*"):
        shutil.rmtree(leftover, ignore_errors=True)
    if run.stop_requested:
        close(run, STOPPED.status, STOPPED.reason)
    elif not run.on_worker:
        close(run, Run.Status.STOPPED, "The command that ran this has ended. Finished work is kept: resume to go on.")
    elif run.recoveries >= MOST_RECOVERIES:
        reason = f"The worker died {MOST_RECOVERIES + 1} times without getting further, perhaps for lack of memory."
        close(run, Run.Status.FAILED, f"{reason} Finished work is kept: resume to try again.")
    else:
        run.attempt, run.recoveries = run.attempt + 1, run.recoveries + 1
        enqueue(run, on_worker=True)
