"""What stands between an agent and a run. Each problem names its place and its fix."""

from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from designer.definition.base import Problem
from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid, parse
from designer.definition.references import references_in


def check(document: dict[str, Any]) -> list[Problem]:
    try:
        runnable(document)
    except Invalid as invalid:
        return invalid.problems
    return []


def runnable(document: dict[str, Any]) -> AgentDefinition:
    """The typed agent, or Invalid with all its problems."""
    agent = parse(document)
    checks = (_names, _settings, _edges, _references, _outputs)
    if problems := [problem for find in checks for problem in find(agent)]:
        raise Invalid(*problems)
    return agent


def _names(agent: AgentDefinition) -> Iterator[Problem]:
    names = Counter([item.name for item in agent.inputs] + [step.id for step in agent.steps])
    for name, count in names.items():
        if count > 1:
            place = ("steps", name, "id") if name in agent.steps_by_id else ("inputs",)
            yield Problem(place, f"“{name}” names more than one input or step. Rename one.")


def _settings(agent: AgentDefinition) -> Iterator[Problem]:
    for step in agent.steps:
        for place, part in step.parts(("steps", step.id)):
            if not (part is step and step.tool_of):
                for name in part.missing():
                    yield Problem((*place, name), f"{type(part).model_fields[name].title} is missing. Fill it in.")
            yield from (Problem((*place, *problem.place), problem.message) for problem in part.problems())


def _edges(agent: AgentDefinition) -> Iterator[Problem]:
    for index, edge in enumerate(agent.edges):
        for end in {edge.source, edge.to} - agent.steps_by_id.keys():
            yield Problem(("edges", index), f"This edge names “{end}”, which is not a step. Remove the edge.")
    try:
        TopologicalSorter({to: [edge.source for edge in edges] for to, edges in agent.edges_into.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1]
        yield Problem(("steps", cycle[0]), f"These steps form a cycle: {' → '.join(cycle)}. Remove one edge.")


def _references(agent: AgentDefinition) -> Iterator[Problem]:
    for step in agent.steps:
        known = {item.name for item in agent.inputs} | agent.upstream(step.id)
        for place, template in step.templates():
            for reference in references_in(template):
                if reference.name not in known:
                    message = f"{reference} is neither an input nor an earlier step. Add it, or connect it first."
                    yield Problem(("steps", step.id, *place), message)


def _outputs(agent: AgentDefinition) -> Iterator[Problem]:
    if not agent.outputs:
        yield Problem(("outputs",), "The agent has no output. Add one.")
    for index, output in enumerate(agent.outputs):
        step = agent.steps_by_id.get(output.source)
        if step is None:
            yield Problem(("outputs", index, "from"), f"“{output.source}” is not a step. Choose one.")
        elif output.format not in step.formats:
            message = f"“{step.label}” can't give a {output.format} output. Change the format or the step."
            yield Problem(("outputs", index, "format"), message)
