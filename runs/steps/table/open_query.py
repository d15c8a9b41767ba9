"""A table step as an agent's tool, with its query left for the model to write."""

from contextlib import closing
from itertools import islice

from designer.definition.account import take_account
from designer.definition.references import sole_reference
from designer.definition.steps.table import TableStep
from designer.definition.steps.table_operations import Sql
from designer.formats.sql.reading import SOURCE
from designer.formats.sql.sandbox import named
from designer.formats.tables import Table
from designer.llm.types import Json, Tool, strict_object
from designer.wording import clipped, counted
from runs.steps.contract.context import StepContext
from runs.steps.contract.tools import Offer

_ROWS_LOOKED_AT, _COLUMNS_SHOWN, _VALUES_SHOWN = 200, 80, 4
_HOW = (
    "Answers a question about a table exactly, with one DuckDB SELECT. Let the query do all counting and arithmetic, "
    "and ask only for the rows that you need. Numbers and dates have their types, whatever they look like below; "
    "a percentage is a share; codes are text; empty text is ''. Text is compared exactly, so look at a column's "
    "distinct values before you filter by one."
)


async def tools(step: TableStep, ctx: StepContext) -> list[Offer] | None:
    if (place := step.open_query) is None:
        return None
    query = step.operations[place]
    assert isinstance(query, Sql)
    lines = [f"{step.name}. {_HOW}" if step.name else _HOW]
    for name, template in {SOURCE: step.source, **query.tables}.items():
        # The context is the agent step's, so it would not look up the tool's own references by itself.
        value = ctx.look_up(reference) if (reference := sole_reference(template)) else template.strip()
        files = await ctx.files(value) if value else []
        if len(files) == 1:
            table = await ctx.open_table(files[0])
            lines.append(_prepared(step, place, table, ctx) if name == SOURCE and place else _described(name, table))
    parameters: dict[str, Json] = {"query": {"type": "string", "description": f"One SELECT. The table is {SOURCE}."}}
    if not step.source.strip():
        parameters["source"] = {"type": "string", "description": "The id of the table's file"}

    def settings(arguments: Json) -> Json:
        operations = [each.model_dump(exclude_defaults=True) for each in step.operations]
        operations[place]["query"] = arguments.get("query", "")
        return {"source": arguments.get("source", ""), "operations": operations}

    return [Offer(Tool(step.id, "\n".join(lines), strict_object(parameters)), settings)]


def _described(name: str, table: Table) -> str:
    with closing(table.rows()) as rows:
        first = list(islice(rows, _ROWS_LOOKED_AT))
    lines = [f"{name} is {table.name}, with {counted(table.info.rows, 'row')}. Its columns, each with some values:"]
    for at, label in enumerate(table.labels[:_COLUMNS_SHOWN]):
        values = islice(dict.fromkeys(row[at] for row in first if row[at].strip()), _VALUES_SHOWN)
        lines.append(f"{named(label)}: {' | '.join(clipped(value, 30) for value in values)}")
    return "\n".join(lines + [f"DESCRIBE {name} lists the rest."] * (len(table.labels) > _COLUMNS_SHOWN))


def _prepared(step: TableStep, place: int, table: Table, ctx: StepContext) -> str:
    """The operations before the query have changed the table, so its cells are not at hand."""
    account = take_account(ctx.agent, lambda template: table if template == step.source else None)
    shape = account.offers[("steps", step.id, "operations", place, "query")]
    names = ", ".join(map(named, shape.names[:_COLUMNS_SHOWN]))
    return f"{SOURCE} has the columns {names}{'' if shape.complete else ', and others'}."
