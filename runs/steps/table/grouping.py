"""The `group` operation. Sums are exact, since they never pass through floats."""

from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from typing import cast

import pandas as pd

from designer.definition.steps.table import Aggregate, Group
from designer.formats.tables import new_column_names
from designer.formats.values import Conventions, Key, Kind
from designer.formats.values.amounts import is_currency
from designer.formats.values.matching import nearly_same
from runs.steps.table.frame import Column, Frame, Remarks, new_frame
from runs.steps.table.values import ColumnValues, split_choices

_EXACT = Context(prec=3000, rounding=ROUND_HALF_UP)  # room for any two numbers that parse_number accepts
_MEAN_DECIMALS = 6  # beyond those of the cells


def group(operation: Group, frame: Frame, remarks: Remarks) -> Frame:
    by = list(dict.fromkeys(frame.position(name) for name in operation.by))
    keys = pd.DataFrame({at: frame.cells[at].to_numpy() for at in by}, index=range(len(frame.cells)), dtype=object)
    for at in by:
        if frame.columns[at].type == "multi_choice":
            keys = keys.assign(choices=keys[at].map(split_choices)).explode("choices")
            keys[at] = keys.pop("choices")
            remarks.notes.append(f"A row counts once under each of its “{frame.columns[at].name}” values.")

    members, rows = _groups(keys, frame)
    for place, at in enumerate(by):
        if pair := nearly_same(row[place] for row in rows):
            remarks.warnings.append(
                f"“{pair[0][:80]}” and “{pair[1][:80]}” in “{frame.columns[at].name}” are separate groups, though only "
                "their case or punctuation differs. If they are one thing, write them one way."
            )
    columns = [frame.columns[at] for at in by]
    columns = [replace(column, type="choice") if column.type == "multi_choice" else column for column in columns]
    names = new_column_names([column.name for column in columns], [value.name for value in operation.values])
    for name, aggregate in zip(names, operation.values, strict=True):
        column, summarise = _summary(aggregate, frame, remarks)
        columns.append(replace(column, name=name))
        for row, positions in zip(rows, members, strict=True):
            row.append(summarise(positions))
        if name != aggregate.name:
            remarks.notes.append(f"The name “{aggregate.name}” was in use, so that value is “{name}”.")
    return new_frame("the grouped table", columns, pd.DataFrame(rows, columns=range(len(columns)), dtype=object))


def _groups(keys: pd.DataFrame, frame: Frame) -> tuple[list[list[int]], list[list[str]]]:
    """For each group, in order of first appearance: the positions of its rows, and its keys as first written."""
    if keys.columns.empty:
        return [keys.index.tolist()], [[]]
    same = {
        at: ColumnValues(frame.name, frame.columns[at], keys[at]).keys().to_numpy() for at in map(int, keys.columns)
    }
    numbers = pd.DataFrame(same, dtype=object).groupby(list(keys.columns), sort=False).ngroup()
    members: list[list[int]] = [[] for _ in range(numbers.nunique())]
    for row, number in zip(keys.index, numbers.tolist(), strict=True):
        members[number].append(row)
    return members, keys[~numbers.duplicated().to_numpy()].to_numpy().tolist()


def _summary(aggregate: Aggregate, frame: Frame, remarks: Remarks) -> tuple[Column, Callable[[list[int]], str]]:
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
            ranks = values.ranks(remarks, descending=aggregate.fn == "max")
            return values.column, lambda rows: min(filled(rows), key=ranks.__getitem__, default="")
    reading, mean = values.reading, aggregate.fn == "mean"
    with values.locating():
        reading.check_units()
        keys = reading.certain(lambda keys: keys)
    # Times add up as the lengths of time that a timesheet holds.
    kind = Kind.TIME if {key.kind for key in keys.values()} - {Kind.EMPTY} == {Kind.TIME} else Kind.NUMBER
    for cell, key in keys.items():
        if key.kind not in (kind, Kind.EMPTY):
            raise values.fault(cell, f"isn't a number, so there is no {aggregate.fn}. Correct it, or filter it out.")
    if kind == Kind.TIME:
        return Column(""), lambda rows: _as_time(_total(filled(rows), keys, mean=mean))
    unit, comma = next(iter(reading.units), ""), reading.decimal_comma
    suffix = "" if not unit or is_currency(unit) else unit if unit == "%" else f" {unit}"
    column = Column("", "number", Conventions("comma" if comma else "point"))
    return column, lambda rows: _as_number(_total(filled(rows), keys, mean=mean), suffix, comma)


def _total(cells: list[str], keys: dict[str, Key], *, mean: bool) -> Decimal | None:
    if not cells:
        return None
    with localcontext(_EXACT):
        total = sum((cast(Decimal, keys[cell].value) for cell in cells), Decimal())
        if not mean:
            return total
        exponent = min(0, cast(int, total.as_tuple().exponent))
        return (total / len(cells)).quantize(Decimal(1).scaleb(exponent - _MEAN_DECIMALS)).normalize()


def _as_number(total: Decimal | None, suffix: str, comma: bool) -> str:
    return "" if total is None else f"{total:f}".replace(".", "," if comma else ".") + suffix


def _as_time(total: Decimal | None) -> str:
    if total is None:
        return ""
    minutes, seconds = divmod(abs(total), 60)
    rest = f":{'0' * (seconds < 10)}{seconds:f}" if seconds else ""
    return f"{'-' * (total < 0)}{int(minutes) // 60}:{int(minutes) % 60:02}{rest}"
