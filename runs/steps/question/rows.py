"""A Question that has a table reviewed row by row."""

import asyncio
from dataclasses import asdict
from pathlib import Path, PurePosixPath

from designer.definition.steps.question import QuestionStep
from designer.definition.values import FileRef, Value, files_in
from designer.errors import UserError
from designer.formats.tables import Table, TableWriter, WrittenTable, find_column
from designer.wording import counted
from runs.journal.events import RowsReviewed
from runs.shapes import ReviewColumn
from runs.steps.contract.context import StepContext
from runs.steps.contract.preflight import Ahead
from runs.steps.contract.questions import Question
from runs.steps.contract.results import StepResult
from runs.steps.contract.texts import plain_text
from runs.steps.file_settings import file_value
from runs.steps.question.columns import review_columns
from runs.steps.question.limits import check_size
from runs.steps.question.reviewed import ReviewedRow, all_alike, decision_column, read_reviewed


def preflight(step: QuestionStep, ahead: Ahead) -> None:
    for file in ahead.files.find(ahead.value(step.source)) if step.answer == "rows" else ():
        _check(step, file, ahead.files.open_table(file))


def _check(step: QuestionStep, file: FileRef, table: Table) -> None:
    check_size(f"The table of “{step.label}”", table.info.rows, file.size)
    for name in step.editable:
        find_column(table.info.header, name, table.name)


async def review_rows(step: QuestionStep, ctx: StepContext) -> StepResult:
    files = await ctx.files(file_value(ctx, step.source))
    if len(files) != 1:
        has = f"is {len(files):,} files" if files else "is empty"
        raise UserError(f"“{step.label}” reviews one table, but {step.source} {has}. Give it a file or a table.")
    table = await ctx.open_table(files[0])
    _check(step, files[0], table)
    columns = await review_columns(step, table, ctx)
    rows = await _ask(step, files[0], table, columns, ctx) if table.info.rows else []

    approved = sum(row.decision == "approve" for row in rows)
    counts: dict[str, Value] = {"rows": len(rows), "approved": approved, "rejected": len(rows) - approved}
    changes = [change for row in rows for change in row.changes(columns)]
    if rows:
        added = sum(row.before is None for row in rows)
        ctx.emit(RowsReviewed(approved=approved, rejected=len(rows) - approved, added=added, changes=changes))
        text = f"{approved:,} of {counted(len(rows), 'row')} approved, with {counted(len(changes), 'cell')} edited."
    else:
        ctx.note(text := "There was no row to review, so nobody was asked.")
    written = await asyncio.to_thread(write_reviewed, ctx.scratch_path(), table, rows)
    types = table.info.types | {decision_column(table): "choice"}
    saved = await ctx.save_table(written, f"{PurePosixPath(table.name).stem}-reviewed.csv", types)
    sample = (await ctx.samples()).get(files[0].id)
    return StepResult(text, files=[saved.file], table=saved, data=counts, sample=asdict(sample) if sample else None)


async def _ask(
    step: QuestionStep, file: FileRef, table: Table, columns: list[ReviewColumn], ctx: StepContext
) -> list[ReviewedRow]:
    pieces = ctx.pieces(step.prompt)
    shown = list(dict.fromkeys([file, *files_in(pieces)]))
    details = {"rows": table.info.rows, "columns": columns}
    answer = await ctx.ask_person(Question("".join(map(plain_text, pieces)), "rows", [], shown, step.assignee, details))
    if isinstance(answer, FileRef):
        return await asyncio.to_thread(read_reviewed, table, columns, await ctx.open_table(answer))
    return await asyncio.to_thread(all_alike, table, str(answer))


def write_reviewed(path: Path, shown: Table, rows: list[ReviewedRow]) -> WrittenTable:
    with TableWriter(path, [*shown.info.header, decision_column(shown)], like=shown.info) as writer:
        for row in rows:
            writer.write([*row.cells, row.decision])
        return writer.finish()
