"""The list of sets, and one set's page with its settings and evaluators."""

import tempfile
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, OuterRef, Subquery
from django.http import FileResponse, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods

from designer.definition.document import AgentDefinition
from designer.definition.values import files_in
from designer.errors import UserError
from designer.files.downloads import attachment_headers
from designer.formats.names import name_part
from designer.models import Agent
from designer.web.access import editable_agent
from designer.web.http import Request, go_to
from evaluations.evaluators import EVALUATORS
from evaluations.evaluators.base import FILE_TYPES, Evaluator
from evaluations.models import Case, EvaluationRun, EvaluationSet
from evaluations.pages.access import definition_of, visible_set
from evaluations.pages.forms import SetForm
from evaluations.pages.trend import SHOWN, charts_of, with_changes
from evaluations.running.control import delete_set
from evaluations.running.hiding import columns_to_hide
from evaluations.sets.checking import branches_in, cases_of, evaluators_of, set_problems
from evaluations.sets.editing import evaluator_id
from evaluations.sets.exporting import write_zip
from evaluations.sets.importing import import_uploads
from evaluations.sets.suggesting import first_evaluator
from runs.models import Run, Schedule
from runs.steps.contract.texts import plain_text

PAGE_SIZE = 20


@require_GET
def set_list(request: Request, agent_id: UUID | None = None) -> HttpResponse:
    agent = editable_agent(request, agent_id) if agent_id else None
    sets = EvaluationSet.objects.visible_to(request.user).select_related("agent").order_by("-created_at")
    latest = Subquery(EvaluationRun.objects.filter(set=OuterRef("pk")).values("pk")[:1])
    listed = (sets.filter(agent=agent) if agent else sets).annotate(case_count=Count("cases"), latest_id=latest)
    page = Paginator(listed, 50).get_page(request.GET.get("page"))
    latest_ids = [each.latest_id for each in page]  # type: ignore[attr-defined]
    runs = EvaluationRun.objects.with_scores().in_bulk(list(filter(None, latest_ids)))
    agents = Agent.objects.editable_by(request.user).listed().filter(archived_at=None)
    context = {"agent": agent, "page": page, "agents": agents.only("name").order_by("-updated_at")[:200]}
    rows = list(zip(page, map(runs.get, latest_ids), strict=True))
    return render(request, "evaluations/sets/list.html", context | {"rows": rows})


@require_http_methods(["GET", "POST"])
def new_set(request: Request, agent_id: UUID) -> HttpResponse:
    agent = editable_agent(request, agent_id)
    return _settings(request, EvaluationSet(owner=request.user, agent=agent, defaults={"line_by_line": True}), new=True)


@require_http_methods(["GET", "POST"])
def settings(request: Request, set_id: UUID) -> HttpResponse:
    return _settings(request, visible_set(request, set_id), new=False)


def _settings(request: Request, evaluation_set: EvaluationSet, *, new: bool) -> HttpResponse:
    agent = definition_of(evaluation_set.agent)
    form = SetForm(evaluation_set, agent, request.POST if request.method == "POST" else None)
    if form.is_valid():
        if new and agent:
            chosen = [output for output in agent.outputs if output.name == form.cleaned_data["output"]]
            is_table = bool(form.cleaned_data["file_type"])
            evaluation_set.evaluators = [first_evaluator(agent, output, is_table=is_table) for output in chosen]
        form.save()
        return go_to(request, evaluation_set.get_absolute_url())
    runs = Run.objects.visible_to(request.user).filter(agent=evaluation_set.agent).order_by("-created_at")
    outputs = [output for each in runs.values_list("outputs", flat=True)[:5] for output in each]
    made = dict.fromkeys(file["name"] for output in outputs for file in output["files"])
    context = {"form": form, "new": new, "file_names": list(made)[:50]}
    return render(request, "evaluations/sets/_settings.html", context, status=422 if form.errors else 200)


@require_http_methods(["GET", "POST"])
def import_set(request: Request, agent_id: UUID) -> HttpResponse:
    agent, error = editable_agent(request, agent_id), ""
    if request.method == "POST":
        try:
            imported = import_uploads(request.FILES.getlist("files"), agent, request.user)
            return go_to(request, imported.get_absolute_url())
        except UserError as refusal:
            error = str(refusal)
    return render(request, "evaluations/sets/_import.html", {"error": error}, status=422 if error else 200)


@require_GET
def export_set(request: Request, set_id: UUID) -> FileResponse:
    evaluation_set, archive = visible_set(request, set_id), tempfile.TemporaryFile()  # noqa: SIM115
    write_zip(evaluation_set, archive)
    archive.seek(0)
    response = FileResponse(archive, content_type="application/zip")
    for header, value in attachment_headers(f"{name_part(evaluation_set.name) or 'set'}.zip").items():
        response[header] = value
    return response


@require_GET
def set_page(request: Request, set_id: UUID) -> HttpResponse:
    evaluation_set = visible_set(request, set_id)
    agent = definition_of(evaluation_set.agent)
    evaluators = evaluators_of(evaluation_set, agent)
    cases = cases_of(evaluation_set, evaluators)
    runs = evaluation_set.runs.with_scores()
    trend = with_changes(list(runs.scored()[:SHOWN])[::-1])
    page = Paginator(runs, PAGE_SIZE).get_page(request.GET.get("page"))
    results = list(trend[-1][0].results.all()) if len(trend) > 1 else []
    asked = [each for each in results if str(each.position) == request.GET.get("evaluator")]
    charted = next(iter(asked or results), None)
    changes = {run.pk: changed for run, changed in trend}
    problems = set_problems(cases, evaluators, agent)
    kinds = [(name, kind.title, kind.purpose, kind.icon) for name, kind in EVALUATORS.items()]
    context = {
        "set": evaluation_set,
        "agent": evaluation_set.agent,
        "file_type": FILE_TYPES.get(evaluation_set.defaults.get("file_type"), "As it comes"),
        "cases": [_case_row(case, [] if problems else evaluators, agent) for case in cases],
        "evaluators": list(zip(map(evaluator_id, evaluation_set.evaluators), evaluators, strict=True)),
        "kinds": [kind for kind in kinds if kind[0] != "branch_path" or branches_in(agent)],
        "problems": problems if cases and evaluators else [],
        "page": page,
        "runs": [(run, changes.get(run.pk)) for run in page],
        "results": results,
        "result": charted,
        "charts": charts_of(trend, charted) if charted else [],
        "schedules": Schedule.objects.filter(subject=evaluation_set.schedule_subject),
    }
    return render(request, "evaluations/sets/page.html", context)


def _case_row(case: Case, evaluators: list[Evaluator], agent: AgentDefinition | None) -> dict[str, Any]:
    try:
        hidden = columns_to_hide(case, evaluators, agent) if agent and not case.actual else {}
        notes = [each.note for each in hidden.values()]
    except UserError as error:
        notes = [str(error)]
    labels = {"inputs": "Input", "answers": "Answers", "expected": "Expected", "actual": "Scored as it stands"}
    parts = [
        (labels[part], files_in(values), [plain_text(value) for value in values.values() if not files_in(value)])
        for part, values in case.content.items()
        if values
    ]
    return {"case": case, "parts": parts, "notes": notes}


@require_http_methods(["GET", "POST"])
def delete(request: Request, set_id: UUID) -> HttpResponse:
    """GET is the dialog that asks first."""
    evaluation_set = visible_set(request, set_id)
    if request.method == "GET":
        loses = "its cases, its schedules, and all its results with their traces"
        return render(request, "evaluations/_delete.html", {"title": "Delete this set?", "loses": loses})
    delete_set(evaluation_set)
    messages.success(request, f"“{evaluation_set}” was deleted.")
    return go_to(request, reverse("evaluations"))
