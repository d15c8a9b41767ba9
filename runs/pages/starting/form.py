"""The run form: one field for each of an agent's inputs, and the run's options."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.forms.boundfield import BoundField
from django.http import QueryDict

from designer import limits
from designer.definition.base import Problem
from designer.definition.document import AgentDefinition, Input
from designer.definition.references import Reference
from designer.errors import UserError
from designer.files.store import visible_files
from designer.formats.tables import Reading
from designer.models import StoredFile
from runs.engine.readings import chosen_for
from runs.pages.starting.budget import BudgetForm
from runs.pages.starting.previews import Preview, preview
from runs.pages.starting.reading import Controls, control_names, controls_for, posted
from runs.steps.contract.results import RunOptions
from runs.steps.contract.runner import runner_of
from runs.steps.contract.scalars import read_number

MISSING = {"file": "Choose a file.", "files": "Choose at least one file.", "number": "Enter a number."}


def field_name(input_name: str) -> str:
    """Prefixed, so that no input can collide with an option."""
    return f"input-{input_name}"


def posted_settings(data: QueryDict, agent: AgentDefinition) -> dict[str, Any]:
    found = (posted(data, field_name(item.name), item.name) for item in agent.inputs if item.type == "file")
    return {key: value for settings in found for key, value in settings.items()}


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str:
        """Browsers send every line break as CRLF."""
        return str(value or "").replace("\r\n", "\n")


class NumberField(forms.CharField):
    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            if value:
                read_number(value)
        except UserError as error:
            raise forms.ValidationError(str(error)) from None


class FilesField(forms.Field):
    """Its value is a list of stored files' ids."""

    widget = forms.MultipleHiddenInput


class InputField(BoundField):
    """A field as its template needs it: with the input that it stands for, and the files chosen so far."""

    form: "RunForm"

    @property
    def input(self) -> Input:
        return self.form.inputs[self.name]

    @cached_property
    def previews(self) -> list[Preview]:
        files = self.form.files_among(self.value())
        reading = Reading.from_json(self.input.reading | self.chosen) if self.input.type == "file" else None
        return [preview(file, with_rows=len(files) == 1, reading=reading) for file in files]

    @cached_property
    def chosen(self) -> dict[str, Any]:
        """How this run is to read the file. Starting the run says what is wrong with a setting."""
        try:
            return chosen_for(self.input, self.form.settings)
        except UserError:
            return {}

    @cached_property
    def controls(self) -> Controls | None:
        if self.input.type != "file" or not self.previews:
            return None
        return controls_for(self.previews[0].file, self.form.agent, self.input, self.chosen)

    @property
    def sent_names(self) -> list[str]:
        """What a redraw of this field alone sends."""
        return [self.html_name, *(control_names(self.html_name) if self.input.type == "file" else ())]

    @cached_property
    def has_sample(self) -> bool:
        return bool(self.form.files_among(self.input.sample) if self.input.holds_files else self.input.sample)

    @property
    def messages(self) -> list[str]:
        """The field's errors, less those that a file's own card shows."""
        shown = {each.problem for each in self.previews} if self.input.holds_files else set()
        return [str(error) for error in self.errors if error not in shown]


def _field_for(item: Input) -> forms.Field:
    label = item.name.replace("_", " ").replace("-", " ").strip()
    common: dict[str, Any] = {
        "label": label[:1].upper() + label[1:],
        "help_text": item.description,
        "initial": item.default,
        "required": item.must_be_given and item.type != "boolean",
        "error_messages": {"required": MISSING.get(item.type, "Fill this in.")},
        "bound_field_class": InputField,
    }
    match item.type:
        case "file" | "files":
            return FilesField(**common)
        case "boolean":
            return forms.BooleanField(**common)
        case "number":
            return NumberField(widget=forms.TextInput({"inputmode": "decimal"}), **common)
    return TextField(widget=forms.Textarea({"rows": 3}), **common)


class RunForm(BudgetForm):
    fresh = forms.BooleanField(
        label="Ask afresh",
        required=False,
        help_text="Reuse no answer from an earlier run. Every row is paid for again.",
    )
    send = forms.BooleanField(
        label="Really send",
        required=False,
        help_text="Otherwise this Debug run changes nothing in other systems, and only shows what it would send.",
    )

    def __init__(
        self,
        agent: AgentDefinition,
        user: User,
        data: QueryDict | None = None,
        settings: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        """`settings` say how the files of an unbound form are read, as NAME.SETTING."""
        super().__init__(data, auto_id="run-%s", use_required_attribute=False, **kwargs)
        self.agent, self.user = agent, user
        self.inputs = {field_name(item.name): item for item in agent.inputs}
        self.settings = dict(settings or {}) if data is None else posted_settings(data, agent)
        self.fields |= {name: _field_for(item) for name, item in self.inputs.items()}
        for name, default in agent.budget:
            self.fields[name].widget.attrs["placeholder"] = f"{default:,}, as the agent says" if default else "No limit"

    @property
    def input_fields(self) -> list[BoundField]:
        return [self[name] for name in self.inputs]

    @property
    def options_in_use(self) -> bool:
        return any(self[name].value() for name in self.declared_fields if name != "send")

    @property
    def senders(self) -> list[str]:
        return [step.label for step in self.agent.steps if step.may_send]

    @property
    def may_only_read(self) -> bool:
        """Whether one of the senders may turn out to change nothing, and so run in a rehearsal."""
        return any(step.has_effects and runner_of(step).tells_if_held for step in self.agent.steps)

    @property
    def can_rehearse(self) -> bool:
        return any(step.takes_sample for step in self.agent.steps)

    @property
    def can_compare_packs(self) -> bool:
        """A batch of documents has none: each is a request of its own."""
        documents = [str(Reference(item.name)) for item in self.agent.inputs if item.type == "files"]
        sources = [step.fills.source for step in self.agent.steps if step.fills]
        return any(isinstance(source, str) and source.strip() not in documents for source in sources)

    @property
    def file_limit(self) -> dict[str, Any]:
        return {"bytes": limits.FILE_BYTES.value, "message": limits.FILE_BYTES.exceeded("This upload")}

    def files_among(self, ids: Any) -> list[StoredFile]:
        """Those that this user may see, each once."""
        return list(visible_files(map(str, ids if isinstance(ids, list) else [ids]), self.user).values())

    def given(self) -> dict[str, Any]:
        return {item.name: self.cleaned_data[name] for name, item in self.inputs.items()} | self.settings

    def options(self, action: str) -> RunOptions:
        chosen = {name: self.cleaned_data[name] for name in self.declared_fields}
        return RunOptions(rehearse=action in ("rehearse", "compare"), compare_packs=action == "compare", **chosen)

    def refuse_uploads(self, reasons: dict[str, str]) -> None:
        """Why a file was not taken says more than that its field is empty, so it replaces the field's errors."""
        for name, reason in reasons.items():
            self.errors[name] = self.error_class([reason])

    def add_problems(self, problems: list[Problem]) -> None:
        for problem in problems:
            name = field_name(str(problem.place[1])) if problem.place[:1] == ("inputs",) and problem.place[1:] else ""
            self.add_error(name if name in self.inputs else None, problem.message)
