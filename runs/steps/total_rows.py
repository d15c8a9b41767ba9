"""Total rows in a table that a step goes through row by row."""

import asyncio
from collections.abc import Iterator

from designer.definition.base import Step
from designer.formats.tables import Table
from designer.formats.tables.reading import Doubt
from runs.steps.contract.context import StepContext


async def warn_of_totals(step: Step, table: Table, ctx: StepContext) -> None:
    if table.info.total_labels and (totals := await asyncio.to_thread(_totals_in, table)):
        (number, label), *others = totals
        more = f", as do {len(others):,} more" if others else ""
        ctx.warn(
            f"“{label.strip()}” in row {number:,} of {table.name} looks like a total{more}, and “{step.label}” took it "
            "for a row like the others. Set “Total rows” to skip or keep on the file (total_row)."
        )


def doubts_about_totals(step: Step, table: Table) -> Iterator[Doubt]:
    return (doubt for doubt in table.info.doubts if doubt.only_matters_to_sums)


def _totals_in(table: Table) -> list[tuple[int, str]]:
    labels = set(table.info.total_labels)
    return [(number, min(found)) for number, row in enumerate(table.rows(), 1) if (found := labels.intersection(row))]
