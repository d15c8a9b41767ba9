"""Starting an evaluation run from a page, now or on a schedule."""

from uuid import UUID

from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from designer.connections.finding import find_model
from designer.errors import UserError
from designer.web.http import Request, go_to
from evaluations.models import EvaluationSet
from evaluations.pages.access import definition_of, visible_set
from evaluations.pages.forms import RunOptionsForm
from evaluations.running.start import EvaluationOptions, start_evaluation
from runs.engine.privacy import shows_documents_to_others
from runs.models import Run, Schedule
from runs.pages.schedules.forms import TimingForm
from runs.pages.schedules.saving import STALE, save_schedule
from runs.triggers.rules import check_not_archived


@require_http_methods(["GET", "POST"])
def start(request: Request, set_id: UUID) -> HttpResponse:
    """GET is the dialog of options, which also says why a start was refused."""
    evaluation_set = visible_set(request, set_id)
    form = RunOptionsForm(request.POST if request.method == "POST" else None)
    searches = _searches_documents(request, evaluation_set)
    if form.is_valid() and (not searches or "warned" in request.POST):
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
    context = {"form": form, "searches": searches}
    return render(request, "evaluations/sets/_start.html", context, status=422 if form.errors else 200)


@require_http_methods(["GET", "POST"])
def schedule(request: Request, set_id: UUID) -> HttpResponse:
    """`?edit=ID` changes one of the user's own."""
    evaluation_set, data = visible_set(request, set_id), request.POST if request.method == "POST" else None
    check_not_archived(evaluation_set.agent)
    existing = _own_schedule(request, evaluation_set) if "edit" in request.GET else None
    form, timing = RunOptionsForm(data, initial=existing.arguments if existing else {}), TimingForm(data, existing)
    if existing and data is not None and data.get("version", "") != existing.version:
        form.add_error(None, STALE)
    if form.is_valid() and form.cleaned_data["model"]:
        try:
            find_model(form.cleaned_data["model"])
        except UserError as error:
            form.add_error("model", str(error))
    if not (form.is_valid() and timing.is_valid()):
        searches = _searches_documents(request, evaluation_set)
        context = {"form": form, "timing": timing, "editing": existing, "searches": searches}
        return render(request, "evaluations/sets/_schedule.html", context, status=200 if data is None else 422)
    model, reuse = form.cleaned_data["model"], form.cleaned_data["reuse"]
    saved = existing or Schedule(
        owner=request.user,
        agent=evaluation_set.agent,
        subject=evaluation_set.schedule_subject,
        task="evaluations.tasks.start_scheduled_evaluation",
    )
    saved.arguments = {"set": str(evaluation_set.pk), "model": model, "reuse": reuse}
    saved.summary = ", ".join(filter(None, [model, "reusing earlier answers" * reuse]))
    return save_schedule(request, saved, timing)


def _own_schedule(request: Request, evaluation_set: EvaluationSet) -> Schedule:
    for each in Schedule.objects.filter(owner=request.user, subject=evaluation_set.schedule_subject):
        if str(each.pk) == request.GET["edit"]:
            return each
    raise Http404


def _searches_documents(request: Request, evaluation_set: EvaluationSet) -> bool:
    agent = evaluation_set.agent
    revision = agent.revision if agent and definition_of(agent) else None
    return bool(revision and shows_documents_to_others(revision, request.user, trial=True))
