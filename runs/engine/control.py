"""What people do to a run once it has started: stop it, resume it, answer it, delete it."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import F

from designer.definition.base import Problem
from designer.definition.parsing import Invalid, parse
from designer.definition.values import encode
from designer.errors import Conflict, UserError
from designer.wording import cost
from runs.engine.answers import checked_answer, record_answer
from runs.engine.assignees import answerable_by
from runs.engine.children import go_on, halt
from runs.engine.files import FileAccess
from runs.engine.forgetting import forget_result
from runs.engine.inputs import read_planned_answers
from runs.engine.leases import has_lapsed
from runs.engine.parking import descendants_of, retry_calls
from runs.engine.permission import check_may_spend
from runs.engine.preflight import Preflight
from runs.engine.purging import purge
from runs.engine.queue import enqueue
from runs.engine.unanswered import Unanswered
from runs.engine.unknown_sends import release_unknown
from runs.engine.whole_job import whole_jobs_of
from runs.journal.events import NewEvent
from runs.journal.trace import append_events
from runs.models import Run
from runs.shapes import AskedQuestion
from runs.steps.contract.results import NO_LIMIT, RunOptions
from runs.steps.contract.scope import Scope


def _locked(run: Run) -> Run:
    """Lock the run's row, and refresh the caller's object from it."""
    run.refresh_from_db(from_queryset=Run.objects.select_for_update())
    return run


@transaction.atomic
def stop_run(run: Run, *, at_once: bool = False) -> None:
    """With `at_once`, requests in flight are cancelled. The provider may still bill them."""
    halt(_locked(run), at_once=at_once)


@transaction.atomic
def resume_run(
    run: Run,
    user: User,
    *,
    answers: Mapping[str, Any] | None = None,
    max_tokens: float | None = None,
    max_cost: float | None = None,
    redo: Sequence[str] = (),
    resend_unknown: bool = False,
    on_worker: bool = True,
) -> None:
    """Queue the run again, trying what failed once more. Steps in `redo` lose their saved result first.

    A completed run with nothing to redo is left as it is. Raises Conflict while someone is running it.
    """
    _check_is_no_child(run, "Resume")
    check_may_spend(run.revision, user)
    if _locked(run).is_active and not has_lapsed(run):
        raise Conflict("This run is still going. Wait for it, or stop it first.")
    if run.status == Run.Status.COMPLETED and not redo:
        return
    agent, files = parse(run.revision.definition), FileAccess(user)
    options = RunOptions(**run.options).with_budget(max_tokens, max_cost)
    _check_room(run, max_tokens, max_cost)
    in_money = max_cost not in (None, NO_LIMIT)
    try:
        if in_money and run.cost is None:
            raise UserError("What this run has cost so far is not known, as it had no price. Set a budget in tokens.")
        for step in agent.steps if in_money else ():
            Preflight(agent, options, files, Scope({})).check_model(step)
    except UserError as error:
        raise Invalid(Problem(("max_cost",), str(error))) from None
    planned = read_planned_answers(agent, answers or {}, files)
    _check_answers_to(run.questions, planned, user)
    run.keep_files_in(planned)

    # An answer applies to what the person was shown, so a waiting run's results stay as they are.
    if not redo and not (run.status == Run.Status.WAITING and planned):
        run.results.filter(unfinished=True).delete()
        retry_calls(run)
    for step_id in [*redo, *(release_unknown(run) if resend_unknown else ())]:
        forget_result(run, step_id)
    run.options = asdict(options)
    run.planned_answers |= {step: encode(values) for step, values in planned.items()}
    run.attempt, run.recoveries, run.stop_requested = run.attempt + 1, 0, False
    enqueue(run, on_worker=on_worker)


def _check_is_no_child(run: Run, verb: str) -> None:
    if run.parent_id:
        raise Conflict(f"This run is part of the run {run.root.pk}, which called it. {verb} that one.")


def _check_room(run: Run, max_tokens: float | None, max_cost: float | None) -> None:
    advice = "A budget is for the whole run, so enter more than that."
    unsure = Unanswered.from_stored(run.possibly_billed)
    has = "may have" if unsure.requests else "has"
    if max_tokens is not None and max_tokens <= (used := run.tokens + unsure.tokens):
        raise Invalid(Problem(("max_tokens",), f"This run {has} used {used:,} tokens already. {advice}"))
    if max_cost is not None and max_cost <= (spent := (run.cost or 0) + (unsure.cost or 0)):
        raise Invalid(Problem(("max_cost",), f"This run {has} cost {cost(spent)} already. {advice}"))


def _check_answers_to(questions: list[AskedQuestion], planned: Mapping[str, Sequence[Any]], user: User) -> None:
    """A question that is being asked may allow less than its step does, as an approval in its last round."""
    for question in questions:
        for given in planned.get(question["step"], [])[:1]:
            try:
                checked_answer(question, given, user)
            except UserError as error:
                raise Invalid(Problem(("answers", question["step"]), str(error))) from None


@transaction.atomic
def answer_question(run: Run, user: User, step: str, given: Any, *, key: str = "", on_worker: bool = True) -> None:
    """The first answer wins. `key` identifies the round, so that a stale page can't approve a draft it never showed."""
    question = next((question for question in _locked(run).questions if question["step"] == step), None)
    if question is None or key not in ("", question["key"]):
        if run.answers.filter(step=step).exists():
            raise Conflict("This question has already been answered.")
        if step not in run.steps:
            raise UserError(f"The agent has no Question “{step}”.")
        raise Conflict(f"The run is not waiting for an answer to “{step}”.")
    if question not in answerable_by(run, user):
        if user == run.owner:
            check_may_spend(run.revision, user)
        raise PermissionDenied("This question is for someone else.")
    if question["answer"] == "file" and isinstance(given, str):
        given = next(iter(FileAccess(user).find(given)), None)
    record_answer(run, question, given, user)
    _locked(run).questions.remove(question)
    if run.status == Run.Status.WAITING:
        go_on(run, on_worker=on_worker)
    else:
        run.save(update_fields=["questions"])


@transaction.atomic
def redo_step(run: Run, user: User, step: str, why: NewEvent) -> None:
    """Rerun a step of a settled run from its saved answers, as after a correction, then the steps that depend on it."""
    resume_run(run, user, redo=[step])
    append_events(run.pk, why)


def delete_run(run: Run, *, seconds: float = math.inf) -> bool:
    """Delete the run, its trace, the answers that it paid for, and the files that nothing else uses.

    The run is hidden at once. Returns False if the removal took over `seconds`; the sweeper then finishes it.
    """
    deadline = time.monotonic() + seconds
    return all(purge(each, deadline - time.monotonic()) for each in mark_deleted(run))


@transaction.atomic
def mark_deleted(run: Run) -> list[UUID]:
    """Mark the run and its child runs as deleted. Returns their ids, in the order in which to purge them."""
    _check_is_no_child(run, "Delete")
    if _locked(run).status == Run.Status.RUNNING and not has_lapsed(run):
        raise Conflict("This run is still going. Stop it first.")
    if whole_jobs_of(run).exclude(status__in=Run.COMPLETE).exists():
        raise Conflict("This rehearsal's whole job still needs its sample. Finish or delete that run first.")
    Run.objects.filter(pk=run.pk).update(deleted=True, idempotency_key="", attempt=run.attempt + 1)
    for generation in (family := descendants_of([run])):
        generation.update(deleted=True, attempt=F("attempt") + 1)
    return [*(pk for generation in reversed(family) for pk in generation.values_list("pk", flat=True)), run.pk]
