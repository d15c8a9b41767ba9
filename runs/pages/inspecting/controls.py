"""The run page's buttons."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from designer.errors import UserError
from designer.web.http import Request, go_to
from runs.access import controllable_run, run_changed
from runs.engine.control import resume_run, stop_run
from runs.engine.whole_job import AlreadyStarted, start_whole_job
from runs.models import Run
from runs.pages.starting.budget import BudgetForm
from runs.steps.contract.results import NO_LIMIT


def _budget(request: Request) -> dict[str, float]:
    """A field that was left empty means no limit. One that the form lacks keeps the run's budget."""
    form = BudgetForm(request.POST)
    if not form.is_valid():
        raise UserError(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return {name: most or NO_LIMIT for name, most in form.cleaned_data.items() if name in request.POST}


@require_POST
def stop(request: Request, run_id: UUID) -> HttpResponse:
    stop_run(run := controllable_run(request, run_id), at_once="now" in request.GET)
    return run_changed(request, run)


@require_POST
def resume(request: Request, run_id: UUID) -> HttpResponse:
    run, budget = controllable_run(request, run_id), _budget(request)
    resume_run(
        run,
        request.user,
        max_tokens=budget.get("max_tokens"),
        max_cost=budget.get("max_cost"),
        resend_unknown="resend_unknown" in request.GET,
    )
    return run_changed(request, run)


@require_POST
def whole_job(request: Request, run_id: UUID) -> HttpResponse:
    rehearsal, budget = controllable_run(request, run_id), _budget(request)
    origin = Run.Origin.DEBUG if rehearsal.origin == Run.Origin.DEBUG else Run.Origin.WEB
    try:
        run = start_whole_job(
            rehearsal, request.user, origin=origin, max_tokens=budget.get("max_tokens"), max_cost=budget.get("max_cost")
        )
    except AlreadyStarted as started:
        run = started.run
        messages.info(request, "The whole job had been started already. This is its run, and no second one began.")
    return go_to(request, run.get_absolute_url())
