"""The forms for a set's settings, its evaluators and its runs."""

from typing import Any

from django import forms
from django.http import QueryDict
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from designer.connections.finding import model_choices
from designer.definition.base import hint
from designer.definition.document import AgentDefinition
from designer.definition.parsing import shape_problems
from designer.definition.values import files_in
from evaluations.evaluators import EVALUATORS, settings_of
from evaluations.evaluators.base import FILE_TYPES
from evaluations.evaluators.branch_path import BranchPath
from evaluations.models import EvaluationSet
from evaluations.scoring.columns import made_columns
from evaluations.scoring.tables import table_in
from evaluations.sets.checking import branches_in, output_names, own_problems
from runs.pages.starting.form import TextField

_KEPT = ("type", "formerly")  # an evaluator's settings that its form doesn't show


def _pairs(values: Any) -> list[tuple[str, str]]:
    return [(value, value) for value in dict.fromkeys(values) if value]


class SetForm(forms.Form):
    name = forms.CharField(max_length=200, error_messages={"required": "Give the set a name."})
    output = forms.ChoiceField(label="Output to evaluate", required=False)
    line_by_line = forms.BooleanField(
        label="Line-by-line evaluation",
        required=False,
        help_text="Each row of the file passes or fails. With this off, the file is judged whole.",
    )
    file = forms.CharField(
        label="Output file",
        required=False,
        max_length=255,
        widget=forms.TextInput({"placeholder": "The first", "list": "output-files"}),
        help_text="If the output has several: a name, or a pattern such as *-billing.csv.",
    )
    file_type = forms.ChoiceField(label="File type", required=False, choices={"": "As it comes"} | FILE_TYPES)

    def __init__(self, evaluation_set: EvaluationSet, agent: AgentDefinition | None, data: QueryDict | None) -> None:
        initial = {"name": evaluation_set.name} | evaluation_set.defaults
        super().__init__(data, initial=initial, use_required_attribute=False)
        self.evaluation_set = evaluation_set
        cases = [] if agent else list(evaluation_set.cases.all())
        self.fields["output"].choices = _pairs(output_names(cases, agent))  # type: ignore[attr-defined]

    def save(self) -> None:
        chosen = dict(self.cleaned_data)
        self.evaluation_set.name = chosen.pop("name")
        self.evaluation_set.defaults = {name: value for name, value in chosen.items() if value}
        is_new = self.evaluation_set._state.adding
        self.evaluation_set.save(update_fields=None if is_new else ["name", "defaults"])


class EvaluatorForm(forms.Form):
    """Made from the fields of the evaluator's class. A valid one gives them as `settings`."""

    def __init__(
        self, settings: dict[str, Any], evaluation_set: EvaluationSet, agent: AgentDefinition | None, data: Any
    ) -> None:
        super().__init__(data, initial=settings, use_required_attribute=False)
        self.settings, self.kind = settings, EVALUATORS[settings["type"]]
        known = _known_columns(evaluation_set, agent)
        inherited = ("", "As the set says")
        outputs = output_names(list(evaluation_set.cases.all()), agent)
        self.choices: dict[str, list[tuple[str, str]]] = {
            "columns": _pairs([*known, *settings.get("columns", [])]),
            "key": [("", "None: pair by position"), *_pairs([*known, settings.get("key")])],
            "output": [inherited, *_pairs([*outputs, settings.get("output")])],
            "file_type": [inherited, *FILE_TYPES.items()],
            "line_by_line": [inherited, ("True", "Row by row"), ("False", "The file as a whole")],
            "step": _pairs(branches_in(agent)),
        }
        names = [name for name in self.kind.model_fields if name not in _KEPT]
        for name in ("step", "path", "name") if self.kind is BranchPath else names:
            self.fields[name] = self._field(name, self.kind.model_fields[name])

    def _field(self, name: str, info: FieldInfo) -> forms.Field:
        common: dict[str, Any] = {"label": info.title, "help_text": info.description or "", "required": False}
        if name == "columns":
            return forms.MultipleChoiceField(choices=self.choices[name], widget=forms.CheckboxSelectMultiple, **common)
        if name in self.choices:
            return forms.ChoiceField(choices=self.choices[name], **common)
        if info.annotation is bool:
            return forms.BooleanField(**common)
        if info.annotation is float:
            return forms.FloatField(initial=info.default, **common)
        return TextField(widget=forms.Textarea({"rows": 4}) if hint(info, "editor") else None, **common)

    def main_fields(self) -> list[forms.BoundField]:
        main = [field for field in self if not hint(self.kind.model_fields[field.name], "advanced")]
        return sorted(main, key=lambda field: not hint(self.kind.model_fields[field.name], "needed"))

    def advanced_fields(self) -> list[forms.BoundField]:
        return [field for field in self if hint(self.kind.model_fields[field.name], "advanced")]

    def clean(self) -> None:
        kept = {name: self.settings[name] for name in _KEPT if name in self.settings}
        given = kept | {name: value for name, value in self.cleaned_data.items() if value}
        try:
            evaluator = self.kind.model_validate(given)
            problems, self.settings = list(own_problems(evaluator)), settings_of(evaluator)
        except ValidationError as error:
            problems = shape_problems(error, given)
        for problem in problems:
            self.add_error(str(problem.place[0]), problem.message)


def _known_columns(evaluation_set: EvaluationSet, agent: AgentDefinition | None) -> list[str]:
    files = files_in([case.expected or case.inputs or case.actual for case in evaluation_set.cases.all()[:20]])
    in_files = [label for table in map(table_in, files) if table for label in table.labels]
    return in_files + [column.name for column in made_columns(agent).values()]


class RunOptionsForm(forms.Form):
    model = forms.CharField(
        required=False,
        max_length=400,
        widget=forms.TextInput({"list": "models", "placeholder": "As the agent says"}),
    )
    rival = forms.CharField(
        label="Second model, side by side",
        required=False,
        max_length=400,
        widget=forms.TextInput({"list": "models", "placeholder": "None"}),
        help_text="The set runs on both, and you see where they differ.",
    )
    reuse = forms.BooleanField(
        label="Reuse earlier answers",
        required=False,
        help_text="Rows that were asked before cost nothing, but can't show that the model has drifted.",
    )

    @property
    def models(self) -> list[str]:
        return model_choices()
