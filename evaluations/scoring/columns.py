"""Which column a name means."""

from designer.definition.columns import Column
from designer.definition.document import AgentDefinition
from designer.definition.traits import Fills
from designer.errors import UserError
from designer.formats.tables import Table, find_column
from evaluations.evaluators.base import Evaluator


def folded(name: str) -> str:
    return name.strip().casefold()


def batches_in(agent: AgentDefinition | None) -> list[Fills]:
    return [step.fills for step in agent.steps if step.fills] if agent else []


def made_columns(agent: AgentDefinition | None) -> dict[str, Column]:
    """Those that the agent's batches add, by their folded names."""
    return {folded(column.name): column for batch in batches_in(agent) for column in batch.columns}


def place_of(table: Table, name: str) -> int:
    return find_column(table.info.header, name, table.name)


def has_column(table: Table, name: str) -> bool:
    try:
        place_of(table, name)
    except UserError:
        return False
    return True


def compared_columns(evaluator: Evaluator, expected: Table | None) -> list[str]:
    if evaluator.columns or expected is None:
        return list(dict.fromkeys(evaluator.columns))
    others = [label for label in expected.labels if folded(label) != folded(evaluator.key)]
    return others or expected.labels
