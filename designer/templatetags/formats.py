"""Durations, times, sizes and money as people read them. A value that isn't known says so, and never shows as zero."""

from datetime import datetime, timedelta
from decimal import Decimal

from django import template
from django.utils import dateformat, timezone
from django.utils.html import format_html

from designer.wording import counted

register = template.Library()

UNKNOWN = "unknown"


@register.filter
def duration(value: timedelta | float | str | None) -> str:
    """From seconds or a timedelta: 340 ms, 1.2 s, 3 min 5 s, 2 h 10 min."""
    if value is None or value == "":
        return UNKNOWN
    seconds = max(0.0, value.total_seconds() if isinstance(value, timedelta) else float(value))
    if round(seconds * 1000) < 1000:
        return f"{seconds * 1000:.0f} ms"
    if round(seconds, 1) < 10:
        return f"{seconds:.1f} s"
    if round(seconds) < 60:
        return f"{seconds:.0f} s"
    if round(seconds) < 3600:
        return "{} min {} s".format(*divmod(round(seconds), 60)).removesuffix(" 0 s")
    return "{:,} h {} min".format(*divmod(round(seconds / 60), 60)).removesuffix(" 0 min")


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
def filesize(value: int | str | None) -> str:
    if value is None or value == "":
        return UNKNOWN
    size = float(value)
    if size < 1024:
        return "1 byte" if size == 1 else f"{size:,.0f} bytes"
    for unit in ("KB", "MB", "GB", "TB"):  # noqa: B007
        size /= 1024
        if round(size) < 1024:
            break
    return f"{size:,.{1 if size < 10 else 0}f}".removesuffix(".0") + f" {unit}"


@register.filter
def cost(value: Decimal | float | str | None) -> str:
    """US dollars, with enough digits that a small amount doesn't read as free."""
    if value is None or value == "":
        return UNKNOWN
    amount = float(value)
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


@register.filter
def number(value: float | str | None) -> str:
    """A count, with thousands separators."""
    return UNKNOWN if value is None or value == "" else f"{round(float(value)):,}"
