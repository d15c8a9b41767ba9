from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.timezone import now
from django.views.decorators.http import require_http_methods, require_POST

from designer.definition.checker import runnable
from designer.definition.parsing import Invalid
from designer.definition.values import encode
from designer.errors import UserError
from designer.web.access import visible_agent
from designer.web.http import Request, go_back
from runs.engine.files import FileAccess
from runs.engine.inputs import read_inputs
from runs.engine.preflight import Preflight
from runs.engine.uploads import discard_unused
from runs.models import Schedule
from runs.pages.schedules.forms import TimingForm
from runs.pages.schedules.saving import STALE, save_schedule
from runs.pages.starting.form import RunForm
from runs.pages.triggers.listing import listed
from runs.pages.triggers.run_form import saved_run_form
from runs.steps.contract.scope import Scope
from runs.steps.contract.texts import plain_text
from runs.timing import next_time
from runs.triggers.rules import check_not_archived

_PAGE = "runs/schedules/page.html"


@require_http_methods(["GET", "POST"])
def agent_schedules(request: Request, agent_id: UUID) -> HttpResponse:
    agent = visible_agent(request, agent_id)
    new = Schedule(owner=request.user, agent=agent, task="runs.tasks.start_scheduled_run")
    return _form_page(request, new, listed(request, agent))


@require_http_methods(["GET", "POST"])
def edit(request: Request, schedule_id: UUID) -> HttpResponse:
    """Only by its owner, since it runs as them and with their files."""
    schedule = get_object_or_404(Schedule.objects.filter(owner=request.user, subject=""), pk=schedule_id)
    if schedule.agent_id:
        visible_agent(request, schedule.agent_id)
    return _form_page(request, schedule, {"editing": schedule})


def _form_page(request: Request, schedule: Schedule, context: dict[str, Any]) -> HttpResponse:
    agent, posted, existing = schedule.agent, request.method == "POST", context.get("editing")
    assert agent
    context |= {"agent": agent, "version": schedule.version}
    try:
        check_not_archived(agent)
        definition = runnable(agent.revision.definition if agent.revision else agent.draft)
        form = saved_run_form(request, definition, schedule.arguments)
    except Invalid as invalid:
        return render(request, _PAGE, context | {"problems": invalid.problems}, status=422 if posted else 200)
    except UserError as error:
        return render(request, _PAGE, context | {"refusal": str(error)}, status=422 if posted else 200)
    timing = TimingForm(request.POST if posted else None, existing)
    if posted and existing and request.POST.get("version", "") != schedule.version:
        context["conflict"] = STALE
    elif timing.is_valid() and form.is_valid() and _take_inputs(schedule, form):
        return save_schedule(request, schedule, timing)
    return render(request, _PAGE, context | {"form": form, "timing": timing}, status=422 if posted else 200)


def _take_inputs(schedule: Schedule, form: RunForm) -> bool:
    """Checked as a run would be now, so that a mistake shows while its author is still there."""
    files, options = FileAccess(form.user), form.options("run")
    try:
        inputs = read_inputs(form.agent, form.given(), files)
        Preflight(form.agent, options, files, Scope(inputs)).check()
    except Invalid as invalid:
        form.add_problems(invalid.problems)
        return False
    schedule.arguments = {"inputs": encode(inputs), "options": asdict(options)}
    schedule.summary = ", ".join(plain_text(value)[:60] for value in inputs.values() if value is not None)
    return True


@require_POST
def pause(request: Request, schedule_id: UUID) -> HttpResponse:
    """With `resume` it goes on. The times that a repeating one passed while it was paused are not made up."""
    schedule = get_object_or_404(Schedule.objects.visible_to(request.user), pk=schedule_id)
    schedule.paused = "resume" not in request.POST
    if schedule.cron:
        schedule.next_at = next_time(schedule.cron, schedule.zone, now())
    schedule.save(update_fields=["paused", "next_at"] if schedule.cron else ["paused"])
    return go_back(request, schedule.get_absolute_url())


@require_http_methods(["GET", "POST"])
def delete(request: Request, schedule_id: UUID) -> HttpResponse:
    """GET is the dialog that asks first."""
    schedule = get_object_or_404(Schedule.objects.deletable_by(request.user), pk=schedule_id)
    if request.method == "GET":
        return render(request, "runs/schedules/_delete.html", {"schedule": schedule})
    files = list(schedule.files.all())
    schedule.delete()
    discard_unused(files)
    messages.success(request, "The schedule was deleted. What it has run is kept.")
    return go_back(request, schedule.get_absolute_url())
