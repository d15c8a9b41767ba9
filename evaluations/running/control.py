"""Stopping, resuming and deleting an evaluation run, and recovering one whose process is gone."""

from django.db import transaction
from django.utils.timezone import now

from designer.errors import Conflict
from designer.models import StoredFile
from evaluations.models import EvaluationRun, EvaluationSet, ScoredRow
from evaluations.running.leases import wake
from evaluations.sets.files import discard_inputs
from runs.engine.control import delete_run, stop_run
from runs.engine.leases import has_lapsed, lease_end, this_process
from runs.engine.purging import delete_gradually
from runs.engine.sweeper import reason_to_give_up, recover
from runs.models import Run, Schedule

STOPPED = "The evaluation was stopped. Finished work is kept: resume it to go on."
HALF_DELETED = "This evaluation run is partly deleted. Delete it again, or resume it to score its rows again."


@transaction.atomic
def stop_evaluation(evaluation: EvaluationRun, reason: str = STOPPED) -> None:
    going = EvaluationRun.objects.active().filter(pk=evaluation.pk)
    if going.update(status=Run.Status.STOPPED, error=reason, holder="", finished_at=now()):
        for run in evaluation.agent_runs().filter(status__in=[*Run.ACTIVE, Run.Status.WAITING]):
            stop_run(run)


@transaction.atomic
def resume_evaluation(evaluation: EvaluationRun, *, on_worker: bool = True) -> None:
    """Go on where it stopped, and try again whatever gave errors. Rows that have an answer keep it."""
    evaluation.refresh_from_db(from_queryset=EvaluationRun.objects.select_for_update())
    if evaluation.is_active and not (evaluation.holder and has_lapsed(evaluation)):
        raise Conflict("This evaluation is still going. Wait for it, or stop it first.")
    if evaluation.status == Run.Status.COMPLETED:
        return
    if evaluation.agent_runs().filter(stop_requested=True).exists():
        raise Conflict("Its runs are still saving their last replies. Try again in a moment.")
    evaluation.trials.filter(runs_agent=True).exclude(run__status=Run.Status.COMPLETED).update(retry=True)
    evaluation.results.update(retry=True)
    requeue(evaluation, on_worker=on_worker)


def requeue(evaluation: EvaluationRun, *, on_worker: bool) -> None:
    evaluation.status, evaluation.error, evaluation.finished_at = Run.Status.QUEUED, None, None
    evaluation.attempt, evaluation.recoveries, evaluation.lease_until = evaluation.attempt + 1, 0, lease_end()
    evaluation.on_worker, evaluation.holder = on_worker, "" if on_worker else this_process()
    evaluation.save()
    if on_worker:
        wake(evaluation.pk)


def recover_evaluations() -> None:
    recover(
        EvaluationRun.objects.active(),
        awaits_worker=lambda evaluation: not evaluation.holder,
        wake=lambda evaluation: wake(evaluation.pk),
        take_over=_take_over,
    )


def _take_over(evaluation: EvaluationRun) -> None:
    kept_dying = "The worker kept dying while it scored this, perhaps for lack of memory. Resume to try again."
    row = EvaluationRun.objects.filter(pk=evaluation.pk)
    if halt := reason_to_give_up(evaluation, kept_dying):
        row.update(status=halt.status, error=halt.reason, holder="", finished_at=now())
    else:
        row.update(holder="", attempt=evaluation.attempt + 1, recoveries=evaluation.recoveries + 1)
        wake(evaluation.pk)


def delete_evaluation(evaluation: EvaluationRun) -> None:
    """With the runs that it started, and the files that nothing else holds."""
    runs, files = list(evaluation.agent_runs()), list(evaluation.files.filter(kind=StoredFile.Kind.INPUT))
    if evaluation.is_active or any(run.is_active for run in runs):
        raise Conflict("An evaluation run is still going. Stop it first.")
    # The rows go in many transactions. If that is cut off, what is left must not pass for a whole score.
    EvaluationRun.objects.filter(pk=evaluation.pk).update(status=Run.Status.FAILED, error=HALF_DELETED)
    delete_gradually(ScoredRow.objects.filter(result__evaluation=evaluation))
    evaluation.delete()
    for run in runs:
        delete_run(run)
    discard_inputs(files)


def delete_set(evaluation_set: EvaluationSet) -> None:
    if evaluation_set.runs.active().exists():
        raise Conflict("An evaluation run is still going. Stop it first.")
    for evaluation in evaluation_set.runs.all():
        delete_evaluation(evaluation)
    files = list(StoredFile.objects.filter(evaluation_cases__set=evaluation_set))
    Schedule.objects.filter(subject=evaluation_set.schedule_subject).delete()
    evaluation_set.delete()
    discard_inputs(files)
