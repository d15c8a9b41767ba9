from django import template
from django.utils.safestring import SafeString, mark_safe

register = template.Library()


@register.filter
def markdown(text: str | None) -> SafeString:
    """Anyone's Markdown as safe HTML, for an element with the class `prose`."""
    from designer.formats.markdown import to_html

    return mark_safe(to_html(str(text or "")))
