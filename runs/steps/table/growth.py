"""In a rehearsal: what an operation on a batch's sample says about the same operation on all the rows."""

from dataclasses import replace

from designer.definition.steps.table_operations import (
    Append,
    Compute,
    Dedupe,
    Filter,
    Group,
    Join,
    Operation,
    Pivot,
    RandomSample,
    Sql,
    Top,
)
from designer.formats.sql.reading import read_formula
from runs.steps.contract.samples import Sample, unseen_kinds
from runs.steps.table.frame import Frame

_ROWS_TO_JUDGE_BY = 40  # with fewer, chance alone often moves a share by more than 15%
_FEW_VALUES = ("choice", "multi_choice", "boolean")


def sample_after(
    operation: Operation, frame: Frame, rows_out: int, first: Sample | None, second: Sample | None
) -> Sample | None:
    """`first` describes `frame`, and `second` the other table of an append or a join. None is a whole table."""
    if (sample := first or second) is None:
        return None
    rows_in, growth = frame.size, first.growth if first else 1
    few = rows_out < _ROWS_TO_JUDGE_BY
    match operation:
        case Filter() if rows_out < rows_in:
            return replace(sample, rough=sample.rough or (few and sample.will_change))
        case Top() | RandomSample() if rows_out:
            return _thinned(sample, min(operation.count, rows_in * growth) / rows_out)
        case Dedupe() | Group() if rows_out:
            unseen = _unseen(operation, frame, growth)
            thinned = _thinned(sample, 1 + unseen / rows_out)
            # A group's values are of all its rows, so none stays as it is, and a list grows longer.
            regrouped = isinstance(operation, Group) and sample.will_change
            lists = isinstance(operation, Group) and any(value.fn == "list" for value in operation.values)
            rough = sample.rough or unseen >= 1 or (regrouped and lists)
            return replace(thinned, kept=0 if regrouped else thinned.kept, rough=rough)
        case Sql() | Pivot() if sample.will_change:
            return replace(sample, growth=sample.growth if rows_out == rows_in else 1, kept=0, rough=True)
        case Compute() if sample.will_change and read_formula(operation.formula).spans_rows:
            return replace(sample, kept=0)
        case Append() if rows_out:
            whole = rows_in * growth + (rows_out - rows_in) * (second.growth if second else 1)
            return _both(replace(sample, growth=whole / rows_out), second)
        case Join(how="left" | "outer") if first is None:
            # All the rows are here already, but only the sample's have found their match.
            return replace(sample, growth=1, kept=sample.kept / sample.growth, rough=sample.will_change)
        case Join():
            rough = sample.rough or (few and sample.will_change)
            return _both(replace(sample, growth=max(growth, second.growth if second else 1), rough=rough), second)
    return sample


def _thinned(sample: Sample, growth: float) -> Sample:
    """Rows from outside the sample will take the places of some that are in it."""
    return replace(sample, growth=growth, kept=sample.kept * min(1, growth / sample.growth))


def _both(sample: Sample, other: Sample | None) -> Sample:
    return replace(sample, kept=min(sample.kept, other.kept), rough=sample.rough or other.rough) if other else sample


def _unseen(operation: Dedupe | Group, frame: Frame, growth: float) -> float:
    everything = list(range(len(frame.columns))) if isinstance(operation, Dedupe) else []
    by = list(dict.fromkeys(frame.position(name) for name in operation.by)) or everything
    if all(frame.columns[at].type in _FEW_VALUES for at in by):
        return 0
    cells = ", ".join(frame.columns[at].cell for at in by)
    counts = frame.db.stream(f"SELECT count(*) FROM {frame.table} GROUP BY {cells}")
    return unseen_kinds((rows for (rows,) in counts), growth)
