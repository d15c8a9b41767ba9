"""Resolves the agent that each step calls, or reports why it can't be called."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from designer import limits
from designer.definition.calling import Called, Callees
from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid
from designer.definition.values import fingerprint
from designer.errors import UserError

Runnable = Callable[[dict[str, Any], Callees], AgentDefinition]


def link(agent: AgentDefinition, callees: Callees, runnable: Runnable) -> None:
    names = dict.fromkeys(step.callee for step in agent.steps if step.callee)
    found = {name: _called(name, callees, runnable) for name in names}
    for step in agent.steps:
        if step.callee:
            step.link(found[step.callee])


def _called(name: str, callees: Callees, runnable: Runnable) -> Called:
    try:
        found = callees.find(name)
    except UserError as error:
        return Called(problem=str(error))
    title = f"“{found.document.get('name') or name}”"
    if found.identity in callees.callers:
        return Called(problem=f"{title} would call itself, again and again. Choose another agent.")
    if len(callees.callers) > limits.CALL_DEPTH.value:
        return Called(problem=str(limits.CALL_DEPTH.exceeded(f"Calling {title}")))
    key = (found.identity, fingerprint(found.document), len(callees.callers))
    if key not in callees.checked:
        inner = replace(callees, find=found.find, callers=(*callees.callers, found.identity))
        try:
            callees.checked[key] = Called(runnable(found.document, inner), archived=found.archived)
        except Invalid as invalid:
            callees.checked[key] = Called(problem=f"{title} can't run: {invalid.problems[0].message}")
    return callees.checked[key]
