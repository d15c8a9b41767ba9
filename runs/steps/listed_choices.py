"""Choices that are listed in a table: a column's `choices_from`."""

import asyncio
from contextlib import closing

from designer.definition.columns import ChoicesFrom
from designer.definition.values import FileRef
from designer.errors import UserError
from designer.formats.tables import Table, find_column
from designer.formats.tables.columns import folded
from runs.steps.contract.context import StepContext
from runs.steps.rejected_rows import overlooked_decision

MOST_CHOICES = 2_000


class TooManyChoices(UserError):
    pass


async def listed_choices(origin: ChoicesFrom, file: FileRef, ctx: StepContext) -> dict[str, str]:
    """Each value once, in the table's order, with its description. Rows that a reviewer rejected are left out."""
    table = await ctx.open_table(file)
    return await asyncio.to_thread(_read, table, origin, overlooked_decision(ctx.agent, origin.table, table))


def _read(table: Table, origin: ChoicesFrom, decision: int | None) -> dict[str, str]:
    values = find_column(table.info.header, origin.column, table.name)
    described = find_column(table.info.header, origin.description, table.name) if origin.description.strip() else None
    spellings: dict[str, str] = {}
    meanings: dict[str, dict[str, None]] = {}
    with closing(table.rows()) as rows:
        for row in rows:
            if not (value := row[values].strip()) or (decision is not None and row[decision] == "reject"):
                continue
            # Two rows that were given one name are one choice, which means what either did.
            meaning = meanings.setdefault(spellings.setdefault(folded(value), value), {})
            if described is not None and row[described].strip():
                meaning[" ".join(row[described].split())] = None
            if len(meanings) > MOST_CHOICES:
                raise TooManyChoices(
                    f"“{origin.column}” of {table.name} has more than {MOST_CHOICES:,} different values, which is too "
                    "many to choose from. Check that it is the right column, or use the type “From a master list”."
                )
    return {value: " / ".join(meaning) for value, meaning in meanings.items()}
