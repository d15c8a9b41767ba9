"""The `write_file` step, and the writing that an agent step's `save_file` shares with it."""

import asyncio
from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from designer import limits
from designer.definition.references import references_in
from designer.definition.steps.write_file import Sheets, WriteFile, wrong_suffix
from designer.definition.values import FILE_ID, FileRef, files_in
from designer.errors import UserError
from designer.formats.charts.figures import Chart
from designer.formats.citations import Footnote, citations_in
from designer.formats.names import safe_name, unused_name
from designer.formats.tables import Table, find_column
from designer.formats.writers.content import Content, Showing, passages
from designer.formats.writers.reopening import check_opens
from designer.formats.writers.sheets import write_csv, write_excel
from designer.formats.writers.text import write_markdown, write_text
from designer.wording import counted
from runs.steps.contract.context import StepContext
from runs.steps.contract.preflight import Ahead
from runs.steps.contract.results import StepResult
from runs.steps.contract.runner import Runner
from runs.steps.contract.scope import CurrentRow
from runs.steps.file_content import designed_content, model_content
from runs.steps.file_settings import file_name, file_value
from runs.steps.for_each import RowOutcome, estimate_rows, for_each_row
from runs.steps.rejected_rows import overlooked_decision

if TYPE_CHECKING:
    from runs.steps.write_file.template import Filler


def preflight(step: WriteFile, ahead: Ahead) -> None:
    if step.has_template:
        from runs.steps.write_file.template import check_ahead

        check_ahead(step, ahead)


async def run(step: WriteFile, ctx: StepContext) -> StepResult:
    files = await ctx.files(file_value(ctx, step.for_each)) if step.goes_through else []
    table = await ctx.open_table(files[0]) if files else None
    filler = None
    if step.has_template:
        from runs.steps.write_file.template import Filler

        filler = await Filler.of(step, ctx, table)
    if step.goes_through:
        result = await _write_each(step, ctx, table, filler)
    else:
        file = await save(ctx, file_name(ctx, step.file_name), await _content(step, ctx), step.sheets, filler)
        result = StepResult(text=f"Wrote {file.name}.", files=[file])
    if filler:
        filler.warn_of_blanks(ctx)
    return result


async def _write_each(step: WriteFile, ctx: StepContext, table: Table | None, filler: "Filler | None") -> StepResult:
    rows = await asyncio.to_thread(_named_rows, step, ctx, table, filler.columns if filler else []) if table else []

    async def write(at: StepContext) -> RowOutcome:
        assert at.row
        if not (named := rows[at.row.number - 1]):
            return RowOutcome([""])
        row, name = named
        file = await save(row, name, await _content(step, row), step.sheets, filler)
        return RowOutcome([file.name], files=[file])

    result = await for_each_row(step, ctx, {"file": "text"}, write, at_once=1)
    if rejected := rows.count(None):
        ctx.notice(f"“{step.label}” wrote no file for the {counted(rejected, 'row')} rejected in the review.")
    if not (parts := files_in(result.data.get("parts"))) and not rows:
        ctx.notice(f"“{step.label}” wrote no files, because its table has no rows.")
        return replace(result, text="Wrote no files, because the table has no rows.")
    return replace(result, text=f"Wrote {counted(len(parts), 'file')}.", files=[*parts, *result.failure_files])


def _named_rows(
    step: WriteFile, ctx: StepContext, table: Table, columns: list[str]
) -> list[tuple[StepContext, str] | None]:
    """Each row, with the cells that the template names too, and its file's name. A resume gives the same names.

    None is a row that a reviewer rejected, which gets no file unless the file tells of the decision.
    """
    limits.PARTS.check(table.info.rows, f"A file for each row of {table.name}")
    wanted = [*columns, *(cell.part for cell in step.cells())]
    places = {name: find_column(table.info.header, name, table.name) for name in wanted}
    decision = overlooked_decision(ctx.agent, step.for_each, table)
    rows: list[tuple[StepContext, str] | None] = []
    taken = set[str]()
    counts: Counter[str] = Counter()
    for number, cells in enumerate(table.rows(), 1):
        if decision is not None and cells[decision] == "reject" and decision not in places.values():
            rows.append(None)
            continue
        row = ctx.for_row(CurrentRow(number, {name: str(cells[at]) for name, at in places.items()}, ""))
        written = file_name(row, step.file_name).strip()
        # An empty cell would leave only the ending.
        path = PurePosixPath(safe_name(f"row {number}{written}" if written.rfind(".") == 0 else written))
        counts[folded := path.name.casefold()] += 1
        name = unused_name(f"{path.stem} ({counts[folded]}){path.suffix}" if counts[folded] > 1 else path.name, taken)
        taken.add(name.casefold())
        rows.append((row, name))
    return rows


async def _content(step: WriteFile, ctx: StepContext) -> Content:
    designed = ctx.agent.steps_by_id[step.id]
    if "content" not in designed.missing() + designed.optional_arguments():
        return await designed_content(ctx, step.content)
    # An agent step wrote it.
    ids = [found.name for found in references_in(step.content) if FILE_ID.fullmatch(found.name)]
    return await model_content(ctx, step.content, {file.id: file for file in await ctx.files(list(ids))})


async def save(
    ctx: StepContext, name: str, content: Content, sheets: Sheets, filler: "Filler | None" = None
) -> FileRef:
    if message := wrong_suffix(name, with_template=bool(filler)):
        raise UserError(message)
    if not (passages(content) or filler):
        raise UserError(f"{name} would be empty, because there is no content to put in it.")
    suffix = "." + name.strip().lower().rpartition(".")[2]
    path, report_sheets = ctx.scratch_path(suffix), 0
    if suffix == ".csv":
        written, types, left_out = await asyncio.to_thread(write_csv, path, content)
        if left_out:
            ctx.note(f"A CSV file holds only a table, so the text around it is not in {name}.", left_out=left_out)
        if written.guarded:
            ctx.note(f"Cells that a spreadsheet would run as formulas got a leading ': {written.guarded:,}.")
        return (await ctx.save_table(written, name, types)).file
    if filler:
        await filler.fill(ctx, path, name, content if passages(content) else [])
    elif suffix == ".docx":
        from designer.formats.writers.word import write_word

        await asyncio.to_thread(write_word, path, content, await _footnotes(ctx, content))
    elif suffix == ".xlsx":
        report_sheets = await asyncio.to_thread(write_excel, path, content, by_heading=sheets == "by_heading")
    else:
        await asyncio.to_thread(write_markdown if suffix == ".md" else write_text, path, content)
    if suffix in (".docx", ".xlsx"):
        await asyncio.to_thread(check_opens, path, name)
    charts = [piece for piece in content if isinstance(piece, Chart)]
    return await ctx.save_file(path, name, Showing(charts, report_sheets))


async def _footnotes(ctx: StepContext, content: Content) -> list[Footnote]:
    from runs.steps.footnotes import footnotes_for

    texts = [piece for piece in content if isinstance(piece, str) and citations_in(piece)]
    return await asyncio.to_thread(footnotes_for, texts, await ctx.finished_data()) if texts else []


RUNNER = Runner(WriteFile, run, preflight=preflight, estimate=estimate_rows)
