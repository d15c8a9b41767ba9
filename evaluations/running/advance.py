"""Moving an evaluation run on. Each call does what can be done now, so no worker waits for another run."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from uuid import UUID

from django.db.models import Count, Q, Sum
from django.utils.timezone import now

from designer.definition.values import files_in
from designer.editor.callees import with_called
from designer.errors import UserError
from designer.fields import storable
from designer.files.library import discard
from evaluations.evaluators.judge import Judge
from evaluations.models import EvaluationRun, Trial
from evaluations.running.control import stop_evaluation
from evaluations.running.hiding import columns_to_hide, examples_note, without_hidden
from evaluations.running.judging import start_judging, verdicts_of
from evaluations.running.leases import LetGo, claim, fence, held, wake
from evaluations.scoring.score import Scoring
from evaluations.statistics import weighted_median
from runs.engine.control import resume_run, stop_run
from runs.engine.files import stored
from runs.engine.leases import lease_end, renewing
from runs.engine.parking import descendants_of
from runs.engine.perform import explain
from runs.engine.start import start_run
from runs.models import ModelRequest, Run
from runs.steps.contract.results import RunOptions

CASES_AT_ONCE = 4


def advance(evaluation_id: UUID) -> None:
    """A worker's turn. It is woken again whenever one of the runs that this started settles."""
    if not (evaluation := claim(evaluation_id, on_worker=True)):
        return
    with _working_on(evaluation):
        awaited = _step(evaluation, CASES_AT_ONCE)
        released = held(evaluation).update(
            holder="", lease_until=lease_end(), recoveries=0, attempt=evaluation.attempt + 1
        )
        # The wake-up from a run that settled just now found this one still held.
        if released and Run.objects.filter(pk__in=[run.pk for run in awaited]).exclude(status__in=Run.ACTIVE).exists():
            wake(evaluation_id)


def run_here(evaluation_id: UUID, carry_out: Callable[[Run], None]) -> None:
    """All of it in this process, one case after another. `carry_out` executes a queued run."""
    if not (evaluation := claim(evaluation_id, on_worker=False)):
        return
    with _working_on(evaluation):
        while awaited := _step(evaluation, 1):
            for run in awaited:
                if run.on_worker:  # someone has resumed it from its page
                    time.sleep(1)
                else:
                    carry_out(run)


@contextmanager
def _working_on(evaluation: EvaluationRun) -> Iterator[None]:
    try:
        with renewing(EvaluationRun, evaluation.pk, evaluation.attempt):  # reading one large file can outlast a lease
            yield
    except LetGo:
        pass
    except Exception as error:
        held(evaluation).update(status=Run.Status.FAILED, error=explain(error), holder="", finished_at=now())


def _step(evaluation: EvaluationRun, at_once: int) -> list[Run]:
    """Returns the runs to wait for: none once it has been scored."""
    trials = list(evaluation.trials.select_related("run"))
    going = [trial.run for trial in trials if trial.runs_agent and not trial.retry and _is_going(evaluation, trial)]
    for trial in trials:
        due = trial.runs_agent and (trial.retry or not (trial.run or trial.error))
        if due and len(going) < at_once:
            _start_case(evaluation, trial)
            going += [trial.run] if trial.run and trial.run.is_active else []
    if going:
        return [run for run in going if run]

    for result in evaluation.results.select_related("judge_run"):
        if isinstance(result.evaluator, Judge):
            if result.judge_run is None or result.retry:
                start_judging(result, result.evaluator, trials)
            assert result.judge_run
            _follow_stop(evaluation, result.judge_run)
            if result.judge_run.is_active:
                return [result.judge_run]
    _score(evaluation, trials)
    return []


def _follow_stop(evaluation: EvaluationRun, run: Run) -> None:
    """Stopping one of its runs, on that run's page or by Ctrl-C, stops the evaluation."""
    if run.error_code == Run.ErrorCode.STOPPED:
        stop_evaluation(evaluation)
        raise LetGo


def _is_going(evaluation: EvaluationRun, trial: Trial) -> bool:
    if trial.run is None or trial.error:
        return False
    _follow_stop(evaluation, trial.run)
    if trial.run.status == Run.Status.WAITING:
        question = trial.run.questions[0]
        trial.error = f"The Question “{question['step']}” has no answer in this case. Add one to its answers."
        if unused := question.get("unused_answer"):
            trial.error = f"The case's answer to “{question['step']}” doesn't fit. {unused}"
        with fence(evaluation):
            trial.save(update_fields=["error"])
            stop_run(trial.run)
    return trial.run.is_active


def _start_case(evaluation: EvaluationRun, trial: Trial) -> None:
    assert evaluation.revision and evaluation.definition
    owner, on_worker, inputs = evaluation.owner, evaluation.on_worker, trial.inputs
    trial.retry, trial.error = False, None
    try:
        if trial.run is None:
            evaluators = [result.evaluator for result in evaluation.results.all()]
            hidden = columns_to_hide(trial, evaluators, evaluation.definition)
            inputs = without_hidden(inputs, hidden, owner, evaluation.definition.only_examples)
            agents = with_called(evaluation.definition, evaluation.revision.agent_id, owner)
            trial.notes = [*(each.note for each in hidden.values()), *examples_note(agents)]
        with fence(evaluation):
            if trial.run is None:
                trial.run = start_run(
                    evaluation.revision,
                    owner,
                    inputs,
                    origin=Run.Origin.EVALUATION,
                    options=RunOptions(fresh=not evaluation.reuse, model=evaluation.chosen_model or None),
                    answers=trial.answers,
                    on_worker=on_worker,
                )
            elif not (on_worker and trial.run.is_active):
                resume_run(trial.run, owner, on_worker=on_worker)
            trial.save()
    except UserError as error:
        trial.error = f"The agent could not be run. {error}"
        with fence(evaluation):
            trial.save()
    finally:
        for copy in set(files_in(inputs)) - set(files_in(trial.inputs)):
            discard(stored(copy))  # unless the run took it


def _score(evaluation: EvaluationRun, trials: list[Trial]) -> None:
    counts, latencies = Counter[str](), Counter[int]()
    for result in evaluation.results.select_related("judge_run"):
        scoring = Scoring(result, verdicts_of(result.judge_run) if result.judge_run else None)
        scoring.notes |= dict.fromkeys(note for trial in trials for note in trial.notes)
        scoring.save(trials, partial(fence, evaluation))
        counts += scoring.counts
        latencies = latencies or scoring.latencies

    # The runs that once made a finished output count only where there is nothing else to describe.
    runs = Run.objects.filter(pk__in=evaluation.trials.filter(runs_agent=evaluation.runs_agent).values("run"))
    used = runs.aggregate(
        tokens=Sum("prompt_tokens") + Sum("completion_tokens"),
        known_cost=Sum("cost"),
        unpriced=Count("pk", filter=Q(cost=None)),
    )
    family = Q(*(Q(run__in=generation) for generation in (runs, *descendants_of(runs))), _connector=Q.OR)
    answered_by = ModelRequest.objects.filter(family).order_by("model").values_list("model", flat=True).distinct()
    held(evaluation).update(
        status=Run.Status.COMPLETED_WITH_WARNINGS if counts["error"] else Run.Status.COMPLETED,
        passed=counts["passed"],
        total=counts.total(),
        tokens=used["tokens"],
        cost=None if used["unpriced"] else used["known_cost"],
        latency_ms=weighted_median(latencies),
        model_name=evaluation.model_name or storable(", ".join(answered_by))[:400],
        holder="",
        finished_at=now(),
    )
