"""One operation: a frame in, a frame out. Whatever the user should know goes into `remarks`."""

from dataclasses import replace

import pandas as pd

from designer.definition.steps.table import Append, Dedupe, Filter, Group, Join, Operation, Rename, Select, Sort, Top
from designer.errors import UserError
from designer.formats.values.ordering import rank_as_text
from runs.steps.table.combining import append, join
from runs.steps.table.filtering import filter_rows
from runs.steps.table.frame import Frame, Remarks
from runs.steps.table.grouping import group
from runs.steps.table.totals import find_totals, without_totals
from runs.steps.table.values import ColumnValues


def apply(operation: Operation, frame: Frame, other: Frame | None, remarks: Remarks) -> Frame:
    labels = frame.total_labels
    if isinstance(operation, Filter | Dedupe | Join) and frame.total_row != "keep":
        labels |= {label.text for label in find_totals(frame, [], set()).values()}
    result = _applied(operation, without_totals(operation, frame, remarks), other, remarks)
    return replace(result, total_row=frame.total_row, total_labels=labels)


def _applied(operation: Operation, frame: Frame, other: Frame | None, remarks: Remarks) -> Frame:
    match operation:
        case Filter():
            return filter_rows(operation, frame, remarks)
        case Sort():
            return _sort(operation, frame, remarks)
        case Select():
            return _select(operation, frame)
        case Rename():
            return _rename(operation, frame)
        case Dedupe():
            return _dedupe(operation, frame, remarks)
        case Top():
            return frame.with_rows(frame.cells.head(operation.count))
        case Group():
            return group(operation, frame, remarks)
        case Append() if other:
            return append(frame, other, remarks)
        case Join() if other:
            return join(operation, frame, other, remarks)
    raise ValueError(f"{operation.op} needs another table.")


def _sort(operation: Sort, frame: Frame, remarks: Remarks) -> Frame:
    ranks = pd.DataFrame(index=frame.cells.index)
    for name in operation.by:
        values = ColumnValues.of(frame, name)
        if operation.as_text:
            places = rank_as_text(values.cells.tolist(), descending=operation.descending).places
        else:
            places = values.ranks(remarks, descending=operation.descending)
        ranks[len(ranks.columns)] = values.cells.map(places.__getitem__)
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


def _dedupe(operation: Dedupe, frame: Frame, remarks: Remarks) -> Frame:
    """The first of each stays. Rows with an empty key are not known to be the same, so they all stay."""
    by = [frame.position(name) for name in operation.by] or range(len(frame.columns))
    keys = list(zip(*(ColumnValues.at(frame, at).keys().tolist() for at in by), strict=True))
    keyless = pd.Series([not any(key) for key in keys], index=frame.cells.index, dtype=bool)
    if keyless.sum() > 1:
        remarks.notes.append(f"{keyless.sum():,} have an empty key, and all stay.")
    return frame.with_rows(frame.cells[keyless | ~pd.Series(keys, index=frame.cells.index, dtype=object).duplicated()])
