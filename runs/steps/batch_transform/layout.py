"""The new columns of the output: those asked for, and those that code adds beside them."""

from collections.abc import Sequence

from designer.definition.columns import Column
from designer.definition.steps.batch_transform import BatchTransform
from designer.files.tables import find_column, new_column_names


def new_columns(step: BatchTransform, header: Sequence[str], *, documents: bool) -> list[Column]:
    """In output order, each named as it is written."""
    companions = [_companion(column, documents) for column in step.columns]
    last = [Column(name="sources", description="The web pages that the model was shown", optional=True)]
    last = last if step.web_search else []
    # The designer's own columns have the first pick of names.
    added = [column for column in companions if column] + last
    names = iter(new_column_names(header, [column.name for column in (*step.columns, *added)]))
    asked = [_named(column, next(names)) for column in step.columns]
    columns = []
    for column, companion in zip(asked, companions, strict=True):
        columns += [column, _named(companion, next(names))] if companion else [column]
    return columns + [_named(column, next(names)) for column in last]


def has_companion(column: Column, documents: bool) -> bool:
    return column.type == "lookup" or (column.type == "quote" and documents)


def _companion(column: Column, documents: bool) -> Column | None:
    if not has_companion(column, documents):
        return None
    if column.type == "lookup":
        return Column(name=f"{column.name}_match", type="choice", choices=["exact", "likely", "none"])
    return Column(name=f"{column.name}_page", type="integer", optional=True)


def _named(column: Column, name: str) -> Column:
    return column.model_copy(update={"name": name})


def positions(step: BatchTransform, *, documents: bool) -> list[int]:
    """Where each of the step's own columns stands among the new ones."""
    found, at = [], 0
    for column in step.columns:
        found.append(at)
        at += 1 + has_companion(column, documents)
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
