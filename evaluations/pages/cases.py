from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods, require_POST

from designer.errors import UserError
from designer.web.http import Request, go_to
from evaluations.models import Case
from evaluations.pages.access import definition_of, visible_set
from evaluations.pages.case_form import CaseForm
from evaluations.sets.files import discard_inputs
from runs.engine.uploads import stage
from runs.pages.starting.views import with_uploads


@require_http_methods(["GET", "POST"])
def edit(request: Request, set_id: UUID, case_id: int | None = None) -> HttpResponse:
    """`?slot=FIELD` redraws one file field, after an upload or with `clear`, and saves nothing."""
    evaluation_set = visible_set(request, set_id)
    case = Case(set=evaluation_set) if case_id is None else get_object_or_404(evaluation_set.cases, pk=case_id)
    if (definition := definition_of(evaluation_set.agent)) is None:
        raise UserError("This form needs an agent that can be read. Fix the agent, or edit the set's file.")
    form = CaseForm(case, definition, request.user)
    context = {"set": evaluation_set, "agent": evaluation_set.agent, "case": case}
    if request.method == "GET":
        return render(request, "evaluations/sets/case.html", context | {"form": form})

    data, refused = with_uploads(request, definition)
    for key in form.file_slots:
        if upload := request.FILES.get(key):
            data[key] = str(stage(upload, request.user).pk)
        data.setlist(key, [] if "clear" in request.GET else [value for value in data.getlist(key) if value])
    if (slot := request.GET.get("slot", "")) in form.file_slots:
        form.initial[slot] = data.getlist(slot)
        return render(request, "evaluations/sets/_slot.html", {"field": form[slot], "form": form})
    form = CaseForm(case, definition, request.user, data)
    form.refuse_uploads(refused)
    if not form.is_valid():
        return render(request, "evaluations/sets/case.html", context | {"form": form}, status=422)
    held = list(case.files.all()) if case.pk else []
    form.save()
    discard_inputs(held)
    return go_to(request, evaluation_set.get_absolute_url())


@require_POST
def delete(request: Request, set_id: UUID, case_id: int) -> HttpResponse:
    case = get_object_or_404(visible_set(request, set_id).cases, pk=case_id)
    held = list(case.files.all())
    case.delete()
    discard_inputs(held)
    messages.success(request, f"“{case}” was removed. Earlier results keep their own copy of it.")
    return go_to(request, case.set.get_absolute_url())
