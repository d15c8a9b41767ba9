"""Waking a worker. The database is the truth: a message that is lost or doubled does no harm."""

import logging
from uuid import UUID

from django.db import transaction

from runs.engine.leases import lease_end, this_process
from runs.models import Run

logger = logging.getLogger(__name__)


def wake_worker(run_id: UUID, attempt: int) -> None:
    from designer.project.celery import app

    try:
        app.send_task("runs.tasks.execute_run", args=[str(run_id), attempt], retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("Run %s is queued, but no worker could be woken yet: %s", run_id, error)


def enqueue(run: Run, *, on_worker: bool) -> None:
    """Save the run as queued. Without `on_worker`, the caller goes on to `execute` it."""
    run.status, run.on_worker, run.holder, run.lease_until = Run.Status.QUEUED, on_worker, this_process(), lease_end()
    run.error = run.finished_at = None
    run.save()
    if on_worker:
        transaction.on_commit(lambda: wake_worker(run.pk, run.attempt))
