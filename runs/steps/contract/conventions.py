"""Reading settings of a run's input files that also apply to the tables and values that steps derive from them."""

from collections.abc import Callable

from designer.definition.document import AgentDefinition
from designer.definition.references import Reference
from designer.definition.values import Value, files_in

_REACHING = ("date_order", "total_row")


def conventions_of(agent: AgentDefinition, look_up: Callable[[Reference], Value]) -> dict[str, str]:
    """The settings on which no two input files disagree."""
    files = files_in([look_up(Reference(item.name)) for item in agent.inputs])
    made = {name: {file.reading[name] for file in files if name in file.reading} for name in _REACHING}
    return {name: values.pop() for name, values in made.items() if len(values) == 1}
