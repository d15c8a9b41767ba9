"""The run page's buttons."""

from dataclasses import replace
from uuid import UUID

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from designer.errors import UserError
from designer.project.http import Request, go_to
from runs.access import controllable_run, run_changed
from runs.engine.control import resume_run, stop_run
from runs.engine.results import RunOptions
from runs.engine.start import inputs_of, start_run
from runs.models import Correction, Run
from runs.starting.budget import BudgetForm


def _budget(request: Request) -> dict[str, int]:
    form = BudgetForm(request.POST)
    if not form.is_valid():
        raise UserError(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return {name: most for name, most in form.cleaned_data.items() if most is not None}


@require_POST
def stop(request: Request, run_id: UUID) -> HttpResponse:
    stop_run(run := controllable_run(request, run_id))
    return run_changed(request, run)


@require_POST
def resume(request: Request, run_id: UUID) -> HttpResponse:
    run, budget = controllable_run(request, run_id), _budget(request)
    resume_run(run, request.user, max_tokens=budget.get("max_tokens"), max_cost=budget.get("max_cost"))
    return run_changed(request, run)


@require_POST
def whole_job(request: Request, run_id: UUID) -> HttpResponse:
    """What a rehearsal quoted: the same revision and inputs, so that its sample's answers are reused."""
    rehearsal = controllable_run(request, run_id)
    options = replace(RunOptions(**rehearsal.options), rehearse=False, compare_packs=False, **_budget(request))  # type: ignore[arg-type]
    origin = Run.Origin.DEBUG if rehearsal.origin == Run.Origin.DEBUG else Run.Origin.WEB
    run = start_run(rehearsal.revision, request.user, inputs_of(rehearsal), origin=origin, options=options)
    # What was corrected in the sample waits in the new grid, and enters the trace when the file is rebuilt.
    made = rehearsal.corrections.order_by("pk").values(
        "batch", "number", "line", "column", "value", "before", "author_id"
    )
    latest = {(each["batch"], each["number"], each["line"], each["column"]): each for each in made}
    Correction.objects.bulk_create(Correction(run=run, pending=True, **each) for each in latest.values())
    return go_to(request, run.get_absolute_url())
