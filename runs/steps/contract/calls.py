"""`ctx.calls`: how a step runs other agents."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from designer.definition.document import AgentDefinition
from designer.definition.values import Value
from runs.shapes import Estimate
from runs.steps.contract.forecasts import Spend
from runs.steps.contract.results import StepResult


@dataclass(frozen=True)
class Wanted:
    inputs: dict[str, Value]
    label: str = ""  # such as "Row 3"
    subject: str = ""  # identifies the call even if its inputs change, so that its run sends nothing twice


@dataclass(frozen=True)
class Returned:
    error: str = ""
    results: dict[str, StepResult] = field(default_factory=dict)  # of the steps that delivered, by id
    delivered: list[str] = field(default_factory=list)  # the names of outputs
    rejected: bool = False  # a person rejected the draft of an output
    warnings: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    unfinished: bool = False  # a resume would retry something in it
    estimate: Estimate | None = None  # in a rehearsal
    reusable: Spend = field(default_factory=Spend)  # its usage that the whole job won't pay again, because it is cached


class Calling(Exception):
    """The step ends here, and starts again when the runs that it asked for have settled."""


class Calls(Protocol):
    async def agent(self, name: str) -> AgentDefinition:
        """The called agent at its pinned revision, checked and linked to the agents that it calls."""

    async def make(self, name: str, wanted: Sequence[Wanted]) -> list[Returned]:
        """Suspends the step until all calls have returned. Forwards their Questions, and passes the answers back."""
