import re
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib.auth.models import User

from designer.definition.requests import OWN_HEADERS, is_header_name
from designer.errors import UserError
from designer.models import Credential
from designer.outside.guard import host_and_port
from designer.web.forms import NAME_ERRORS, keep_typed_secret

_SECRETS = {"bearer": "Token", "header": "Key", "basic": "Password", "address": "Secret address"}
_LABELS = {"header": ("Header name", "Such as X-Api-Key."), "basic": ("User name", "")}


class CredentialForm(forms.ModelForm):  # type: ignore[type-arg]
    secret = forms.CharField(max_length=8_000, widget=forms.PasswordInput({"autocomplete": "new-password"}))
    field_order = ["name", "hosts", "label", "secret", "shared_with"]

    class Meta:
        model = Credential
        fields = ["name", "hosts", "label", "shared_with"]
        labels = {"shared_with": "Who else may run agents with it"}
        widgets = {"shared_with": forms.CheckboxSelectMultiple}
        error_messages = {"name": NAME_ERRORS | {"unique": "Somebody has a credential of this name. Choose another."}}
        help_texts = {
            "name": "What steps call it, such as helpdesk. It can’t be changed later.",
            "hosts": "It is sent nowhere else. Such as api.example.com, with commas between several.",
            "shared_with": "They can’t read it, but their agents can do at its hosts whatever it allows.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        kind, fields = self.instance.kind, self.fields
        fields["secret"].label = _SECRETS[kind]
        keep_typed_secret(self, "secret")
        if self.instance.pk:
            del fields["name"]
            fields["secret"].required = False
            fields["secret"].help_text = "Leave it empty to keep the saved one."
        if kind in _LABELS:
            fields["label"].label, fields["label"].help_text = _LABELS[kind]
            fields["label"].required = True
        else:
            del fields["label"]
        if kind == Credential.Kind.ADDRESS:
            del fields["hosts"]
        people = User.objects.filter(is_active=True).exclude(pk=self.instance.owner_id).order_by("username")
        if people:
            fields["shared_with"].queryset = people  # type: ignore[attr-defined]
        else:
            del fields["shared_with"]

    def clean_name(self) -> str:
        return str(self.cleaned_data["name"]).lower()

    def clean_hosts(self) -> str:
        entries = filter(None, re.split(r"[\s,;]+", self.cleaned_data["hosts"]))
        if not (hosts := ", ".join(dict.fromkeys(map(_host_of, entries)))):
            raise forms.ValidationError("Name at least one host.")
        return hosts

    def clean_label(self) -> str:
        label: str = self.cleaned_data["label"]
        if self.instance.kind == Credential.Kind.HEADER and (not is_header_name(label) or label.lower() in OWN_HEADERS):
            raise forms.ValidationError("That can’t be the name of a header. Write the name alone, such as X-Api-Key.")
        if ":" in label:
            raise forms.ValidationError("A user name can’t hold a colon.")
        return label

    def clean_secret(self) -> str:
        from designer.outside.http import web_address

        secret: str = self.cleaned_data["secret"]
        if not secret.isprintable():
            raise forms.ValidationError("It holds a line break or an invisible character. Copy it again.")
        if self.instance.kind == Credential.Kind.BEARER:
            return re.sub(r"^bearer\s+", "", secret, flags=re.IGNORECASE)
        if secret and self.instance.kind == Credential.Kind.ADDRESS:
            try:
                self.instance.hosts = _host_of(web_address(secret).netloc.decode())
            except UserError as error:
                raise forms.ValidationError(str(error)) from None
        return secret

    def clean(self) -> None:
        """Whoever finds the owner's browser open must not be able to point the secret at a server of their own."""
        super().clean()
        data = self.cleaned_data
        if self.instance.pk and data.get("secret") == "":
            added = set(data["hosts"].split(", ")) - set(self.instance.host_list) if "hosts" in data else set()
            if added or "label" in self.changed_data:
                self.add_error("secret", "Enter it again, since you have changed where it is sent.")

    def save(self, commit: bool = True) -> Credential:
        if secret := self.cleaned_data["secret"]:
            self.instance.set_secret(secret)
        saved: Credential = super().save(commit)
        return saved


def _host_of(entry: str) -> str:
    """People paste whole addresses."""
    try:
        host, port = host_and_port(urlsplit(entry).netloc if "://" in entry else entry.partition("/")[0])
        if "*" in host:
            raise ValueError(entry)
    except ValueError:
        raise forms.ValidationError("Write each host in full, like api.example.com or example.com:8443.") from None
    return (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
