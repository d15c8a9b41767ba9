"""Agents that call agents: finding the called ones, so that the checker knows what they take and give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from designer.definition.values import FILE_ID

if TYPE_CHECKING:
    from designer.definition.base import Step
    from designer.definition.document import AgentDefinition


@dataclass(frozen=True)
class Found:
    identity: str  # the same for all revisions of one agent
    document: dict[str, Any]
    find: "Find"  # for the agents that this one calls
    archived: bool = False


# From a step's `agent` setting. Raises UserError.
Find = Callable[[str], Found]


@dataclass(frozen=True)
class Callees:
    """Where the checker finds the agents that a document calls. `callers` ends with the document's own identity."""

    find: Find
    callers: tuple[str, ...] = ()
    # Shared by one whole check, so that an agent that many others call is read once for each depth.
    checked: dict[tuple[str, str, int], "Called"] = field(default_factory=dict)


@dataclass(frozen=True)
class Called:
    """The result of looking up a called agent. If neither field is set, it has not been looked up."""

    agent: "AgentDefinition | None" = None
    problem: str = ""
    archived: bool = False


def is_saved_agent(name: str) -> bool:
    return bool(FILE_ID.fullmatch(name.partition("@")[0]))


def all_called(agent: "AgentDefinition") -> Iterator["AgentDefinition"]:
    """The agents that a checked one calls, at any depth, each once."""
    seen, waiting = set(), [agent]
    while waiting:
        for step in waiting.pop().steps:
            if (called := step.called.agent) and id(called) not in seen:
                seen.add(id(called))
                waiting.append(called)
                yield called


def all_steps(agent: "AgentDefinition | None") -> list["Step"]:
    """The steps of a checked agent, and those of the agents that it calls at any depth."""
    return [step for each in (agent, *all_called(agent)) for step in each.steps] if agent else []


def with_calls_renamed(document: dict[str, Any], rename: Callable[[str], str]) -> dict[str, Any]:
    """A copy of a well-formed document, with `rename` applied to the agent that each step calls."""
    from designer.definition.parsing import parse

    steps = [
        written | dict.fromkeys(step.edited_as("agent"), rename(step.callee)) if step.callee else written
        for written, step in zip(document["steps"], parse(document).steps, strict=True)
    ]
    return document | {"steps": steps}
