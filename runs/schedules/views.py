from dataclasses import asdict
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.timezone import now
from django.views.decorators.http import require_http_methods, require_POST

from designer.access import visible_agent
from designer.definition.checker import runnable
from designer.definition.parsing import Invalid
from designer.definition.values import encode, files_in
from designer.models import Agent
from designer.project.http import Request, go_back, go_to
from runs.engine.files import FileAccess
from runs.engine.inputs import read_inputs
from runs.engine.preflight import Preflight
from runs.engine.scope import Scope
from runs.engine.texts import plain_text
from runs.models import Schedule
from runs.schedules.forms import TimingForm
from runs.schedules.times import next_time
from runs.starting.form import RunForm
from runs.starting.uploads import discard_unused
from runs.starting.views import with_uploads


@require_http_methods(["GET", "POST"])
def agent_schedules(request: Request, agent_id: UUID) -> HttpResponse:
    agent = visible_agent(request, agent_id)
    context = {"agent": agent, "schedules": Schedule.objects.visible_to(request.user).filter(agent=agent, subject="")}
    try:
        definition = runnable(agent.revision.definition if agent.revision else agent.draft)
    except Invalid as invalid:
        return render(request, "runs/schedules/page.html", context | {"problems": invalid.problems})
    if request.method == "GET":
        blank = {"form": RunForm(definition, request.user), "timing": TimingForm()}
        return render(request, "runs/schedules/page.html", context | blank)

    data, refused = with_uploads(request, definition)
    form, timing = RunForm(definition, request.user, data), TimingForm(data)
    form.refuse_uploads(refused)
    if form.is_valid() and timing.is_valid():
        try:
            messages.success(request, f"Scheduled. {_create(agent, form, timing)}.")
            return go_to(request, request.path)
        except Invalid as invalid:
            form.add_problems(invalid.problems)
    return render(request, "runs/schedules/page.html", context | {"form": form, "timing": timing}, status=422)


def _create(agent: Agent, form: RunForm, timing: TimingForm) -> Schedule:
    """Checked as a run would be now, so that a mistake shows while its author is still there."""
    files, options = FileAccess(form.user), form.options("run")
    inputs = read_inputs(form.agent, form.given(), files)
    Preflight(form.agent, options, files, Scope(inputs)).check()
    with transaction.atomic():
        schedule = Schedule.objects.create(
            owner=form.user,
            agent=agent,
            task="runs.tasks.start_scheduled_run",
            arguments={"inputs": encode(inputs), "options": asdict(options)},
            summary=", ".join(plain_text(value)[:60] for value in inputs.values() if value is not None),
            **timing.timing,
        )
        schedule.files.set([file.id for file in files_in(inputs)])  # type: ignore[misc]
    return schedule


@require_POST
def pause(request: Request, schedule_id: UUID) -> HttpResponse:
    """With `resume` it goes on. The times that a repeating one passed while it was paused are not made up."""
    schedule = get_object_or_404(Schedule.objects.visible_to(request.user), pk=schedule_id)
    schedule.paused = "resume" not in request.POST
    if schedule.cron:
        schedule.next_at = next_time(schedule.cron, schedule.zone, now())
    schedule.save(update_fields=["paused", "next_at"] if schedule.cron else ["paused"])
    return go_back(request, reverse("agents"))


@require_POST
def delete(request: Request, schedule_id: UUID) -> HttpResponse:
    schedule = get_object_or_404(Schedule.objects.visible_to(request.user), pk=schedule_id)
    files = list(schedule.files.all())
    schedule.delete()
    discard_unused(files)
    messages.success(request, "The schedule was deleted. What it has run is kept.")
    return go_back(request, reverse("agents"))
