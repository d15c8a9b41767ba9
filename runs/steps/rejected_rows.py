"""Telling the rows that a reviewer rejected, in a table that nothing has filtered them from."""

from designer.definition.account import take_account
from designer.definition.document import AgentDefinition
from designer.definition.references import sole_reference
from designer.formats.tables import Table


def overlooked_decision(agent: AgentDefinition, source: str, table: Table) -> int | None:
    """The position of the last review's decisions in `table`, unless a step on the way to it has used them."""
    reference = sole_reference(source)
    if not (reference and reference.name in agent.steps_by_id):
        return None
    reviews = {("steps", step.id) for step in agent.steps if step.question and step.question.answer == "rows"}
    if ("steps", reference.name) in reviews:
        return len(table.labels) - 1
    account = take_account(agent)
    decision = next((each for each in account.table(source).columns[::-1] if each.origin in reviews), None)
    on_the_way = {reference.name, *agent.upstream(reference.name)}
    used = {use.column.origin for use in account.uses if use.column and use.place[1] in on_the_way}
    if decision and decision.origin not in used and decision.name in table.labels:
        return table.labels.index(decision.name)
    return None
