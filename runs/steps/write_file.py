"""The `write_file` step, and the writing that an agent step's `save_file` shares with it."""

import asyncio
import re
from collections.abc import Mapping
from pathlib import PurePath

from designer.definition.references import Reference, references_in, split
from designer.definition.steps.write_file import WriteFile, wrong_suffix
from designer.definition.values import FILE_ID, FileRef, TableRef, Value, files_in
from designer.errors import UserError
from designer.formats.citations import Footnote, citations_in
from designer.formats.tables import TABLE_SUFFIXES, Sheet
from designer.formats.writers.content import Content, Plain, passages
from designer.formats.writers.reopening import check_opens
from designer.formats.writers.sheets import write_csv, write_excel
from designer.formats.writers.text import write_markdown, write_text
from runs.steps.contract.context import StepContext
from runs.steps.contract.results import StepResult
from runs.steps.contract.runner import Runner
from runs.steps.contract.texts import plain_text, text_of_file
from runs.steps.file_settings import file_name

_WRAPPED_IN_A_FENCE = re.compile(r"\s*```(?:markdown|md)\n(.*)\n```\s*", re.DOTALL)


async def run(step: WriteFile, ctx: StepContext) -> StepResult:
    if "content" in ctx.agent.steps_by_id[step.id].missing():  # an agent step wrote it
        ids = [found.name for found in references_in(step.content) if FILE_ID.fullmatch(found.name)]
        content = await model_content(ctx, step.content, {file.id: file for file in await ctx.files(list(ids))})
    else:
        content = await _designed_content(ctx, step.content)
    file = await save(ctx, file_name(ctx, step.file_name), content)
    return StepResult(text=f"Wrote {file.name}.", files=[file])


async def save(ctx: StepContext, name: str, content: Content) -> FileRef:
    if message := wrong_suffix(name):
        raise UserError(message)
    if not passages(content):
        raise UserError(f"{name} would be empty, because there is no content to put in it.")
    suffix = "." + name.strip().lower().rpartition(".")[2]
    path = ctx.scratch_path(suffix)
    if suffix == ".csv":
        written, types, left_out = await asyncio.to_thread(write_csv, path, content)
        if left_out:
            ctx.note(f"A CSV file holds only a table, so the text around it is not in {name}.", left_out=left_out)
        if written.guarded:
            ctx.note(f"Cells that a spreadsheet would run as formulas got a leading ': {written.guarded:,}.")
        return (await ctx.save_table(written, name, types)).file
    if suffix == ".docx":
        from designer.formats.writers.word import write_word

        await asyncio.to_thread(write_word, path, content, await _footnotes(ctx, content))
    else:
        await asyncio.to_thread(
            {".xlsx": write_excel, ".md": write_markdown, ".txt": write_text}[suffix], path, content
        )
    if suffix in (".docx", ".xlsx"):
        await asyncio.to_thread(check_opens, path, name)
    return await ctx.save_file(path, name)


async def _footnotes(ctx: StepContext, content: Content) -> list[Footnote]:
    from runs.steps.footnotes import footnotes_for

    texts = [piece for piece in content if isinstance(piece, str) and citations_in(piece)]
    return await asyncio.to_thread(footnotes_for, texts, await ctx.finished_data()) if texts else []


async def model_content(ctx: StepContext, text: str, tables: Mapping[str, FileRef | TableRef]) -> Content:
    """A model's Markdown, in which `{{ID}}` stands for one of `tables`. Any other braces stay as they are."""
    content: Content = []
    text = wrapped[1] if (wrapped := _WRAPPED_IN_A_FENCE.fullmatch(text)) else text
    for piece in re.split(r"(\{\{[^{}\n]+\}\})", text):
        named = piece[2:-2].strip().removesuffix(".table") if piece.startswith("{{") else ""
        if named in tables:
            content += await _embedded(ctx, tables[named])
        elif FILE_ID.fullmatch(named):
            raise UserError(f"{piece} is not the id of a table that you were given or have made.")
        else:
            content.append(piece)
    return content


async def _designed_content(ctx: StepContext, template: str) -> Content:
    content: Content = []
    pieces = split(template)
    for index, (piece, value) in enumerate(zip(pieces, ctx.pieces(template), strict=True)):
        if isinstance(piece, str):
            content.append(piece)
        elif files_in(value):
            content += await _embedded(ctx, value)
        elif _is_prose(ctx, piece) or _stands_alone(pieces, index):
            content.append(plain_text(value))
        else:
            content.append(Plain(plain_text(value)))
    return content


def _is_prose(ctx: StepContext, reference: Reference) -> bool:
    step = ctx.agent.steps_by_id.get(reference.name)
    writes = step is not None and step.uses_model and "text" in step.formats
    return writes and reference.part in ("", "text", "response")


def _stands_alone(pieces: list[str | Reference], index: int) -> bool:
    before = "".join(map(str, pieces[max(0, index - 2) : index]))
    after = "".join(map(str, pieces[index + 1 : index + 3]))
    return not (before.rpartition("\n")[2] + after.partition("\n")[0]).strip()


async def _embedded(ctx: StepContext, value: Value) -> Content:
    content: Content = []
    for file in files_in(value):
        if isinstance(value, TableRef) or file.name.lower().endswith(TABLE_SUFFIXES):
            table = await ctx.open_table(file)
            for note in table.info.notes:
                ctx.note(note)
            types = table.info.types
            content.append(
                Sheet(PurePath(file.name).stem, table.info.header, table.rows(), types, table.info.decimal_comma)
            )
        else:
            text = await text_of_file(ctx, file)
            is_markdown = file.name.lower().endswith((".md", ".docx"))  # Word files are read as Markdown
            paragraphs = (Plain(part) if part.strip() else part for part in re.split(r"(\n\s*\n)", text))
            content += ["\n\n"] if content else []
            content += [text] if is_markdown else paragraphs
    return content


RUNNER = Runner(WriteFile, run)
