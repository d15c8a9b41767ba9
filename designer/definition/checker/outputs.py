"""Checks that every route through the agent reaches an output, and that each output's step can produce it."""

from collections.abc import Iterator
from itertools import islice

from designer.definition.base import Problem
from designer.definition.checker import wiring
from designer.definition.checker.draft import Draft, suggestion
from designer.definition.document import Output
from designer.definition.paths import dead_ends

_MOST_DEAD_ENDS = 20
_MOST_CHOICES_NAMED = 4


def problems(draft: Draft) -> Iterator[Problem]:
    agent = draft.agent
    if not agent.outputs:
        yield Problem(("outputs",), "The agent has no output. Add one.")
    names: set[str] = set()
    for index, output in enumerate(agent.outputs):
        if (name := output.name.strip().casefold()) in names and name:
            yield Problem(("outputs", index, "name"), f"Two outputs are named “{output.name}”. Rename one.")
        names.add(name)
        if output.source:
            yield from (Problem(("outputs", index, place), message) for place, message in _source(draft, output))

    # If the graph already has a problem, a dead end might only be a symptom of it.
    flow = {step.id for step in agent.flow}
    is_whole = all(output.source in flow for output in agent.outputs) and not any(wiring.problems(draft))
    if agent.outputs and is_whole and not draft.unreadable:
        for end in islice(dead_ends(agent), _MOST_DEAD_ENDS):
            *others, last = (f"“{branch.label}” takes “{list(branch.exits())[path]}”" for branch, path in end)
            shown = others[-_MOST_CHOICES_NAMED:]
            more = f", and {len(others) - len(shown)} more such choices" if others != shown else ""
            condition = f" (while {' and '.join(shown)}{more})" if others else ""
            branch, path = end[-1]
            message = f"When {last}{condition}, the run reaches no output. Lead that path to a step with an output."
            yield Problem(("steps", branch.id, *list(branch.exits().values())[path]), message)


def _source(draft: Draft, output: Output) -> Iterator[tuple[str, str]]:
    agent, named = draft.agent, f"The output “{output.name}”"
    if output.source not in agent.steps_by_id:
        fix = suggestion(output.source, [step.id for step in agent.flow], "Choose one.")
        yield "from", f"{named} comes from “{output.source}”, which is not a step. {fix}"
    elif (step := draft.step(output.source)) is None:
        return
    elif step.tool_of:
        owner = draft.label(step.tool_of)
        yield "from", f"{named} comes from a tool node. Take it from “{owner}”, which delivers its tools' work."
    elif output.format not in (formats := step.possible_formats()):
        # A step's sentence about its file counts as a Text output only if the file is delivered too.
        beside_file = any(other.format == "file" for other in agent.outputs_from(step.id)) and "file" in formats
        if not (output.format == "text" and beside_file):
            gives = " or ".join(sorted(format.capitalize() for format in formats))
            fix = f"Change the format to {gives}, or choose another step." if formats else "Choose a step after it."
            yield "format", f"{named} is {output.format.capitalize()}, which “{step.label}” can't give. {fix}"
