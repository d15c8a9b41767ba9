"""Starting a run."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils.timezone import localdate

from designer.definition.document import AgentDefinition
from designer.definition.values import decode, encode, fingerprint
from designer.models import Revision
from runs.engine.files import FileAccess
from runs.engine.inputs import read_inputs, read_planned_answers
from runs.engine.permission import check_may_spend
from runs.engine.pinning import check_called, checked_and_pinned
from runs.engine.preflight import Preflight
from runs.engine.privacy import check_defaults
from runs.engine.queue import enqueue
from runs.engine.state import is_trial
from runs.models import Run, SavedResult
from runs.steps.contract.results import RunOptions
from runs.steps.contract.scope import Scope


def start_run(
    revision: Revision,
    user: User,
    inputs: Mapping[str, Any],
    *,
    origin: Run.Origin,
    options: RunOptions | None = None,
    answers: Mapping[str, Any] | None = None,
    idempotency_key: str = "",
    on_worker: bool = True,
    earlier: tuple[Run, str] | None = None,
) -> Run:
    """Check everything that can be checked, then queue the run. Raises Invalid, with nothing started.

    `earlier` names a run and the step to rerun from. That run's results for all other work are reused.
    """
    check_may_spend(revision, user)
    key = idempotency_key and fingerprint(idempotency_key)
    same_call = Run.objects.filter(owner=user, agent=revision.agent, idempotency_key=key)
    if key and (run := same_call.first()):
        return run

    agent, options = checked_and_pinned(revision, user, options or RunOptions())
    options, files = _with_default_budget(options, agent), FileAccess(user)
    # The current time zone is the browser's in a request, and the schedule's in a scheduled run.
    zone = settings.MACHINE_ZONE if origin == Run.Origin.COMMAND else None
    options = replace(options, today=localdate(timezone=zone).isoformat())
    values, planned = read_inputs(agent, inputs, files), read_planned_answers(agent, answers or {}, files)
    preflight = Preflight(agent, options, files, Scope(values), is_trial(origin, options))
    preflight.check()
    check_called(preflight)

    run = Run(
        owner=user,
        agent=revision.agent,
        revision=revision,
        origin=origin,
        idempotency_key=key,
        inputs={name: encode(value) for name, value in values.items()},
        planned_answers={step: encode(value) for step, value in planned.items()},
        options=asdict(options),
        steps={step.id: "pending" for step in agent.steps},
    )
    check_defaults(run, inputs)
    try:
        with transaction.atomic():
            enqueue(run, on_worker=on_worker)
            run.keep_files_in([values, planned])
            if earlier:
                _take_over_results(run, agent, *earlier)
    except IntegrityError:
        if key and (winner := same_call.first()):
            return winner
        raise
    return run


def inputs_of(run: Run) -> dict[str, Any]:
    """A run's inputs, as `start_run` takes them."""
    return {name: decode(value) for name, value in run.inputs.items()}


def _with_default_budget(options: RunOptions, agent: AgentDefinition) -> RunOptions:
    if options.rehearsal:  # its budget was chosen with the estimate in view, and may be none
        return options
    return replace(
        options,
        max_tokens=agent.budget.max_tokens if options.max_tokens is None else options.max_tokens,
        max_cost=agent.budget.max_cost if options.max_cost is None else options.max_cost,
    )


def _take_over_results(run: Run, agent: AgentDefinition, earlier: Run, step_id: str) -> None:
    step = agent.steps_by_id.get(step_id)
    first = step.tool_of if step and step.tool_of else step_id
    again = [each.id for each in agent.steps if first in (each.id, each.tool_of) or first in agent.upstream(each.id)]
    kept = earlier.results.exclude(step__in=again).values("key", "step", "value", "whole_step", "unfinished")
    SavedResult.objects.bulk_create(SavedResult(run=run, **fields) for fields in kept)
    run.files.add(*earlier.files.all())
