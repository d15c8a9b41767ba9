"""Who is working on an evaluation run. While it only waits for other runs, nobody is."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet

from evaluations.models import EvaluationRun
from runs.engine.leases import lease_end, this_process
from runs.models import Run
from runs.sending import send_task


class LetGo(Exception):
    """The evaluation run was stopped, deleted or taken over."""


def wake(evaluation_id: UUID) -> None:
    transaction.on_commit(lambda: send_task("evaluations.tasks.advance_evaluation", str(evaluation_id)))


def wake_for(run: Run) -> None:
    waiting = EvaluationRun.objects.active().filter(Q(trials__run=run) | Q(results__judge_run=run), on_worker=True)
    for evaluation_id in set(waiting.values_list("pk", flat=True)):
        wake(evaluation_id)


@transaction.atomic
def claim(evaluation_id: UUID, *, on_worker: bool) -> EvaluationRun | None:
    free = EvaluationRun.objects.active().filter(pk=evaluation_id, on_worker=on_worker)
    free = free.filter(holder="" if on_worker else this_process())
    fields = {"holder": this_process(), "lease_until": lease_end(), "attempt": F("attempt") + 1}
    if not free.update(status=Run.Status.RUNNING, **fields):
        return None
    return EvaluationRun.objects.select_related("owner", "revision", "set").get(pk=evaluation_id)


def held(evaluation: EvaluationRun) -> QuerySet[EvaluationRun]:
    return EvaluationRun.objects.filter(pk=evaluation.pk, attempt=evaluation.attempt, status=Run.Status.RUNNING)


@contextmanager
def fence(evaluation: EvaluationRun) -> Iterator[None]:
    """A transaction that only the current holder can commit."""
    with transaction.atomic():
        if not held(evaluation).update(lease_until=lease_end()):
            raise LetGo
        yield
