"""All of a table step's work on rows, as one function that may be called in a child process."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from designer import heavy
from designer.definition.steps.table import TableStep
from designer.definition.steps.table_operations import Operation
from designer.errors import UserError
from designer.formats.tables import Table
from designer.wording import counted
from runs.steps.table.database import Database, open_database
from runs.steps.table.frame import Frame, Remarks
from runs.steps.table.growth import sample_after
from runs.steps.table.loading import load
from runs.steps.table.operations import apply
from runs.steps.table.plan import Outcome, Plan, Report


def carry_out(plan: Plan, path: Path, in_worker: bool) -> Outcome:
    """A UserError is part of the outcome, so that the trace still gets what was done before it."""
    reports: list[Report] = []
    try:
        with open_database(in_worker=in_worker) as db:
            frame, sample = loaded(db, plan.source.table, plan.step, plan.source.settings), plan.source.sample
            tables = [
                {name: loaded(db, each.table, plan.step, each.settings) for name, each in task.others.items()}
                for task in plan.tasks
            ]
            db.seal()
            for done, task in enumerate(plan.tasks):
                heavy.report(done, len(plan.tasks))
                before, operation, remarks = frame, task.operation, Remarks()
                with naming(task.number, operation):
                    frame = apply(operation, before, tables.pop(0), remarks, task.given)
                other_sample = next((each.sample for each in task.others.values() if each.sample), None)
                sample = sample_after(operation, before, frame.size, sample, other_sample)
                title = "SQL" if operation.op == "sql" else operation.op.capitalize()
                summary = " ".join([f"{title}: {counted(before.size, 'row')} in, {frame.size:,} out.", *remarks.notes])
                reports.append(Report(task.number, operation.op, before.size, frame.size, summary, remarks.warnings))
                db.keep_only([frame.table, *(each.table for others in tables for each in others.values())])
            written = frame.write(path, plan.source.table.info, guard=plan.step.escape_formulas)
            return Outcome(reports, written, frame.types, sample)
    except UserError as error:
        return Outcome(reports, error=str(error))


def loaded(
    db: Database,
    table: Table,
    step: TableStep,
    settings: Mapping[str, str],
    rows: Iterable[Sequence[str]] | None = None,
) -> Frame:
    """`settings` are those of the file, which go before the step's."""
    chosen = {name: value for name in ("date_order", "total_row") if (value := getattr(step, name)) != "auto"}
    chosen |= settings
    frame = load(db, table, rows, step.decimal_mark, chosen.get("date_order", ""))
    return replace(frame, total_row=chosen.get("total_row", ""))


@contextmanager
def naming(number: int, operation: Operation) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"Operation {number} ({operation.op}): {error}") from None
