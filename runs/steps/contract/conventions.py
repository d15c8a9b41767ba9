"""The settings of a run's files that reach beyond them: into the tables and the values that steps make of them."""

from collections.abc import Callable

from designer.definition.document import AgentDefinition
from designer.definition.references import Reference
from designer.definition.values import Value, files_in

_REACHING = ("date_order", "total_row")


def conventions_of(agent: AgentDefinition, look_up: Callable[[Reference], Value]) -> dict[str, str]:
    """Those on which all the input files that have them agree."""
    files = files_in([look_up(Reference(item.name)) for item in agent.inputs])
    made = {name: {file.reading[name] for file in files if name in file.reading} for name in _REACHING}
    return {name: values.pop() for name, values in made.items() if len(values) == 1}
