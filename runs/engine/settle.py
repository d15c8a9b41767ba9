"""Ending an attempt: the run's status, its outputs and its last event, in one transaction."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Min
from django.utils.timezone import now

from designer.models import StoredFile
from runs.engine.budget import Shortfall
from runs.engine.gate import STOPPED, Halt
from runs.engine.outputs import cautions_reached, deliver, undelivered_warnings
from runs.engine.parking import has_calls_open, park
from runs.engine.queue import enqueue
from runs.engine.unanswered import write_off
from runs.engine.unknown_sends import unknown_warnings
from runs.engine.walk import Walk
from runs.journal.events import ModelRequested, RunFinished, RunWaiting
from runs.journal.trace import append_events
from runs.models import Call, Run
from runs.rehearsal.estimating import estimate_for
from runs.report import run_json
from runs.signals import run_settled, run_settling


def close_halted(run: Run, halt: Halt) -> None:
    run.error_code = halt.code
    close(run, halt.status, halt.reason, halt.shortfall)


def close(run: Run, status: Run.Status, error: str | None = None, shortfall: Shortfall | None = None) -> None:
    """Save the run as settled. The caller must have locked its row."""
    if unknown := unknown_warnings(run):
        run.warnings = list(dict.fromkeys([*unknown, *run.warnings]))
        status = Run.Status.COMPLETED_WITH_WARNINGS if status == Run.Status.COMPLETED else status
    run.status, run.error, run.lease_until = status, error, None
    run.stop_requested = run.stop_at_once = run.calling = False
    write_off(run)
    if status != Run.Status.WAITING:
        run.finished_at, run.questions = now(), []
        # A resume asks again those that are still needed.
        run.calls.filter(state=Call.State.DUE).update(state=Call.State.RESTING)
        cut_short = "failed" if status == Run.Status.FAILED else "stopped"
        run.steps = {
            step: {"running": cut_short, "waiting": "stopped"}.get(was, was) for step, was in run.steps.items()
        }
    run.save()
    why = [shortfall.for_run()] if shortfall else []
    settled = RunWaiting if status == Run.Status.WAITING else RunFinished
    append_events(run.pk, *why, settled(report=run_json(run)).for_run())
    run_settling.send(Run, run=run)
    transaction.on_commit(lambda: run_settled.send_robust(Run, run=run))


@transaction.atomic
def settle(walk: Walk) -> bool:
    """False means that a question was answered meanwhile, so there is more to do."""
    state = walk.state
    run = Run.objects.held(state.run.pk, state.run.attempt).select_for_update().first()
    if run is None:
        return True
    halt = None if walk.complete else state.gate.halt
    if halt and halt.status == Run.Status.QUEUED:
        if not run.stop_requested:
            run.attempt += 1
            enqueue(run, on_worker=True)
            return True
        halt = STOPPED
    if not halt and run.answers.filter(key__in=[question["key"] for question in walk.questions]).exists():
        return False

    run.questions = walk.questions
    run.outputs = deliver(run, state.agent, walk.results)
    run.warnings = list(dict.fromkeys(warning for result in walk.results.values() for warning in result.warnings))
    run.warnings += cautions_reached(state)
    run.warnings += undelivered_warnings(run.outputs)
    run.notices += [notice for notice in _mixed_models(run) if notice not in run.notices]
    delivered = [file["id"] for output in run.outputs if "draft" not in output for file in output["files"]]
    made = StoredFile.objects.filter(pk__in=delivered, kind=StoredFile.Kind.WORKING)
    calling = not halt and has_calls_open(run)
    if state.options.rehearse:
        run.estimate = None if halt or calling else estimate_for(run, state.agent, state.scope)
    elif run.origin != Run.Origin.EVALUATION and not run.parent_id:
        made.update(kind=StoredFile.Kind.DELIVERED)

    if halt:
        close_halted(run, halt)
    elif calling:
        park(run)
    elif walk.questions:
        close(run, Run.Status.WAITING)
    else:
        # A tool node that its agent never called.
        run.steps = {step: "skipped" if was == "pending" else was for step, was in run.steps.items()}
        close(run, Run.Status.COMPLETED_WITH_WARNINGS if run.warnings else Run.Status.COMPLETED)
    return True


def _mixed_models(run: Run) -> list[str]:
    """Paid answers are kept when the default model changes before a resume."""
    if run.attempt == 1:
        return []
    names: defaultdict[str, list[str]] = defaultdict(list)
    answered = run.requests.filter(error__isnull=True).values_list("step", "model").annotate(first=Min("pk"))
    for step, model, _ in answered.order_by("first"):
        names[step].append(model)
    if mixed := [step for step, models in names.items() if len(models) > 1]:
        asked = run.events.filter(type=ModelRequested.type, step__in=mixed).values_list("data", flat=True)
        embedding = {data["model"] for data in asked.iterator() if data.get("embedding")}
        names.update({step: [model for model in names[step] if model not in embedding] for step in mixed})
    return [
        f"“{run.definition.steps_by_id[step].label}” was answered by {', then by '.join(models)}. "
        "To have one model do all of it, start a new run."
        for step, models in names.items()
        if len(models) > 1
    ]
