"""A case's form: the run form's inputs, then answers, expected values and outputs that exist already."""

from functools import cached_property
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import QueryDict

from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid
from designer.definition.values import files_in, fingerprint
from designer.errors import UserError
from evaluations.models import Case
from evaluations.sets.checking import branches_in
from runs.engine.files import FileAccess
from runs.engine.inputs import read_inputs, read_planned_answers
from runs.engine.readings import settings_in
from runs.pages.starting.form import FilesField, RunForm, TextField, field_name
from runs.pages.starting.previews import Preview, preview
from runs.steps.contract.texts import plain_text

_GONE = "The agent no longer has this. Clear it, and give its value to what took its place."


def slot_name(part: str, name: str) -> str:
    """A hash, since an output's name may be any text, and its position can change while the form is open."""
    return f"{part}-{fingerprint(name)[:8]}"


class FileSlot(forms.BoundField):
    form: "CaseForm"

    @cached_property
    def previews(self) -> list[Preview]:
        return [preview(file, with_rows=True) for file in self.form.files_among(self.value())]


class CaseForm(RunForm):
    """It has a field for all that the case holds, also where the agent no longer has it: saving drops nothing."""

    name = forms.CharField(max_length=200, required=False, help_text="Leave it empty to name the case after its file.")

    def __init__(self, case: Case, agent: AgentDefinition, user: User, data: QueryDict | None = None) -> None:
        initial = {field_name(name): [file.id for file in files_in(v)] or v for name, v in case.inputs.items()}
        super().__init__(agent, user, data, settings_in(case.inputs), initial=initial | {"name": case.name})
        self.case = case
        self.places: dict[str, tuple[str, str]] = {}
        for name in self.inputs:
            self.fields[name].required = False  # a case that brings its output needs none
        for step, asks in ((step, step.question) for step in agent.flow if step.question):
            if asks.answer == "rows":
                self._add_review(step.id, step.label)
                continue
            rounds = "One line for each round: a comment, approve or reject." if asks.answer == "approval" else ""
            self._add("answers", step.id, step.label, asks.answer == "file", rounds or asks.prompt[:200])
        for output in agent.outputs:
            self._add("expected", output.name, output.name, output.format != "text")
            self._add("actual", output.name, output.name, output.format != "text")
        for step_id, branch in branches_in(agent).items():
            paths = [("", "Not checked"), *((path, path) for path in branch.exits())]
            key = self._add("expected", step_id, "", False)
            if (kept := self.initial[key]) not in dict(paths):
                paths.append((kept, f"{kept} (the branch no longer has it)"))
            self.fields[key] = forms.ChoiceField(label=f"Path of {branch.label}", choices=paths, required=False)
        present = {*self.places.values(), *(("inputs", each.name) for each in agent.inputs)}
        for part, values in case.content.items():
            for name in (name for name in values if (part, name) not in present):
                self._add(part, name, name, False, _GONE)
        if data is not None:
            self._keep_unseen(data)

    def _keep_unseen(self, data: QueryDict) -> None:
        """The agent may have changed since the page was drawn. A field that wasn't on it keeps its value."""
        self.seen = set(data.get("seen", "").split())
        for key in self.own_keys - self.seen:
            if not data.get(key) and (value := self.initial.get(key)):
                self.data.setlist(key, value if isinstance(value, list) else [plain_text(value)])  # type: ignore[attr-defined]

    @property
    def version(self) -> str:
        """Differs once the case has been saved with other values. A rename that it followed leaves it the same."""
        return fingerprint(self.case.name, [list(values.values()) for values in self.case.content.values()])

    @property
    def own_keys(self) -> set[str]:
        return {*self.places, *self.inputs}

    def _add(self, part: str, name: str, label: str, holds_file: bool, help_text: str = "") -> str:
        key, value = slot_name(part, name), getattr(self.case, part).get(name)
        common: dict[str, Any] = {"label": label, "required": False, "help_text": help_text}
        self.places[key] = part, name
        if holds_file or files_in(value):
            self.fields[key] = FilesField(bound_field_class=FileSlot, **common)
            self.initial[key] = [file.id for file in files_in(value)]
        else:
            self.fields[key] = TextField(widget=forms.Textarea({"rows": 2}), **common)
            self.initial[key] = "\n".join(map(plain_text, value if isinstance(value, list) else [value]))
        return key

    def _add_review(self, step_id: str, label: str) -> None:
        """One decision for all the rows, or an edited table, which comes last and so wins."""
        key, held = f"{slot_name('answers', step_id)}-all", self.case.answers.get(step_id)
        choices = [("", "No answer"), ("approve", "Approve every row"), ("reject", "Reject every row")]
        self.places[key] = "answers", step_id
        self.fields[key] = forms.ChoiceField(label=label, choices=choices, required=False)
        words = [each for each in (held if isinstance(held, list) else [held]) if isinstance(each, str)]
        self.initial[key] = "".join(words[:1]).strip().casefold()
        self._add("answers", step_id, f"{label}: the edited table", True, "If given, it is the answer instead.")

    @property
    def file_slots(self) -> list[str]:
        return [key for key in self.places if isinstance(self.fields[key], FilesField)]

    @property
    def parts(self) -> dict[str, list[forms.BoundField]]:
        return {part: [self[key] for key, (its, _) in self.places.items() if its == part] for part in Case.PARTS}

    @property
    def brings_output(self) -> bool:
        return any(field.value() or field.errors for field in self.parts["actual"])

    def clean(self) -> None:
        self.content: dict[str, dict[str, Any]] = {part: {} for part in Case.PARTS}
        agent, files = self.agent, FileAccess(self.user)
        for key, (part, name) in self.places.items():
            if value := self.cleaned_data.get(key):
                try:
                    self.content[part][name] = self._read(part, name, value, files)
                except UserError as error:
                    self.add_error(key, str(error))
        if self.seen - self.own_keys:
            self.add_error(None, "The agent has changed since you opened this page. Check the case, and save it again.")
        elif self.data.get("version", self.version) != self.version:
            self.add_error(None, "This case was changed in another tab. Reload to see it, or save again to replace it.")
        if self.errors:
            return
        if self.content["actual"]:
            optional = [item.model_copy(update={"required": False}) for item in agent.inputs]
            agent = agent.model_copy(update={"inputs": optional})
        try:
            inputs = read_inputs(agent, self.given(), files)
            self.content["inputs"] |= {name: value for name, value in inputs.items() if value is not None}
        except Invalid as invalid:
            self.add_problems(invalid.problems)

    def _read(self, part: str, name: str, value: Any, files: FileAccess) -> Any:
        if isinstance(value, list):
            found = files.find(value)
            return found[0] if len(found) == 1 else found
        if part == "answers" and name in self.agent.steps_by_id:
            asks = self.agent.steps_by_id[name].question
            value = value.splitlines() if asks and asks.answer == "approval" else value
            read_planned_answers(self.agent, {name: value}, files)
        return value

    def save(self) -> None:
        for part, values in self.content.items():
            setattr(self.case, part, values)
        after_file = next((file.name for file in self.case.named_files), "Case")
        self.case.name = self.cleaned_data["name"] or after_file[:200]
        self.case.save()
