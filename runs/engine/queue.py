"""Wakes a worker. All state is in the database, so a lost or duplicate message does no harm."""

from uuid import UUID

from django.db import transaction

from runs.engine.leases import lease_end, this_process
from runs.engine.unanswered import write_off
from runs.models import Run
from runs.sending import send_task


def wake_worker(run_id: UUID, attempt: int) -> None:
    send_task("runs.tasks.execute_run", str(run_id), attempt)


def enqueue(run: Run, *, on_worker: bool) -> None:
    """Save the run as queued. Without `on_worker`, the caller goes on to `execute` it."""
    run.status, run.on_worker, run.holder, run.lease_until = Run.Status.QUEUED, on_worker, this_process(), lease_end()
    run.error = run.finished_at = None
    run.stop_at_once, run.calling, run.error_code = False, False, ""
    write_off(run)
    run.save()
    if on_worker:
        transaction.on_commit(lambda: wake_worker(run.pk, run.attempt))
