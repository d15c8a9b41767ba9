"""One operation: a frame in, a frame out. Whatever the user should know goes into `remarks`."""

from collections.abc import Mapping
from dataclasses import replace

from designer.definition.steps.table_operations import (
    Append,
    Cluster,
    Compute,
    Dedupe,
    Filter,
    Group,
    Join,
    Operation,
    Pivot,
    RandomSample,
    Rename,
    Select,
    Sort,
    Sql,
    Top,
)
from designer.errors import UserError
from designer.formats.sql.rewriting import Given
from runs.steps.table.clustering import cluster
from runs.steps.table.combining import append, join
from runs.steps.table.filtering import filter_rows
from runs.steps.table.formulas import compute, filter_by_formula
from runs.steps.table.frame import Frame, Remarks
from runs.steps.table.grouping import group
from runs.steps.table.pivoting import pivot
from runs.steps.table.querying import query
from runs.steps.table.totals import find_totals, without_totals
from runs.steps.table.values import ColumnValues


def apply(
    operation: Operation,
    frame: Frame,
    others: Mapping[str, Frame],
    remarks: Remarks,
    given: Mapping[str, Given] | None = None,
) -> Frame:
    """`others` are its `other_tables`, and `given` is what the references in its formula or query stand for."""
    labels = frame.total_labels.union(*(each.total_labels for each in others.values() if each.total_row != "keep"))
    if isinstance(operation, Filter | Dedupe | Join | RandomSample | Top) and frame.total_row != "keep":
        labels |= {label.text for label in find_totals(frame, [], set()).values()}
    result = _applied(operation, without_totals(operation, frame, remarks), others, given or {}, remarks)
    return replace(result, total_row=frame.total_row, total_labels=labels)


def _applied(
    operation: Operation, frame: Frame, others: Mapping[str, Frame], given: Mapping[str, Given], remarks: Remarks
) -> Frame:
    match operation:
        case Filter() if operation.formula.strip():
            return filter_by_formula(operation.formula, frame, given, remarks)
        case Filter():
            return filter_rows(operation, frame, remarks)
        case Compute():
            return compute(operation, frame, given, remarks)
        case Sql():
            return query(
                operation,
                frame,
                {name: without_totals(operation, each, remarks) for name, each in others.items()},
                given,
                remarks,
            )
        case Sort():
            return _sort(operation, frame, remarks)
        case Select():
            return replace(frame, columns=[frame.column(name) for name in operation.columns])
        case Rename():
            return _rename(operation, frame)
        case Dedupe():
            return _dedupe(operation, frame, remarks)
        case Top():
            return frame.with_rows(f"rowid < {min(operation.count, frame.size)}")
        case RandomSample():
            return _sample(operation, frame)
        case Group():
            return group(operation, frame, remarks)
        case Cluster():
            return cluster(operation, frame, remarks)
        case Pivot():
            return pivot(operation, frame, remarks)
        case Append():
            return append(frame, others["table"], remarks)
        case Join():
            return join(operation, frame, others["table"], remarks)


def _sort(operation: Sort, frame: Frame, remarks: Remarks) -> Frame:
    columns = (ColumnValues.of(frame, name) for name in operation.by)
    orders = [each.order(remarks, descending=operation.descending, as_text=operation.as_text) for each in columns]
    return frame.with_rows(order=[" ".join(order) for order in orders])


def _sample(operation: RandomSample, frame: Frame) -> Frame:
    """MD5 draws the rows, since it gives the same draw in every version of everything."""
    draw = f"ORDER BY md5_number(concat('{operation.seed}:', rowid)) LIMIT {min(operation.count, frame.size)}"
    return frame.with_rows(f"rowid IN (SELECT rowid FROM {frame.table} {draw})")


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
    by = [frame.column(name) for name in operation.by] or frame.columns
    keys = ", ".join(ColumnValues(frame, column).key(operation.match) for column in by)
    keyed = frame.db.create(f"SELECT rowid AS r, [{keys}] AS key FROM {frame.table}")
    keyless = "list_max(key) = ''"
    if (count := frame.db.value(f"SELECT count(*) FROM {keyed} WHERE {keyless}")) > 1:
        remarks.notes.append(f"{count:,} have an empty key, and all stay.")
    return frame.with_rows(f"rowid IN (SELECT min(r) FROM {keyed} GROUP BY key, if({keyless}, r, NULL))")
