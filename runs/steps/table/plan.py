"""What passes between the runner and the process that does its work."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from designer.definition.steps.table import TableStep
from designer.definition.steps.table_operations import Operation
from designer.definition.values import Figure, Value
from designer.errors import UserError
from designer.formats.sql.rewriting import Given
from designer.formats.tables import Table, WrittenTable
from runs.steps.contract.samples import Sample

_SMALL_BYTES, _SMALL_CELLS = 2 * 2**20, 200_000


@dataclass(frozen=True)
class Source:
    table: Table
    settings: Mapping[str, str]  # how its values are read
    sample: Sample | None = None


@dataclass(frozen=True)
class Task:
    number: int
    operation: Operation
    others: dict[str, Source]
    given: dict[str, Given]


@dataclass(frozen=True)
class Plan:
    step: TableStep
    source: Source
    tasks: list[Task]

    @property
    def is_small(self) -> bool:
        tables = [self.source.table, *(each.table for task in self.tasks for each in task.others.values())]
        return (
            sum(table.path.stat().st_size for table in tables) < _SMALL_BYTES
            and sum(table.info.rows * len(table.labels) for table in tables) < _SMALL_CELLS
            and all(task.operation.is_modest for task in self.tasks)
        )


@dataclass(frozen=True)
class Report:
    number: int
    op: str
    rows_in: int
    rows_out: int
    summary: str
    warnings: list[str]


@dataclass(frozen=True)
class Outcome:
    reports: list[Report]
    written: WrittenTable | None = None  # unless there is an error
    types: dict[str, str] = field(default_factory=dict)
    sample: Sample | None = None
    error: str = ""


def as_given(reference: str, value: Value) -> Given:
    """What a reference stands for in a formula or a query. An ISO date, such as {{today}}, is a date."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return Decimal(value.written if isinstance(value, Figure) else str(value))
    if not isinstance(value, str):
        raise UserError(f"{reference} is a file, a table or a list. A formula takes only text, numbers and dates.")
    with suppress(ValueError):
        return date.fromisoformat(value) if re.fullmatch(r"\d{4}-\d\d-\d\d", value) else value
    return value
