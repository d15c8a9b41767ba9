"""Starting an evaluation run from a page, now or on a schedule."""

from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from designer.connections.finding import find_model
from designer.errors import UserError
from designer.web.http import Request, go_to
from evaluations.pages.access import visible_set
from evaluations.pages.forms import RunOptionsForm
from evaluations.running.start import EvaluationOptions, start_evaluation
from runs.models import Run, Schedule
from runs.pages.schedules.forms import TimingForm
from runs.triggers.schedules import check_not_archived


@require_http_methods(["GET", "POST"])
def start(request: Request, set_id: UUID) -> HttpResponse:
    """GET is the dialog of options, which also says why a start was refused."""
    evaluation_set = visible_set(request, set_id)
    form = RunOptionsForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        chosen = form.cleaned_data
        models = [chosen["model"], *filter(None, [chosen["rival"]])]
        wanted = [EvaluationOptions(model=model, reuse=chosen["reuse"]) for model in models]
        try:
            with transaction.atomic():
                runs = [
                    start_evaluation(evaluation_set, request.user, origin=Run.Origin.WEB, options=o) for o in wanted
                ]
        except UserError as error:
            form.add_error(None, str(error))
        else:
            side_by_side = f"{reverse('evaluation-compare')}?run={runs[0].pk}&run={runs[-1].pk}"
            return go_to(request, side_by_side if chosen["rival"] else runs[0].get_absolute_url())
    return render(request, "evaluations/sets/_start.html", {"form": form}, status=422 if form.errors else 200)


@require_http_methods(["GET", "POST"])
def schedule(request: Request, set_id: UUID) -> HttpResponse:
    evaluation_set, data = visible_set(request, set_id), request.POST if request.method == "POST" else None
    check_not_archived(evaluation_set.agent)
    form, timing = RunOptionsForm(data), TimingForm(data)
    if form.is_valid() and form.cleaned_data["model"]:
        try:
            find_model(form.cleaned_data["model"])
        except UserError as error:
            form.add_error("model", str(error))
    if not (form.is_valid() and timing.is_valid()):
        context = {"form": form, "timing": timing}
        return render(request, "evaluations/sets/_schedule.html", context, status=200 if data is None else 422)
    model, reuse = form.cleaned_data["model"], form.cleaned_data["reuse"]
    created = Schedule.objects.create(
        owner=request.user,
        agent=evaluation_set.agent,
        subject=evaluation_set.schedule_subject,
        task="evaluations.tasks.start_scheduled_evaluation",
        arguments={"set": str(evaluation_set.pk), "model": model, "reuse": reuse},
        summary=", ".join(filter(None, [model, "reusing earlier answers" * reuse])),
        **timing.timing,
    )
    messages.success(request, f"Scheduled. {created}.")
    return go_to(request, evaluation_set.get_absolute_url())
