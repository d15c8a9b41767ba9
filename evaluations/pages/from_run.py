"""Make a case: the dialog that asks which set a finished run should join."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods

from designer.models import Agent
from designer.web.http import Request, go_to
from designer.wording import counted
from evaluations.models import EvaluationSet
from evaluations.scoring.columns import folded, made_columns
from evaluations.sets.from_run import check_can_become_a_case, corrected_columns, make_case, sets_to_join, twin_in
from runs.models import Correction, Run

_NEW = "new"


class MakeCaseForm(forms.Form):
    target = forms.ChoiceField(error_messages={"required": "Choose a set.", "invalid_choice": "That set is gone."})
    name = forms.CharField(label="Name of the new set", max_length=200, required=False, initial="Checked runs")
    judged = forms.BooleanField(
        label="Let a model judge the free text",
        required=False,
        help_text="It then passes if it means the same, and judging costs tokens. Otherwise it must match exactly.",
    )

    def __init__(self, run: Run, data: QueryDict | None) -> None:
        self.sets = {str(each.pk): each for each in sets_to_join(run)}
        self.twins = {key: twin_in(each, run) for key, each in self.sets.items()}
        first = next((key for key, twin in self.twins.items() if twin), next(iter(self.sets), _NEW))
        super().__init__(data, initial={"target": first})
        self.fields["target"].choices = [(key, key) for key in (*self.sets, _NEW)]  # type: ignore[attr-defined]
        made = made_columns(run.definition)
        self.corrected = corrected_columns(run)
        columns = [made.get(folded(name)) or made.get(folded(name).removesuffix("_2")) for name in self.corrected]
        self.has_free_text = any(column and column.type in ("text", "quote") for column in columns)

    @property
    def options(self) -> list[tuple[str, EvaluationSet, object]]:
        return [(key, each, self.twins[key]) for key, each in self.sets.items()]


@require_http_methods(["GET", "POST"])
def from_run(request: Request, run_id: UUID) -> HttpResponse:
    runs = Run.objects.visible_to(request.user).filter(agent__in=Agent.objects.editable_by(request.user))
    check_can_become_a_case(run := get_object_or_404(runs, pk=run_id))
    form = MakeCaseForm(run, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "evaluations/sets/_from_run.html", {"form": form}, status=422 if form.errors else 200)
    chosen = form.cleaned_data
    target = form.sets.get(chosen["target"]) or EvaluationSet(
        owner=request.user, agent=run.agent, name=chosen["name"] or "Checked runs", defaults={"line_by_line": True}
    )
    made = make_case(run, request.user, target, judged=chosen["judged"])
    if made.replaced:
        messages.success(request, f"The case “{made.case}” now expects this run's outputs, with your corrections.")
    else:
        messages.success(request, f"The run is now the case “{made.case}”, which expects its corrected outputs.")
    if made.unchecked:
        why = "the output or another case's expected file lacks the column"
        messages.warning(request, f"Your corrections to {', '.join(made.unchecked)} are not checked, because {why}.")
    corrected = Correction.objects.filter(run=run, batch=OuterRef("batch"), number=OuterRef("number"))
    if failed := run.rows.exclude(error=None).exclude(Exists(corrected)).count():
        messages.warning(request, f"{counted(failed, 'row')} had no answer, so the case expects empty cells there.")
    return go_to(request, target.get_absolute_url())
