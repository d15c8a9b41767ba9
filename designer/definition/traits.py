"""The values in which a step type describes itself to the engine, the checker and the pages."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from designer.definition.checked_rows import Examples
    from designer.definition.columns import Column

AnswerKind = Literal["text", "number", "boolean", "choice", "file", "approval", "rows"]

Group = Literal["model", "flow", "people", "tool", "outside"]
# A group sets its nodes' colour, and the heading under which the palette lists them.
HEADINGS: dict[Group, str] = {
    "model": "Steps",
    "flow": "Steps",
    "people": "Steps",
    "tool": "Built-in tools",
    "outside": "Other systems",
}


class Reuse(IntEnum):
    """Who may reuse a step's cached work. Each level includes those before it. A resumed run always may."""

    NEVER = 0  # the result may differ a moment later
    AS_TOOL = 1  # an agent step that makes the same call again, in the same run
    BY_WHOLE_JOB = 2  # the whole job of a rehearsal
    BY_LATER_RUNS = 3  # Run again and any other run, which find its saved answers


@dataclass(frozen=True)
class Asks:
    """What a step asks a person."""

    prompt: str
    answer: AnswerKind
    choices: list[str]
    assignee: str  # a user name, or empty for whoever started the run


@dataclass(frozen=True)
class Fills:
    """The columns that a model fills in for each row, and what it is shown to do so."""

    source: str | list[str]
    columns: list["Column"]
    sent: list[str]  # the source's columns that it sees; empty for all
    background: list[str]  # the templates of what goes with every row
    examples: "Examples | None" = None  # checked rows, of which it is shown the nearest

    @property
    def seen(self) -> list[str]:
        """`sent`, with the columns that lookups add to it. Empty for all."""
        matched = (column.match for column in self.columns if column.type == "lookup" and column.match)
        return [*self.sent, *matched] if self.sent else []


@dataclass(frozen=True)
class Calls:
    """The web request that a step makes, with its references still in it."""

    method: str
    url: str
    headers: dict[str, str]
    body: Any
    credential: str
