"""Turns of phrase that the messages of every app share."""

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal

UNKNOWN = "unknown"


def counted(count: int, noun: str) -> str:
    """As in "1 row" and "3,080 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def clipped(text: str, most: int) -> str:
    """The first `most` characters, and an ellipsis if there are more."""
    return text if len(text) <= most else f"{text[:most]}…"


def listed(names: Sequence[str], most: int = 12) -> str:
    """As in “a”, “b” and 3 more."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"“{clipped(name, 80)}”" for name in names[:most]) + more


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


def cost(value: Decimal | float | str | None) -> str:
    """US dollars, with enough digits that a small amount doesn't read as free."""
    if value is None or value == "":
        return UNKNOWN
    amount = float(value)
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
