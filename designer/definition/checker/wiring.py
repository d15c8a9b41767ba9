"""Edges, tool nodes and reviews: how the steps hang together."""

import re
from collections.abc import Iterator

from designer.definition.base import Problem, Step
from designer.definition.checker.draft import Draft, suggestion
from designer.definition.document import Edge
from designer.definition.steps import STEP_TYPES

_PORTABLE_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def problems(draft: Draft) -> Iterator[Problem]:
    agent = draft.agent
    for index, edge in enumerate(agent.edges):
        yield from (Problem(("edges", index, name), message) for name, message in _edge(draft, edge))
    if cycle := agent.graph.cycle:
        chain = " → ".join(map(draft.label, cycle))
        yield Problem(("steps", cycle[0]), f"These steps form a cycle: {chain}. Remove one edge.")
    for step in agent.steps:
        if step.tool_of:
            yield from (Problem(("steps", step.id, name), message) for name, message in _tool_node(draft, step))
        if step.reviews and (message := _review(draft, step)):
            yield Problem(("steps", step.id, *step.edited_as("step")[:1]), message)


def _edge(draft: Draft, edge: Edge) -> Iterator[tuple[str, str]]:
    steps = draft.agent.steps_by_id
    for name, end in (("from", edge.source), ("to", edge.to)):
        if end not in steps:
            yield name, f"An edge names “{end}”, which is not a step. {suggestion(end, steps, 'Remove the edge.')}"
        elif steps[end].tool_of:
            yield name, f"“{steps[end].label}” is a tool node, which its agent step calls. Remove the edge."
    source = draft.step(edge.source)
    if source and source.has_exits:
        names = list(source.exits())
        fix = f"Choose one of: {', '.join(names)}."
        if names and not edge.path:
            yield "path", f"The edge from the branch “{source.label}” to “{draft.label(edge.to)}” names no path. {fix}"
        elif names and edge.path and edge.path not in names:
            yield "path", f"The branch “{source.label}” has no path “{edge.path}”. {suggestion(edge.path, names, fix)}"
    elif source and edge.path:
        yield "path", f"“{source.label}” is not a branch, so an edge from it has no path. Remove “{edge.path}”."


def _tool_node(draft: Draft, tool: Step) -> Iterator[tuple[str, str]]:
    callers = [step.id for step in draft.agent.steps if step.calls_tools]
    if not tool.is_tool:
        kinds = ", ".join(kind.title for kind in STEP_TYPES.values() if kind.is_tool)
        yield "tool_of", f"“{tool.label}” can't be a tool. Connect it with edges instead. These can: {kinds}."
    elif tool.tool_of not in callers:
        fix = suggestion(tool.tool_of or "", callers, "Attach it to one.")
        yield "tool_of", f"“{tool.label}” is a tool of “{tool.tool_of}”, which is not an agent step. {fix}"
    if any(tool.id in kind.own_tools for kind in STEP_TYPES.values()):
        yield "id", f"Every agent step already has a tool named “{tool.id}”. Give this one another id."
    elif not _PORTABLE_TOOL_NAME.fullmatch(tool.id):
        yield "id", "Models call a tool by its id, which must be at most 64 of A–Z, a–z, 0–9, _ and -. Rename it."


def _review(draft: Draft, question: Step) -> str | None:
    agent, reviewed = draft.agent, draft.label(question.reviews)
    if not any(step.id == question.reviews and step.redoes_drafts for step in agent.steps):
        return f"“{reviewed}” is not an agent step, so it can't redo a draft. Choose the one that writes it."
    if not agent.graph.cycle and not agent.graph.leads_to(question.reviews, question.id):
        return f"“{reviewed}” does not run before this question. Connect it to “{question.label}”."
    return None
