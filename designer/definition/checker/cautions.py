"""Cautions that follow from the settings alone: they are valid, but almost certainly a mistake."""

from collections.abc import Iterator

from designer.definition.base import Caution, Part, Place
from designer.definition.checker.draft import Draft
from designer.definition.hints import Hint
from designer.definition.references import references_in


def findings(draft: Draft) -> Iterator[Caution]:
    agent = draft.agent
    taken = {(edge.source, edge.path) for edge in agent.edges}
    names = {*agent.inputs_by_name, *agent.steps_by_id}
    for step in agent.steps:
        at = ("steps", step.id)
        for place, part in step.parts(at):
            for each in part.cautions():
                yield (Hint if isinstance(each, Hint) else Caution)((*place, *each.place), each.message)
        yield from _not_looked_up(step, at, names)
        # The last path is the fallback, and a fallback that does nothing is a common design.
        for name, place in list(step.exits().items())[:-1]:
            if (step.id, name) not in taken:
                message = f"The path “{name}” leads nowhere, so nothing is done when it is taken. Connect it to a step."
                yield Caution((*at, *place), message, path=name)
    for index, output in enumerate(agent.outputs):
        yield from _not_looked_up(output, ("outputs", index), names)


def _not_looked_up(part: Part, at: Place, names: set[str]) -> Iterator[Caution]:
    for place, text in part.plain_texts():
        for reference in dict.fromkeys(references_in(text)):
            if reference.name in names:
                message = f"References are not looked up in this setting, so {reference} stays as it is. Write it out."
                yield Caution((*at, *place), message)
