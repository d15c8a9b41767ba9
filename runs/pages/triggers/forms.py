"""The settings of each kind of trigger. Fields are named like those of `Chosen`, so that problems find them."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import QueryDict

from designer.definition.document import AgentDefinition
from runs.models import Trigger
from runs.triggers.callbacks import EVENTS
from runs.triggers.starting import receiving_inputs


class TriggerForm(forms.Form):
    prefix = "trigger"

    name = forms.CharField(max_length=100, required=False, help_text="Optional, to tell it from others.")

    def __init__(self, data: QueryDict | None, trigger: Trigger, agent: AgentDefinition) -> None:
        initial = {name: getattr(trigger, name) for name in ("name", "input", "path", "pattern", "events")}
        super().__init__(data, initial={k: v for k, v in initial.items() if v}, use_required_attribute=False)
        self.adapt(trigger, [item.name for item in receiving_inputs(agent, trigger.kind)])

    def adapt(self, trigger: Trigger, inputs: list[str]) -> None:
        raise NotImplementedError


class WebhookForm(TriggerForm):
    input = forms.ChoiceField(
        label="What a request holds",
        required=False,
        help_text="Choose the whole body for a sender whose fields you can't name, or one that posts a file as it is.",
    )

    def adapt(self, trigger: Trigger, inputs: list[str]) -> None:
        field: Any = self.fields["input"]
        field.choices = [("", "A field for each input"), *((name, f"The whole body is “{name}”") for name in inputs)]
        if not inputs:
            del self.fields["input"]


class FolderForm(TriggerForm):
    field_order = ["path", "pattern", "input", "name", "existing"]

    path = forms.CharField(
        label="Folder",
        max_length=500,
        widget=forms.TextInput({"list": "folders", "autocomplete": "off"}),
        error_messages={"required": "Name the folder to watch."},
    )
    pattern = forms.CharField(
        label="Only files named",
        max_length=200,
        required=False,
        widget=forms.TextInput({"placeholder": "Any name"}),
        help_text="Such as *.csv, *.xlsx",
    )
    input = forms.ChoiceField(label="Each file goes to the input", help_text="Leave that input empty below.")
    existing = forms.BooleanField(label="Also take the files that are there already", required=False)

    def adapt(self, trigger: Trigger, inputs: list[str]) -> None:
        self.fields["path"].help_text = f"Under {settings.WATCH_ROOT}, on the server."
        field: Any = self.fields["input"]
        field.choices = [(name, name) for name in inputs]
        if len(inputs) < 2:
            del self.fields["input"]


class CallbackForm(TriggerForm):
    field_order = ["url", "events", "name"]

    url = forms.CharField(
        label="Address to call",
        max_length=2_000,
        required=False,
        widget=forms.TextInput({"placeholder": "https://example.com/branchline", "autocomplete": "off"}),
    )
    events = forms.MultipleChoiceField(
        label="Call it when",
        choices=EVENTS,
        initial=list(EVENTS),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose when to call."},
    )

    def adapt(self, trigger: Trigger, inputs: list[str]) -> None:
        if trigger.encrypted_url:
            self.fields["url"].widget.attrs["placeholder"] = f"Leave empty to keep the address at {trigger.hint}"


FORMS = {Trigger.Kind.WEBHOOK: WebhookForm, Trigger.Kind.FOLDER: FolderForm, Trigger.Kind.CALLBACK: CallbackForm}
