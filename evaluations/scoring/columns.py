"""Which column a name means."""

from dataclasses import replace

from designer.definition.columns import Column
from designer.definition.document import AgentDefinition
from designer.definition.traits import Fills
from designer.errors import UserError
from designer.formats.tables import Reading, Table, find_column
from designer.formats.tables.scan import with_names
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


def with_new_names(expected: Table, evaluator: Evaluator) -> Table:
    """An expected file, with the names that its columns have in the agent now."""
    renames = evaluator.formerly.items()
    columns = {new: old for old, new in renames if has_column(expected, old) and not has_column(expected, new)}
    # In a corrected copy of an output, NAME is the input's column and NAME_2 the one that was renamed.
    seconds = {new: f"{old}_2" for new, old in columns.items() if f"{old}_2" not in evaluator.columns}
    columns |= {new: second for new, second in seconds.items() if has_column(expected, second)}
    return replace(expected, info=with_names(expected.info, expected.name, Reading(columns=columns)))


def compared_columns(evaluator: Evaluator, expected: Table | None) -> list[str]:
    if evaluator.columns or expected is None:
        return list(dict.fromkeys(evaluator.columns))
    others = [label for label in expected.labels if folded(label) != folded(evaluator.key)]
    return others or expected.labels
