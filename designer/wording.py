"""Turns of phrase that the messages of every app share."""


def counted(count: int, noun: str) -> str:
    """As in "1 row" and "3,080 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def clipped(text: str, most: int) -> str:
    """The first `most` characters, and an ellipsis if there are more."""
    return text if len(text) <= most else f"{text[:most]}…"
