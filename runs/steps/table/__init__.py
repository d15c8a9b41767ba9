"""The `table` step: exact operations on rows, with no model. DuckDB is imported only once a table is loaded."""

from contextlib import closing, suppress
from dataclasses import asdict
from itertools import islice
from pathlib import PurePosixPath

from designer import heavy
from designer.definition.account import Account
from designer.definition.references import REFERENCE, Reference, sole_reference, split
from designer.definition.steps.table import TableStep
from designer.definition.steps.table_operations import Append, Dedupe, Filter, Join, Operation, Pivot, Sort, Sql, Top
from designer.definition.values import FileRef, files_in
from designer.errors import UserError
from designer.formats.names import name_part
from designer.formats.sql.rewriting import Given
from designer.wording import counted
from runs.steps.contract.context import StepContext
from runs.steps.contract.conventions import conventions_of
from runs.steps.contract.preflight import Ahead
from runs.steps.contract.results import StepResult
from runs.steps.contract.runner import Runner, Typing
from runs.steps.file_settings import file_value
from runs.steps.table.doubts import doubts_about
from runs.steps.table.open_query import tools
from runs.steps.table.plan import Outcome, Plan, Source, Task, as_given

_ROWS_TRIED = 200


def preflight(step: TableStep, ahead: Ahead) -> None:
    """Try the operations on the headers alone, for as long as every table is an input and its columns are known."""
    if not (files := ahead.files.find(ahead.value(step.source))):
        return
    from runs.steps.table.database import open_database
    from runs.steps.table.filtering import ColumnAsValue, check_value, names_column
    from runs.steps.table.frame import Remarks
    from runs.steps.table.operations import apply
    from runs.steps.table.work import loaded, naming

    table = ahead.files.open_table(_only(files))
    with open_database() as db:
        # Whether a value is meant as a column shows only in the cells, so the filters at the start get some rows.
        for number, operation in enumerate(step.operations, 1):
            if not isinstance(operation, Filter | Sort | Dedupe | Top):
                break
            if isinstance(operation, Filter) and names_column(table.info.header, str(operation.value)):
                with closing(table.rows()) as rows:
                    frame = loaded(db, table, step, {}, islice(rows, _ROWS_TRIED))
                try:
                    check_value(operation, frame)
                except ColumnAsValue as error:
                    raise UserError(f"Operation {number} (filter): {error}") from None
        frame = loaded(db, table, step, {}, [])
        for number, operation in enumerate(step.operations, 1):
            found = {name: ahead.files.find(ahead.value(each)) for name, each in operation.other_tables.items()}
            if isinstance(operation, Sql) or not all(found.values()):
                return
            others = {
                name: loaded(db, ahead.files.open_table(_only(each)), step, {}, []) for name, each in found.items()
            }
            with naming(number, operation):
                frame = apply(operation, frame, others, Remarks())
            if isinstance(operation, Pivot):
                return


async def run(step: TableStep, ctx: StepContext) -> StepResult:
    start, first = _first_table(step, ctx)
    source, tasks = await _open(first, ctx), []
    for number, operation in enumerate(step.operations[start:], start + 1):
        if isinstance(operation, Append) and file_value(ctx, operation.table) is None:
            ctx.note(f"Append: {operation.table} is empty, so no rows were added.")
            continue
        others = {name: await _open(template, ctx) for name, template in operation.other_tables.items()}
        tasks.append(Task(number, _with_its_value(operation, ctx), others, _given(operation.sql, ctx)))

    outcome = await _carry_out(Plan(step, source, tasks), ctx)
    for report in outcome.reports:
        ctx.note(report.summary, op=report.op, rows_in=report.rows_in, rows_out=report.rows_out)
        for warning in report.warnings:
            ctx.warn(f"{step.label[:1].upper()}{step.label[1:]}, operation {report.number} ({report.op}): {warning}")
    if not (written := outcome.written):
        raise UserError(outcome.error)
    sample = outcome.sample
    if written.guarded:
        ctx.note(f"Cells that a spreadsheet would run as formulas got a leading ': {written.guarded:,}.")
    name = f"{PurePosixPath(source.table.name).stem}-{name_part(step.id)}.csv"
    table = await ctx.save_table(written, name, outcome.types)
    text = f"The table has {counted(table.rows, 'row')}."
    return StepResult(text=text, table=table, data={"rows": table.rows}, sample=asdict(sample) if sample else None)


async def _carry_out(plan: Plan, ctx: StepContext) -> Outcome:
    from runs.steps.table.database import NeedsOwnProcess
    from runs.steps.table.work import carry_out

    path, what = ctx.scratch_path(".csv"), f"The work on {plan.source.table.name}"
    if plan.is_small:
        with suppress(NeedsOwnProcess):
            return await heavy.run(carry_out, plan, path, True, what=what, small=True)
    return await heavy.run(carry_out, plan, path, False, what=what)


def _with_its_value(operation: Operation, ctx: StepContext) -> Operation:
    if isinstance(operation, Filter) and (value := ctx.value(operation.value)) != operation.value:
        # Only the designer can have meant a column: a value that came from elsewhere is what it says.
        value_is = "text" if operation.value_is == "auto" else operation.value_is
        return operation.model_copy(update={"value": value, "value_is": value_is})
    return operation


def _given(sql: str, ctx: StepContext) -> dict[str, Given]:
    """In a query that a model wrote, braces stay braces: the context then gives it as one piece."""
    values = {piece: value for piece, value in zip(split(sql), ctx.pieces(sql), strict=False) if value != sql}
    written = {found[0]: sole_reference(found[0]) for found in REFERENCE.finditer(sql)}
    return {text: as_given(text, values[each]) for text, each in written.items() if each and each in values}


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


async def _open(template: str, ctx: StepContext) -> Source:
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
    return Source(table, settings, sample)


def _only(files: list[FileRef]) -> FileRef:
    if len(files) > 1:
        raise UserError(f"A table step takes one table at a time, not {len(files)} files. Use append to add another.")
    return files[0]


def try_out(step: TableStep, typing: Typing, account: Account) -> dict[str, object]:
    from runs.steps.table.trying import try_formula

    return try_formula(step, typing, account)


RUNNER = Runner(TableStep, run, preflight=preflight, tools=tools, doubts=doubts_about, try_out=try_out)
