"""Django's templates, for pages that show any text."""

from typing import Any

from django.template.backends import django
from django.utils.safestring import SafeString

from designer.fields import storable


class Templates(django.DjangoTemplates):
    def get_template(self, template_name: str) -> "_Template":
        return _Template(super().get_template(template_name).template, self)


class _Template(django.Template):
    def render(self, context: Any = None, request: Any = None) -> SafeString:
        """A reply that was cut in the middle of an emoji leaves half a character, which UTF-8 can't hold."""
        return SafeString(storable(super().render(context, request)))
