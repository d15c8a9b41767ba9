"""Debug: what joins the editor to runs of its draft."""

from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import trigger_client_event

from designer.definition.checker import runnable
from designer.definition.parsing import Invalid, parse
from designer.errors import UserError
from designer.models import Agent
from designer.web.access import editable_agent
from designer.web.http import Request
from runs.engine.budget import shortfall_of
from runs.engine.start import inputs_of, start_run
from runs.models import Run
from runs.models.run import RunQuerySet
from runs.pages.debug.past import Past
from runs.pages.debug.tested import path_tests
from runs.steps.contract.results import RunOptions


def _runs_of(request: Request, agent: Agent) -> RunQuerySet:
    return Run.objects.visible_to(request.user).filter(agent=agent, parent=None)


def _last_run(request: Request, agent: Agent) -> Run | None:
    by_hand = _runs_of(request, agent).filter(owner=request.user, origin__in=[Run.Origin.DEBUG, Run.Origin.WEB])
    return by_hand.order_by("-created_at").first()


@require_GET
@never_cache
def dock(request: Request, agent_id: UUID) -> HttpResponse:
    return render(request, "runs/debug/dock.html", {"agent": editable_agent(request, agent_id)})


@require_GET
@never_cache
def state(request: Request, agent_id: UUID) -> HttpResponse:
    """The parts of the dock that follow the last run and the draft."""
    agent = editable_agent(request, agent_id)
    paths = []
    with suppress(Invalid):
        paths = path_tests(parse(agent.draft), _runs_of(request, agent))
    tested = sum(path.verdict == "tested" for path in paths)
    run = _last_run(request, agent)
    resumable = run and run.status == Run.Status.STOPPED and not shortfall_of(run)
    context = {"agent": agent, "run": run, "paths": paths, "tested": tested, "resumable": resumable}
    return render(request, "runs/debug/state.html", context)


@require_GET
@never_cache
def last_run_of_step(request: Request, agent_id: UUID) -> HttpResponse:
    agent, step = editable_agent(request, agent_id), request.GET.get("step", "")
    run = _last_run(request, agent)
    context: dict[str, Any] = {"agent": agent, "run": run, "step": step}
    if run:
        past = Past(run.revision.definition, agent.draft)
        context |= {"ran_as": past.name_then(step), "status": run.steps.get(past.name_then(step))}
        with suppress(Invalid):
            ran, drafted = (each.steps_by_id.get(step) for each in (past.agent, parse(agent.draft)))
            context["changed"] = ran and drafted and drafted.settings() != ran.settings()
    return render(request, "runs/debug/last_run.html", context)


@require_POST
def run_again_from(request: Request, agent_id: UUID, run_id: UUID) -> HttpResponse:
    """Runs the draft on an earlier run's inputs, taking over its results for what comes before `step`."""
    agent = editable_agent(request, agent_id)
    earlier = get_object_or_404(_runs_of(request, agent), pk=run_id)
    inputs = _inputs_again(earlier, agent)
    run = start_run(
        agent.snapshot(agent.draft, request.user),
        request.user,
        inputs,
        origin=Run.Origin.DEBUG,
        options=_chosen_options(earlier),
        earlier=(earlier, request.POST.get("step", "")),
    )
    return trigger_client_event(HttpResponse(status=204), "run-started", {"run": run.pk, "url": run.get_absolute_url()})


def _inputs_again(earlier: Run, agent: Agent) -> dict[str, Any]:
    """The run's inputs, under the names that they have in the draft."""
    wanted, past = runnable(agent.draft).inputs_by_name, Past(earlier.revision.definition, agent.draft)
    given = {past.renames.get(name, name): value for name, value in inputs_of(earlier).items()}
    for old in past.agent.inputs:
        heirs = [new.name for new in wanted.values() if new.name not in given and new.type == old.type]
        if heirs and old.name not in wanted and given.get(old.name) is not None:
            raise UserError(
                f"That run had an input “{old.name}”, and it is unclear whether that is now “{heirs[0]}”. "
                "Start the draft from Debug's Inputs tab instead."
            )
    return {name: value for name, value in given.items() if name in wanted}


def _chosen_options(earlier: Run) -> RunOptions:
    """A budget that was typed in still holds. One that was the agent's own gives way to the draft's."""
    options, default = RunOptions(**earlier.options).for_another_run(), earlier.definition.budget
    return replace(
        options,
        max_tokens=None if options.max_tokens == default.max_tokens else options.max_tokens,
        max_cost=None if options.max_cost == default.max_cost else options.max_cost,
    )
