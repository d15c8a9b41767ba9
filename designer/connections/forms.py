from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from django import forms

from designer.connections.finding import check_address, check_key
from designer.errors import UserError
from designer.llm.presets import PRESETS
from designer.llm.target import ENVIRONMENT, LOCAL
from designer.models import ConnectedModel, Connection
from designer.web.forms import NAME_ERRORS, keep_typed_secret

if TYPE_CHECKING:
    ConnectionBase = forms.ModelForm[Connection]
    ModelBase = forms.ModelForm[ConnectedModel]
else:
    ConnectionBase = ModelBase = forms.ModelForm


class ConnectionForm(ConnectionBase):
    key = forms.CharField(
        label="API key",
        max_length=4_000,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    class Meta:
        model = Connection
        fields = ["name", "base_url", "requests_per_minute", "tokens_per_minute", "requests_at_once"]
        labels = {
            "name": "Connection name",
            "base_url": "Address",
            "requests_per_minute": "Requests a minute",
            "tokens_per_minute": "Tokens a minute",
        }
        help_texts = {"name": "Steps name a model as CONNECTION:MODEL."}
        error_messages = {"name": NAME_ERRORS}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.preset = PRESETS[self.instance.provider]
        self.fields["key"].required = self.preset.needs_key and not self.instance.encrypted_key
        keep_typed_secret(self, "key")
        if not self.preset.base_url:
            self.fields["base_url"].help_text = "It usually ends in /v1, as in https://models.example.com/v1."
        if self.instance.encrypted_key:
            self.fields["key"].help_text = "A key is saved. Leave this empty to keep it."
        else:
            optional = "" if self.preset.needs_key else "Only if the server asks for one. "
            self.fields["key"].help_text = f"{optional}It is stored encrypted, and never shown again."

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name in (ENVIRONMENT, LOCAL):
            raise forms.ValidationError(f"Branchline uses the name “{name}” itself. Choose another.")
        others = Connection.objects.exclude(pk=self.instance.pk).exclude(name=name)
        if renamed := others.filter(names__name=name).first():
            raise forms.ValidationError(f"“{renamed}” had this name, and steps may still use it. Choose another.")
        return name

    def clean_base_url(self) -> str:
        try:
            url = check_address(self.cleaned_data["base_url"], "This")
        except UserError as error:
            raise forms.ValidationError(str(error)) from None
        if "//RESOURCE." in url:
            raise forms.ValidationError("Replace RESOURCE with the name of your Azure resource.")
        return url

    def clean_key(self) -> str:
        try:
            key = check_key(self.cleaned_data["key"], "This")
        except UserError as error:
            raise forms.ValidationError(str(error)) from None
        # Otherwise a saved key could be read by pointing its connection at a server of one's own.
        new_url = self.cleaned_data.get("base_url", self.instance.base_url)
        if not key and self.instance.encrypted_key and urlsplit(new_url)[:2] != urlsplit(self.instance.base_url)[:2]:
            raise forms.ValidationError("The address has changed, so enter the key again.")
        return key

    def save(self, commit: bool = True) -> Connection:
        if key := self.cleaned_data["key"]:
            self.instance.set_key(key)
        return super().save(commit)


class ModelForm(ModelBase):
    class Meta:
        model = ConnectedModel
        fields = ["name", "context_tokens", "max_output_tokens", "prompt_price", "completion_price", "sees"]
        labels = {
            "name": "Model",
            "context_tokens": "Context, in tokens",
            "max_output_tokens": "Longest reply, in tokens",
            "prompt_price": "Input, $ per million tokens",
            "completion_price": "Output, $ per million tokens",
            "sees": "Reads pictures",
        }
        help_texts = {"name": "Exactly as the provider spells it.", "sees": "Such as scanned pages."}
        widgets = {
            "name": forms.TextInput({"list": "offered-models", "autocomplete": "off"}),
            "sees": forms.Select(choices=[(None, "Go by its name"), (True, "Yes"), (False, "No")]),
        }

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        siblings = ConnectedModel.objects.filter(connection__pk=self.instance.connection_id or 0)
        if siblings.filter(name=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("This connection already has that model.")
        return name

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        prices = ("prompt_price", "completion_price")
        empty = [name for name in prices if values.get(name) is None]
        if len(empty) == 1 and empty[0] not in self.errors:
            self.add_error(empty[0], "Give both prices, or neither.")
        context, reply = values.get("context_tokens"), values.get("max_output_tokens")
        if context and reply and reply >= context:
            self.add_error("max_output_tokens", "The reply is part of the context, so it must be smaller.")
        return values
