"""Turns of phrase that the messages of every app share."""

from collections.abc import Sequence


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
