"""What the journal saves for a step, besides its events."""

from typing import Any, NamedTuple


class Saved(NamedTuple):
    value: Any
    request: str
    earlier: bool  # another run paid for it


class AnsweredRow(NamedTuple):
    """What becomes a RowRecord."""

    number: int
    cells: list[str]
    answer: list[list[str]]
    error: str | None
    key: str
    request: str
    reused: bool
    warning: str | None = None


class SendRecord(NamedTuple):
    """The data for a `Send` row. `what` and `outcome` are JSON text."""

    key: str
    step: str
    subject: str
    row: int | None
    status: str
    what: str
    outcome: str
