"""Adding, changing and removing a set's evaluators."""

from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST

from designer.web.http import Request, go_to
from evaluations.evaluators import EVALUATORS
from evaluations.pages.access import definition_of, visible_set
from evaluations.pages.forms import EvaluatorForm
from evaluations.sets.editing import find_evaluator, replace_evaluator


@require_http_methods(["GET", "POST"])
def edit(request: Request, set_id: UUID, evaluator_id: str = "", kind: str = "") -> HttpResponse:
    evaluation_set = visible_set(request, set_id)
    if not evaluator_id and kind not in EVALUATORS:
        raise Http404
    current = find_evaluator(evaluation_set, evaluator_id) if evaluator_id else None
    data = request.POST if request.method == "POST" else None
    form = EvaluatorForm(current or {"type": kind}, evaluation_set, definition_of(evaluation_set.agent), data)
    if not form.is_valid():
        context = {"form": form, "title": form.kind.title, "purpose": form.kind.purpose, "new": current is None}
        return render(request, "evaluations/sets/_evaluator.html", context, status=422 if form.errors else 200)
    replace_evaluator(evaluation_set, current, form.settings)
    return go_to(request, evaluation_set.get_absolute_url())


@require_POST
def delete(request: Request, set_id: UUID, evaluator_id: str) -> HttpResponse:
    evaluation_set = visible_set(request, set_id)
    replace_evaluator(evaluation_set, find_evaluator(evaluation_set, evaluator_id), None)
    return go_to(request, evaluation_set.get_absolute_url())
