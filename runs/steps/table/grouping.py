"""The `group` operation. Sums are exact, since they never pass through floats."""

from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from typing import cast

import pandas as pd

from designer.definition.steps.table import Aggregate, Group
from designer.files.tables import new_column_names
from runs.steps.table.frame import Column, Frame, new_frame
from runs.steps.table.values import EMPTY, NUMBER, ColumnValues, split_choices

_EXACT = Context(prec=3000, rounding=ROUND_HALF_UP)  # room for any two numbers that parse_number accepts
_MEAN_DECIMALS = 6  # beyond those of the cells


def group(operation: Group, frame: Frame, notes: list[str]) -> Frame:
    by = list(dict.fromkeys(frame.position(name) for name in operation.by))
    keys = pd.DataFrame({at: frame.cells[at].to_numpy() for at in by}, index=range(len(frame.cells)), dtype=object)
    for at in by:
        if frame.columns[at].type == "multi_choice":
            keys = keys.assign(choices=keys[at].map(split_choices)).explode("choices")
            keys[at] = keys.pop("choices")
            notes.append(f"A row counts once under each of its “{frame.columns[at].name}” values.")

    members, rows = _groups(keys)
    columns = [frame.columns[at] for at in by]
    columns = [replace(column, type="choice") if column.type == "multi_choice" else column for column in columns]
    names = new_column_names([column.name for column in columns], [value.name for value in operation.values])
    for name, aggregate in zip(names, operation.values, strict=True):
        column, summarise = _summary(aggregate, frame)
        columns.append(replace(column, name=name))
        for row, positions in zip(rows, members, strict=True):
            row.append(summarise(positions))
        if name != aggregate.name:
            notes.append(f"The name “{aggregate.name}” was in use, so that value is “{name}”.")
    return new_frame("the grouped table", columns, pd.DataFrame(rows, columns=range(len(columns)), dtype=object))


def _groups(keys: pd.DataFrame) -> tuple[list[list[int]], list[list[str]]]:
    """For each group, in order of first appearance: the positions of its rows, and its keys as first written."""
    if keys.columns.empty:
        return [keys.index.tolist()], [[]]
    numbers = keys.map(str.strip).groupby(list(keys.columns), sort=False).ngroup()
    members: list[list[int]] = [[] for _ in range(numbers.nunique())]
    for row, number in zip(keys.index, numbers.tolist(), strict=True):
        members[number].append(row)
    return members, keys[~numbers.duplicated().to_numpy()].to_numpy().tolist()


def _summary(aggregate: Aggregate, frame: Frame) -> tuple[Column, Callable[[list[int]], str]]:
    """The new column, and what fills it from the positions of a group's rows. Empty cells never count."""
    if not aggregate.column:
        return Column("", "integer"), lambda rows: str(len(rows))
    values = ColumnValues.of(frame, aggregate.column)
    cells = values.cells.tolist()

    def filled(rows: list[int]) -> list[str]:
        return [cells[row] for row in rows if cells[row].strip()]

    match aggregate.fn:
        case "count":
            return Column("", "integer"), lambda rows: str(len(filled(rows)))
        case "list":
            return Column("", "text"), lambda rows: "; ".join(filled(rows))
        case "min" | "max":
            ranks = values.ranks(descending=aggregate.fn == "max")
            return values.column, lambda rows: min(filled(rows), key=ranks.__getitem__, default="")
    for cell, key in values.keys.items():
        if key.kind not in (NUMBER, EMPTY):
            raise values.fault(cell, f"isn't a number, so there is no {aggregate.fn}. Correct it, or filter it out.")
    column = Column("", "number", "comma" if values.decimal_comma else "point")
    return column, lambda rows: _total(filled(rows), values, mean=aggregate.fn == "mean")


def _total(cells: list[str], values: ColumnValues, *, mean: bool) -> str:
    if not cells:
        return ""
    with localcontext(_EXACT):
        total = sum((cast(Decimal, values.keys[cell].value) for cell in cells), Decimal())
        if mean:
            exponent = min(0, cast(int, total.as_tuple().exponent))
            total = (total / len(cells)).quantize(Decimal(1).scaleb(exponent - _MEAN_DECIMALS)).normalize()
    text = f"{total:f}" + "%" * ("%" in values.units)
    return text.replace(".", ",") if values.decimal_comma else text
