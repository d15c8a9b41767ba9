"""Markdown with references and chart blocks, as the text, tables and charts that a file is written from."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath

from designer.definition.references import Reference, split
from designer.definition.values import FILE_ID, FileRef, TableRef, Value, files_in
from designer.errors import UserError
from designer.formats.charts.block import ChartBlock, split_charts
from designer.formats.charts.figures import chart_of
from designer.formats.tables import TABLE_SUFFIXES, Sheet
from designer.formats.writers.content import Content, Plain
from runs.steps.contract.context import StepContext
from runs.steps.contract.texts import plain_text, text_of_file

_WRAPPED_IN_A_FENCE = re.compile(r"\s*```(?:markdown|md)\n(.*)\n```\s*", re.DOTALL)


async def model_content(ctx: StepContext, text: str, tables: Mapping[str, FileRef | TableRef]) -> Content:
    """A model's Markdown, in which `{{ID}}` stands for one of `tables`. Any other braces stay as they are."""
    content: Content = []
    for part in split_charts(wrapped[1] if (wrapped := _WRAPPED_IN_A_FENCE.fullmatch(text)) else text):
        for piece in [part.table] if isinstance(part, ChartBlock) else re.split(r"(\{\{[^{}\n]+\}\})", part):
            named = piece[2:-2].strip().removesuffix(".table") if piece.startswith("{{") else ""
            if named not in tables and (isinstance(part, ChartBlock) or FILE_ID.fullmatch(named)):
                raise UserError(f"{piece} is not the id of a table that you were given or have made.")
            if isinstance(part, ChartBlock):
                content += await _chart(ctx, part, tables[named])
            else:
                content += await embedded(ctx, tables[named]) if named in tables else [piece]
    return content


async def designed_content(ctx: StepContext, written: str) -> Content:
    def value_of(piece: str | Reference) -> Value:
        return ctx.look_up(piece) if isinstance(piece, Reference) else piece

    content: Content = []
    for part in split_charts(written):
        if isinstance(part, ChartBlock):
            title = "".join(plain_text(value_of(piece)) for piece in split(part.title))
            content += await _chart(ctx, replace(part, title=title), value_of(split(part.table.strip())[0]))
            continue
        pieces = split(part)
        for index, piece in enumerate(pieces):
            if isinstance(piece, str):
                content.append(piece)
            elif files_in(value := value_of(piece)):
                content += await embedded(ctx, value)
            elif is_prose(ctx, piece) or _stands_alone(pieces, index):
                content.append(plain_text(value))
            else:
                content.append(Plain(plain_text(value)))
    return content


async def _chart(ctx: StepContext, block: ChartBlock, table: Value) -> Content:
    if table is None:  # a skipped step's, which is empty here as it is anywhere
        return []
    if len(files := files_in(table)) != 1:
        raise UserError(f"A chart draws one table, but {block.table} is not one. Name a step that gives a table.")
    chart = await asyncio.to_thread(chart_of, block, await ctx.open_table(files[0]), files[0].id)
    if any(value is not None for series in chart.series for value in series.values):
        return [chart]
    ctx.notice(f"The chart “{chart.title}” was not drawn, because its table has no numbers.")
    return ["\n\n", Plain(f"{chart.title}: there are no numbers to draw."), "\n\n"]


def is_prose(ctx: StepContext, reference: Reference) -> bool:
    step = ctx.agent.steps_by_id.get(reference.name)
    writes = step is not None and step.uses_model and "text" in step.formats
    return writes and reference.part in ("", "text", "response")


def _stands_alone(pieces: list[str | Reference], index: int) -> bool:
    before = "".join(map(str, pieces[max(0, index - 2) : index]))
    after = "".join(map(str, pieces[index + 1 : index + 3]))
    return not (before.rpartition("\n")[2] + after.partition("\n")[0]).strip()


async def embedded(ctx: StepContext, value: Value) -> Content:
    content: Content = []
    for file in files_in(value):
        if isinstance(value, TableRef) or file.name.lower().endswith(TABLE_SUFFIXES):
            table = await ctx.open_table(file)
            for note in table.info.notes:
                ctx.note(note)
            info, name = table.info, PurePath(file.name).stem
            content.append(Sheet(name, info.header, table.rows(), info.types, info.decimal_comma, file.id))
        else:
            text = await text_of_file(ctx, file)
            is_markdown = file.name.lower().endswith((".md", ".docx"))  # Word files are read as Markdown
            paragraphs = (Plain(part) if part.strip() else part for part in re.split(r"(\n\s*\n)", text))
            content += ["\n\n"] if content else []
            content += [text] if is_markdown else paragraphs
    return content
