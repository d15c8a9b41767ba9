"""What stands between an agent and a run. Each problem names its place and its fix."""

from itertools import islice
from typing import Any

from designer.definition.base import Problem
from designer.definition.checker import declarations, outputs, references, wiring
from designer.definition.checker.draft import Draft, salvage
from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid, parse

_MOST_PROBLEMS = 1_000


def check(document: dict[str, Any]) -> list[Problem]:
    try:
        runnable(document)
    except Invalid as invalid:
        return invalid.problems
    return []


def runnable(document: dict[str, Any]) -> AgentDefinition:
    """The typed agent, or Invalid with all its problems."""
    try:
        agent = parse(document)
    except Invalid as invalid:
        draft = salvage(document)
        raise Invalid(*invalid.problems, *(_problems(draft) if draft else [])) from None
    if problems := _problems(Draft(agent)):
        raise Invalid(*problems)
    return agent


def _problems(draft: Draft) -> list[Problem]:
    found = (problem for part in (declarations, wiring, references, outputs) for problem in part.problems(draft))
    readable = (problem for problem in found if problem.place[:2] not in draft.unreadable)
    return list(dict.fromkeys(islice(readable, _MOST_PROBLEMS)))
