"""The new columns of the output: those asked for, and those that code adds beside them."""

from collections.abc import Sequence

from designer.definition.columns import Column
from designer.definition.steps.batch_transform import ANSWERED_BY, SOURCES, BatchTransform, companion
from designer.formats.tables import find_column, new_column_names


def new_columns(step: BatchTransform, header: Sequence[str], *, documents: bool) -> list[Column]:
    """In output order, each named as it is written."""
    companions = [companion(column, documents) for column in step.columns]
    last = [SOURCES] if step.web_search else [ANSWERED_BY] if step.learn else []
    # The designer's columns are named first, so a name clash renames a column that code adds.
    added = [column for column in companions if column] + last
    names = iter(new_column_names(header, [column.name for column in (*step.columns, *added)]))
    asked = [_named(column, next(names)) for column in step.columns]
    columns = []
    for column, beside in zip(asked, companions, strict=True):
        columns += [column, _named(beside, next(names))] if beside else [column]
    return columns + [_named(column, next(names)) for column in last]


def _named(column: Column, name: str) -> Column:
    return column.model_copy(update={"name": name})


def positions(step: BatchTransform, *, documents: bool) -> list[int]:
    """Where each of the step's own columns stands among the new ones."""
    found, at = [], 0
    for column in step.columns:
        found.append(at)
        at += 1 + bool(companion(column, documents))
    return found


def split_column(step: BatchTransform, header: Sequence[str], name: str, *, documents: bool) -> int | None:
    """The place of `split_by` in an output row. Where a new column is named like an old one, it means the new one."""
    if not (wanted := step.split_by.strip()):
        return None
    for column, at in zip(step.columns, positions(step, documents=documents), strict=True):
        if column.name.strip().casefold() == wanted.casefold():
            return len(header) + at
    added = [column.name for column in new_columns(step, header, documents=documents)]
    return find_column([*header, *added], wanted, name)
