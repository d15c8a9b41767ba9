from django import forms
from django.forms.renderers import TemplatesSetting

# In place of Django's message, which speaks of a “slug”.
NAME_ERRORS = {"invalid": "Use only letters, digits, hyphens and underscores."}


class Renderer(TemplatesSetting):
    """Makes `{{ form }}` and `{{ field.as_field_group }}` come out in the product's look, with help text escaped."""

    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


def keep_typed_secret(form: forms.BaseForm, name: str) -> None:
    """When a dialog comes back with an error, the browser keeps the secret, which the server never sends back."""
    if form.is_bound:
        form.fields[name].widget.attrs["hx-preserve"] = True
