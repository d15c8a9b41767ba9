"""Durations, times, sizes and money as people read them. A value that isn't known says so, and never shows as zero."""

from datetime import datetime

from django import template
from django.utils import dateformat, timezone
from django.utils.html import format_html

from designer.wording import UNKNOWN, cost, counted, duration, filesize

register = template.Library()
register.filter(cost)
register.filter(duration)
register.filter(filesize)


@register.filter
def duration_ms(value: float | str | None) -> str:
    return UNKNOWN if value is None or value == "" else duration(float(value) / 1000)


@register.filter
def ago(moment: datetime | None) -> str:
    """A relative time, past or future, with the exact one in its tooltip."""
    if not moment:
        return "never"
    local = timezone.localtime(moment)
    seconds = (timezone.now() - moment).total_seconds()
    minutes = round(abs(seconds) / 60)
    hours, days = round(minutes / 60), round(minutes / 1440)
    if minutes < 1:
        words = "just now"
    elif days >= 7:
        words = dateformat.format(local, "j M" if local.year == timezone.localdate().year else "j M Y")
    else:
        span = f"{minutes} min" if minutes < 60 else f"{hours} h" if hours < 24 else counted(days, "day")
        words = f"{span} ago" if seconds > 0 else f"in {span}"
    exact = dateformat.format(local, "j M Y, H:i:s T")
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(timespec="seconds"), exact, words)


@register.filter
def number(value: float | str | None) -> str:
    """A count, with thousands separators."""
    return UNKNOWN if value is None or value == "" else f"{round(float(value)):,}"
