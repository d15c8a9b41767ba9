"""What a table step would have to guess about an input, found before the run so that nothing is spent first."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice

from designer.definition.steps.table import TableStep
from designer.definition.steps.table_operations import Compute, Filter, Group, Join, Pivot, Select, Sort, Sql
from designer.errors import UserError
from designer.formats.sql.reading import read_formula
from designer.formats.sql.trees import column_name
from designer.formats.tables import Table, find_column
from designer.formats.tables.reading import Doubt, Option
from designer.formats.values import ColumnReading, Conventions, Kind

_ROWS_LOOKED_AT = 20_000


def doubts_about(step: TableStep, table: Table) -> Iterator[Doubt]:
    """`table` is an input that the step reads, itself or through a step that carries its columns along."""
    if step.total_row == "auto" and any(
        isinstance(operation, Group | Pivot | Select | Sort | Sql) for operation in step.operations
    ):
        yield from (doubt for doubt in table.info.doubts if doubt.only_matters_to_sums)
    if step.date_order == "auto" and not table.info.date_order:
        yield from _open_dates(table, _compared_columns(step))


def _compared_columns(step: TableStep) -> Iterator[str]:
    for operation in step.operations:
        match operation:
            case Compute() | Filter() if operation.formula.strip():
                with suppress(UserError):
                    yield from map(column_name, read_formula(operation.formula).columns)
            case Sort(as_text=False):
                yield from operation.by
            case Filter() if operation.test not in ("contains", "empty", "not_empty"):
                yield operation.column
            case Join():
                yield from operation.keys + operation.other_keys
            case Group():
                yield from (value.column for value in operation.values if value.fn in ("min", "max"))


def _open_dates(table: Table, names: Iterator[str]) -> Iterator[Doubt]:
    places = set()
    for name in names:
        with suppress(UserError):
            places.add(find_column(table.info.header, name, table.name))
    if not places:
        return
    with closing(table.rows()) as rows:
        sample = [[row[at] for at in sorted(places)] for row in islice(rows, _ROWS_LOOKED_AT)]
    for at, cells in zip(sorted(places), zip(*sample, strict=True), strict=False):
        column = ColumnReading((cell for cell in cells if cell.count("/") + cell.count("-") > 1), Conventions())
        if not {"dmy", "mdy"} <= set(column.open_ways[1]):
            continue
        for cell, meaning in column.meanings.items():
            first, second = meaning.key_in(("dmy",)), meaning.key_in(("mdy",))
            if first.kind == Kind.DATE and first != second:
                yield Doubt(
                    "date_order",
                    f"“{cell}” in “{table.labels[at]}” could have the day or the month first.",
                    "The run will fail if that changes a result.",
                    "date_order",
                    (
                        Option("dmy", f"Day first: {first.value:%d %B %Y}"),
                        Option("mdy", f"Month first: {second.value:%d %B %Y}"),
                    ),
                )
                return
