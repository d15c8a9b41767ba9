from django.forms.renderers import TemplatesSetting


class Renderer(TemplatesSetting):
    """Makes `{{ form }}` and `{{ field.as_field_group }}` come out in the product's look, with help text escaped."""

    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"
