"""Starts a run's children a few at a time, within its budget, and requeues the run when they have settled.

`advance` is idempotent: it reads only stored state, so calling it late, twice or from two processes does no harm.
"""

from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.db import transaction

from designer import limits
from designer.definition.parsing import parse
from designer.definition.values import decode
from runs.engine.allowances import count_usage, options_for, parents_shortfall
from runs.engine.assignees import own_questions
from runs.engine.budget import shortfall_of
from runs.engine.calls import was_interrupted
from runs.engine.gate import STOPPED, Halt
from runs.engine.leases import has_lapsed
from runs.engine.parking import retry_calls
from runs.engine.permission import may_spend
from runs.engine.queue import enqueue
from runs.engine.settle import close_halted
from runs.journal.events import ChildSettled, ChildStarted, Progress
from runs.journal.trace import append_events
from runs.models import Call, Run

_DUE, _GOING, _RESTING = Call.State.DUE, Call.State.GOING, Call.State.RESTING


def halt(run: Run, *, at_once: bool = False) -> None:
    """Stop a run and its children. The caller must have locked the run's row."""
    if run.status == Run.Status.RUNNING and not has_lapsed(run):
        run.stop_requested, run.stop_at_once = True, at_once or run.stop_at_once
        run.save(update_fields=["stop_requested", "stop_at_once"])
        if run.calling:
            transaction.on_commit(lambda: advance(run.pk))
    elif run.is_active or run.status == Run.Status.WAITING:
        close_halted(run, STOPPED)


def go_on(run: Run, *, on_worker: bool = True) -> None:
    """Continue a waiting run that has been answered. A child waits for its turn, and gets the budget left by then."""
    if parent_id := run.parent_id:
        Call.objects.filter(child=run, state=_RESTING).update(state=_DUE)
        run.save(update_fields=["questions"])
        transaction.on_commit(lambda: _rouse(parent_id, on_worker=on_worker))
    else:
        run.attempt += 1
        enqueue(run, on_worker=on_worker)


def _rouse(run_id: UUID, *, on_worker: bool = True) -> None:
    with transaction.atomic():
        run = Run.objects.select_for_update().filter(pk=run_id, status=Run.Status.WAITING).first()
        if run and run.calls.filter(state=_DUE).exists():
            run.questions = own_questions(run)
            go_on(run, on_worker=on_worker)
    if run is None:
        _advance_on_worker(run_id)


def follow(run: Run) -> None:
    """Called when the run has settled, or has begun to wait for its children."""
    if run.calling:
        _advance_on_worker(run.pk)
    elif run.options.get("called") and run.status != Run.Status.WAITING:
        _stop_children_left(run)
    if run.parent_id and not run.calling:
        _advance_on_worker(run.parent_id)


def _advance_on_worker(run_id: UUID) -> None:
    """A run started from the command line advances its own children."""
    if Run.objects.filter(pk=run_id, calling=True, on_worker=True).exists():
        advance(run_id)


def advance_all() -> None:
    """Called by the sweeper, in case a process died after a child ended but before its parent was told."""
    for run_id in Run.objects.filter(status=Run.Status.RUNNING, calling=True, on_worker=True).values_list(
        "pk", flat=True
    ):
        calls = Call.objects.filter(parent=run_id, state=_GOING)
        settled = calls.exclude(child__status__in=Run.ACTIVE)
        if settled.exists() or not calls.exists() or calls.filter(parent__stop_requested=True).exists():
            advance(run_id)
    answered = Run.objects.filter(status=Run.Status.WAITING, calls__state=_DUE)
    for run_id in set(answered.values_list("pk", flat=True)):
        _rouse(run_id)


def _stop_children_left(run: Run) -> None:
    """Stop the remaining children, so that nobody is asked a Question for a run that has ended."""
    left = Run.objects.filter(parent=run, status__in=(Run.Status.WAITING, *Run.ACTIVE))
    for child_id in list(left.values_list("pk", flat=True)):
        with transaction.atomic():
            if Run.objects.select_for_update().filter(pk=run.pk, attempt=run.attempt).first():
                for child in left.select_for_update().filter(pk=child_id):
                    halt(child)


@transaction.atomic
def advance(run_id: UUID) -> None:
    parent = Run.objects.select_for_update().filter(pk=run_id, status=Run.Status.RUNNING, calling=True).first()
    if parent is None:
        return
    going: list[Call] = []
    reason = _kept_reason(parent)
    for call in parent.calls.filter(state=_GOING).order_by("pk"):
        call.child = child = Run.objects.select_for_update().get(pk=call.child_id)  # type: ignore[misc]
        if child.is_active and not child.on_worker and has_lapsed(child):  # an earlier command was killed
            close_halted(child, STOPPED)
        if parent.stop_requested and child.is_active:
            halt(child, at_once=parent.stop_at_once)
        if child.is_active:
            going.append(call)
        else:
            reason = _take_in(parent, call, child) or reason
    if not (parent.stop_requested or reason):
        reason = _start_what_is_due(parent, going)
    parent.refresh_from_db(fields=["last_seq"])
    if going:
        parent.save()
    elif reason or parent.stop_requested:
        _fail_step(parent, reason)
        close_halted(parent, STOPPED if parent.stop_requested or not reason else reason)
    else:
        parent.attempt += 1
        enqueue(parent, on_worker=parent.on_worker)


def _fail_step(parent: Run, reason: Halt | None) -> None:
    if reason and reason.step and not parent.stop_requested:
        parent.steps = {step: "stopped" if was == "running" else was for step, was in parent.steps.items()}
        parent.steps[reason.step] = "failed"


def _kept_reason(parent: Run) -> Halt | None:
    """An error that occurred while other children were still running."""
    broken = parent.calls.filter(state=_DUE, retry=False, child__error_code=Run.ErrorCode.MODEL).first()
    return _model_fault(broken, broken.child) if broken and broken.child else None


def _model_fault(call: Call, child: Run) -> Halt:
    return Halt(Run.Status.FAILED, child.error, call.step, code=Run.ErrorCode.MODEL)


def _take_in(parent: Run, call: Call, child: Run) -> Halt | None:
    """Record a settled child. Returns the reason to halt, if the parent must end too."""
    reason, reached = None, shortfall_of(child)
    added = count_usage(parent, call, child)
    call.state = _DUE if was_interrupted(child) else _RESTING
    if reached and parent.options.get(reached.budget) is not None:
        call.state = _DUE
        if call.alone:
            shortfall = parents_shortfall(parent, reached)
            reason = Halt(Run.Status.STOPPED, shortfall.message, shortfall=shortfall)
        call.alone = True
    elif child.error_code == Run.ErrorCode.MODEL:  # every other child would fail in the same way
        call.state, reason = _DUE, _model_fault(call, child)
    call.save()
    _tell(parent.pk, call, child, added)
    return reason


def _tell(parent_id: UUID, call: Call, child: Run, added: dict[str, Any]) -> None:
    settled = ChildSettled(
        parent=call.span,
        run=str(child.pk),
        status=child.status,
        error=child.error,
        requests=added["request_count"],
        tokens=added["prompt_tokens"] + added["completion_tokens"],
        cost=added["cost"],
    )
    events = [settled.for_step(call.step)]
    if call.label:
        calls = Call.objects.filter(parent=parent_id, step=call.step)
        left = calls.exclude(state=_RESTING).count()
        total = calls.filter(span=call.span).count()
        events.append(Progress(parent=call.span, done=max(0, total - left), total=total).for_step(call.step))
    append_events(parent_id, *events)


def _is_one_of_many(run: Run) -> bool:
    """A child that was started for a row runs its own children one at a time, so concurrency doesn't multiply."""
    return bool(run.parent and (run.call.label or _is_one_of_many(run.parent)))


def _start_what_is_due(parent: Run, going: list[Call]) -> Halt | None:
    """Appends the children that it starts to `going`."""
    most = 1 if _is_one_of_many(parent) else max(1, limits.CALLS_AT_ONCE.value)
    due = list(parent.calls.filter(state=_DUE).select_related("revision").order_by("pk")[: max(0, most - len(going))])
    has_budget = any(parent.options.get(name) is not None for name in ("max_tokens", "max_cost"))
    for place, call in enumerate(due):
        if has_budget and going and (call.alone or any(each.alone for each in going)):
            break
        if not may_spend(call.revision, parent.owner):
            name, person = call.revision.definition["name"], parent.owner.get_username()
            advice = "Ask its owner for access, then resume the run."
            return Halt(Run.Status.FAILED, f"“{name}” is no longer shared with {person}. {advice}", call.step)
        _start(parent, call, going, 1 if call.alone else len(due) - place)
        going.append(call)
    return None


def _start(parent: Run, call: Call, going: list[Call], sharers: int) -> None:
    agent = parse(call.revision.definition)
    if call.child_id:
        child = Run.objects.select_for_update().get(pk=call.child_id)
        child.attempt, child.recoveries, child.stop_requested = child.attempt + 1, 0, False
        if call.retry:
            child.results.filter(unfinished=True).delete()
            retry_calls(child)
    else:
        child = Run(owner_id=parent.owner_id, agent_id=call.revision.agent_id, revision=call.revision, parent=parent)
        child.origin, child.steps = parent.origin, {step.id: "pending" for step in agent.steps}
    child.inputs, child.options = call.inputs, asdict(options_for(parent, call, agent.budget, going, sharers))
    enqueue(child, on_worker=parent.on_worker)
    child.keep_files_in(list(map(decode, call.inputs.values())))
    call.child, call.state, call.retry = child, _GOING, False
    call.save()
    started = ChildStarted(parent=call.span, run=str(child.pk), agent=agent.name, label=call.label)
    append_events(parent.pk, started.for_step(call.step))
