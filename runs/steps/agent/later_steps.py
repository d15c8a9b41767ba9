"""The table that later steps expect of an agent step, though no output promises it."""

from designer.definition.account import take_account
from designer.definition.base import Step
from designer.definition.document import AgentDefinition
from designer.definition.references import Reference
from designer.definition.values import TableRef
from designer.formats.tables.columns import folded, listed

_TABLE_SETTINGS = ("source", "optional_source", "rows")


def table_lacking(step: Step, agent: AgentDefinition, table: TableRef | None) -> str:
    """What to tell the model, if a later step would fail on this table or on having none."""
    reference = Reference(step.id, "table")
    later = {each.id: each for each in agent.steps if reference in each.references()}
    # A branch may be there to look at whether there is a table.
    branches = [each.id for each in agent.steps if each.has_exits and agent.graph.leads_to(step.id, each.id)]
    later = {key: each for key, each in later.items() if not any(agent.graph.leads_to(at, key) for at in branches)}
    if not later:
        return ""
    account = take_account(agent)
    shape = account.table(str(reference))
    wanted = {folded(use.name): use.name for use in account.uses if use.table is shape and use.place[1] in later}
    if table:
        is_lacking = bool(wanted.keys() - set(map(folded, table.columns)))
    else:
        sources = (getattr(each, name) for each in later.values() for name in each.edited_as(*_TABLE_SETTINGS))
        is_lacking = bool(wanted) or str(reference) in sources
    columns = f" Its columns must include {listed(list(wanted.values()))}." if wanted else ""
    return f"A later step needs your result as a saved table.{columns}" if is_lacking else ""
