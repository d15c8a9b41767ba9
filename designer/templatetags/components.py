"""Icons, status pills and navigation. Every template has these tags without loading them."""

from functools import cache
from typing import Any, NamedTuple

from django import template
from django.conf import settings
from django.templatetags.static import static
from django.urls import reverse
from django.utils.html import format_html, format_html_join, json_script
from django.utils.safestring import SafeString

from designer.web import icons

register = template.Library()


class Look(NamedTuple):
    label: str
    icon: str
    tone: str


STATUSES = {
    "pending": Look("Not started", "circle-dashed", "neutral"),
    "queued": Look("Queued", "clock", "neutral"),
    "running": Look("Running", "loader-circle", "accent"),
    "waiting": Look("Needs an answer", "message-circle", "waiting"),
    "completed": Look("Completed", "check", "success"),
    "completed_with_warnings": Look("Completed with warnings", "triangle-alert", "waiting"),
    "failed": Look("Failed", "x", "failure"),
    "stopped": Look("Stopped", "square", "neutral"),
    "skipped": Look("Skipped", "minus", "neutral"),
    "passed": Look("Passed", "check", "success"),
    "missing": Look("Missing", "circle-dashed", "failure"),
    "extra": Look("Extra", "plus", "waiting"),
    "error": Look("Error", "triangle-alert", "failure"),
}


@register.simple_tag
def icon(name: str, css_class: str = "") -> str:
    """Decoration only: the words beside it, or its button's `aria-label`, carry the meaning."""
    if name not in icons.shapes():
        raise ValueError(f"There is no icon “{name}”. Copy {name}.svg from lucide-static into static/vendor/lucide/.")
    markup = '<svg class="{}" aria-hidden="true"><use href="{}#{}"/></svg>'
    return format_html(markup, f"icon {css_class}".strip(), icons.sprite_url(), name)


@register.simple_tag
def icon_sprite_url() -> str:
    return icons.sprite_url()


@register.simple_tag
def status(value: str, label: str = "", css_class: str = "") -> str:
    look = STATUSES.get(value) or Look(str(value).replace("_", " ").capitalize(), "circle", "neutral")
    return format_html(
        '<span class="{}" data-status="{}">{}{}</span>',
        f"status tone-{look.tone} {css_class}".strip(),
        value,
        icon(look.icon, "spin" if value == "running" else ""),
        label or look.label,
    )


@register.simple_tag
def status_table() -> str:
    """The same looks for static/js/icons.js."""
    return json_script({value: look._asdict() for value, look in STATUSES.items()}, "statuses")


@register.inclusion_tag("components/nav_link.html", takes_context=True)
def nav_link(context: template.Context, url_name: str, label: str, icon_name: str, count: str = "") -> dict[str, Any]:
    """A link to a section. `count` names a view whose fragment is loaded in after the label."""
    href, count_url = reverse(url_name), count and reverse(count)
    current = context["request"].path.startswith(href)
    return {"href": href, "current": current, "label": label, "icon_name": icon_name, "count_url": count_url}


@register.simple_tag
@cache
def preload_modules(*patterns: str) -> SafeString:
    """Name a page's modules up front. Otherwise the browser finds each only by reading its importer."""
    root = settings.ASSETS / "static"
    paths = [path.relative_to(root).as_posix() for pattern in patterns for path in sorted(root.glob(pattern))]
    return format_html_join("\n", '<link rel="modulepreload" href="{}">', ([static(path)] for path in paths))
