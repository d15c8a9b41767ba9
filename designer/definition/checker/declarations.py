"""Names, and the settings of each part taken alone."""

from collections import Counter
from collections.abc import Iterator

from designer.definition.base import Part, Place, Problem
from designer.definition.checker.draft import Draft


def problems(draft: Draft) -> Iterator[Problem]:
    agent = draft.agent
    if "name" in agent.missing():
        yield Problem(("name",), "The agent has no name. Give it one.")
    if not agent.steps:
        yield Problem(("steps",), "The agent has no step. Add one.")

    places: dict[str, Place] = {item.name: ("inputs", index, "name") for index, item in enumerate(agent.inputs)}
    places |= {step.id: ("steps", step.id, "id") for step in agent.steps}
    for name, count in Counter([item.name for item in agent.inputs] + [step.id for step in agent.steps]).items():
        if count > 1:
            yield Problem(places[name], f"“{name}” names more than one input or step. Rename one.")

    for index, item in enumerate(agent.inputs):
        yield from _settings(item, ("inputs", index))
    for step in agent.steps:
        yield from _settings(step, ("steps", step.id), may_be_open=bool(step.tool_of))
    for index, output in enumerate(agent.outputs):
        yield from _settings(output, ("outputs", index))


def _settings(whole: Part, at: Place, *, may_be_open: bool = False) -> Iterator[Problem]:
    for place, part in whole.parts(at):
        for name in [] if part is whole and may_be_open else part.missing():
            field = type(part).model_fields[name]
            yield Problem((*place, field.alias or name), f"“{field.title}” is missing. Fill it in.")
        yield from (Problem((*place, *problem.place), problem.message) for problem in part.problems())
