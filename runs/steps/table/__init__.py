"""The `table` step: exact operations on rows, with no model. pandas is imported only once a table is loaded."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import asdict, replace
from itertools import islice
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from designer.definition.references import Reference
from designer.definition.steps.table import Append, Dedupe, Filter, Join, Operation, Sort, TableStep, Top
from designer.definition.values import FileRef, files_in
from designer.errors import UserError
from designer.formats.names import name_part
from designer.formats.tables import Table
from designer.wording import counted
from runs.steps.contract.context import StepContext
from runs.steps.contract.conventions import conventions_of
from runs.steps.contract.preflight import Ahead
from runs.steps.contract.results import StepResult
from runs.steps.contract.runner import Runner
from runs.steps.contract.samples import Sample
from runs.steps.file_settings import file_value
from runs.steps.table.doubts import doubts_about

if TYPE_CHECKING:
    from runs.steps.table.frame import Frame, Remarks

_ROWS_TRIED = 200


def preflight(step: TableStep, ahead: Ahead) -> None:
    """Try the operations on the headers alone, for as long as every table is an input."""

    def header_of(template: str) -> "Frame | None":
        files = ahead.files.find(ahead.value(template))
        return _load(ahead.files.open_table(_only(files)), [], step, {}) if files else None

    frame = header_of(step.source)
    if frame is not None:
        _try_filters(step, ahead)
    for number, operation in enumerate(step.operations, 1):
        other = header_of(operation.table) if isinstance(operation, Append | Join) else None
        if frame is None or (isinstance(operation, Append | Join) and other is None):
            return
        frame, _ = _apply(number, operation, frame, other)


def _try_filters(step: TableStep, ahead: Ahead) -> None:
    """Whether a value is meant as a column shows only in the cells, so the filters at the start get some rows."""
    from runs.steps.table.filtering import ColumnAsValue, check_value, names_column

    table = ahead.files.open_table(_only(ahead.files.find(ahead.value(step.source))))
    for number, operation in enumerate(step.operations, 1):
        if not isinstance(operation, Filter | Sort | Dedupe | Top):
            return
        if isinstance(operation, Filter) and names_column(table.info.header, str(operation.value)):
            with closing(table.rows()) as rows:
                frame = _load(table, islice(rows, _ROWS_TRIED), step, {})
            try:
                check_value(operation, frame)
            except ColumnAsValue as error:
                raise UserError(f"Operation {number} (filter): {error}") from None


async def run(step: TableStep, ctx: StepContext) -> StepResult:
    from runs.steps.table.growth import sample_after

    start, first = _first_table(step, ctx)
    source, frame, sample = await _open(first, step, ctx)
    for number, operation in enumerate(step.operations[start:], start + 1):
        other = other_sample = None
        if isinstance(operation, Append) and file_value(ctx, operation.table) is None:
            ctx.note(f"Append: {operation.table} is empty, so no rows were added.")
            continue
        if isinstance(operation, Append | Join):
            _, other, other_sample = await _open(operation.table, step, ctx)
        elif isinstance(operation, Filter) and (value := ctx.value(operation.value)) != operation.value:
            # Only the designer can have meant a column: a value that came from elsewhere is what it says.
            value_is = "text" if operation.value_is == "auto" else operation.value_is
            operation = operation.model_copy(update={"value": value, "value_is": value_is})
        before, rows_in = frame, len(frame.cells)
        frame, remarks = await asyncio.to_thread(_apply, number, operation, frame, other)
        rows_out = len(frame.cells)
        sample = sample_after(operation, before, rows_out, sample, other_sample)
        summary = f"{operation.op.capitalize()}: {counted(rows_in, 'row')} in, {rows_out:,} out."
        ctx.note(" ".join([summary, *remarks.notes]), op=operation.op, rows_in=rows_in, rows_out=rows_out)
        for warning in remarks.warnings:
            ctx.warn(f"{step.label[:1].upper()}{step.label[1:]}, operation {number} ({operation.op}): {warning}")

    written = await asyncio.to_thread(frame.write, ctx.scratch_path(".csv"), source.info, guard=step.escape_formulas)
    if written.guarded:
        ctx.note(f"Cells that a spreadsheet would run as formulas got a leading ': {written.guarded:,}.")
    name = f"{PurePosixPath(source.name).stem}-{name_part(step.id)}.csv"
    table = await ctx.save_table(written, name, frame.types)
    text = f"The table has {counted(table.rows, 'row')}."
    return StepResult(text=text, table=table, data={"rows": table.rows}, sample=asdict(sample) if sample else None)


def _first_table(step: TableStep, ctx: StepContext) -> tuple[int, str]:
    """How many operations to pass over, and the table to start from.

    Where paths meet, one path's table is appended to the other's, and either may have been skipped.
    """
    if file_value(ctx, step.source) is None:
        for number, operation in enumerate(step.operations, 1):
            if isinstance(operation, Join) and operation.how == "outer":
                break  # it would have added rows
            if isinstance(operation, Append) and file_value(ctx, operation.table) is not None:
                ctx.note(f"{step.source} is empty, so the rows start with {operation.table}, in operation {number}.")
                return number, operation.table
    return 0, step.source


async def _open(template: str, step: TableStep, ctx: StepContext) -> tuple[Table, "Frame", Sample | None]:
    files = await ctx.files(file_value(ctx, template))
    if not files:
        raise UserError(f"{template} holds no table. Its input may be empty, or its step skipped.")
    table = await ctx.open_table(_only(files))
    for note in table.info.notes:
        ctx.note(f"{table.name}: {note}")
    sample = (await ctx.samples()).get(files[0].id)
    # A table that a step made follows the run's files. A file that was given follows only its own settings.
    given = any(files[0] in files_in(ctx.look_up(Reference(item.name))) for item in ctx.agent.inputs)
    settings = files[0].reading if given else conventions_of(ctx.agent, ctx.look_up)
    return table, await asyncio.to_thread(_load, table, table.rows(), step, settings), sample


def _only(files: list[FileRef]) -> FileRef:
    if len(files) > 1:
        raise UserError(f"A table step takes one table at a time, not {len(files)} files. Use append to add another.")
    return files[0]


def _load(table: Table, rows: Iterable[list[str]], step: TableStep, settings: Mapping[str, str]) -> "Frame":
    """`settings` are those of the file, which go before the step's."""
    from runs.steps.table.frame import load

    chosen = {name: value for name in ("date_order", "total_row") if (value := getattr(step, name)) != "auto"}
    chosen |= settings
    frame = load(table, rows, table.info.types, step.decimal_mark, chosen.get("date_order", ""))
    return replace(frame, total_row=chosen.get("total_row", ""))


def _apply(number: int, operation: Operation, frame: "Frame", other: "Frame | None") -> tuple["Frame", "Remarks"]:
    from runs.steps.table.frame import Remarks
    from runs.steps.table.operations import apply

    remarks = Remarks()
    try:
        return apply(operation, frame, other, remarks), remarks
    except UserError as error:
        raise UserError(f"Operation {number} ({operation.op}): {error}") from None


RUNNER = Runner(TableStep, run, preflight=preflight, doubts=doubts_about)
