"""One operation: a frame in, a frame out. Whatever the user should know goes into `notes`."""

from dataclasses import replace

import pandas as pd

from designer.definition.steps.table import Append, Dedupe, Filter, Group, Join, Operation, Rename, Select, Sort, Top
from designer.errors import UserError
from runs.steps.table.combining import append, join
from runs.steps.table.filtering import filter_rows
from runs.steps.table.frame import Frame
from runs.steps.table.grouping import group
from runs.steps.table.values import DATE, NUMBER, TEXT, ColumnValues


def apply(operation: Operation, frame: Frame, other: Frame | None, notes: list[str]) -> Frame:
    match operation:
        case Filter():
            return filter_rows(operation, frame, notes)
        case Sort():
            return _sort(operation, frame, notes)
        case Select():
            return _select(operation, frame)
        case Rename():
            return _rename(operation, frame)
        case Dedupe():
            return _dedupe(operation, frame)
        case Top():
            return frame.with_rows(frame.cells.head(operation.count))
        case Group():
            return group(operation, frame, notes)
        case Append() if other:
            return append(frame, other, notes)
        case Join() if other:
            return join(operation, frame, other, notes)
    raise ValueError(f"{operation.op} needs another table.")


def _sort(operation: Sort, frame: Frame, notes: list[str]) -> Frame:
    ranks = pd.DataFrame(index=frame.cells.index)
    for name in operation.by:
        values = ColumnValues.of(frame, name)
        ranks[len(ranks.columns)] = values.cells.map(values.ranks(descending=operation.descending).__getitem__)
        examples = {key.kind: cell for cell, key in values.keys.items()}
        if TEXT in examples and examples.keys() & {NUMBER, DATE}:
            notes.append(f"Text in “{name}”, such as “{examples[TEXT][:80]}”, comes after its numbers and dates.")
    return frame.with_rows(frame.cells.loc[ranks.sort_values(list(ranks.columns), kind="stable").index])


def _select(operation: Select, frame: Frame) -> Frame:
    positions = [frame.position(name) for name in operation.columns]
    cells = frame.cells[positions].set_axis(range(len(positions)), axis=1)
    return Frame(frame.name, [frame.columns[at] for at in positions], cells)


def _rename(operation: Rename, frame: Frame) -> Frame:
    names = {frame.position(old): new for old, new in operation.names.items()}
    columns = [replace(column, name=names.get(at, column.name)) for at, column in enumerate(frame.columns)]
    renamed = replace(frame, columns=columns)
    for new in names.values():
        if not new.strip() or renamed.header.count(new) > 1:
            raise UserError(f"The new name “{new}” is empty, or another column has it. Choose another.")
    return renamed


def _dedupe(operation: Dedupe, frame: Frame) -> Frame:
    """The first of each stays."""
    compared = frame.cells[[frame.position(name) for name in operation.by]] if operation.by else frame.cells
    rows = pd.Series(list(compared.itertuples(index=False, name=None)), index=frame.cells.index, dtype=object)
    return frame.with_rows(frame.cells[~rows.duplicated()])
