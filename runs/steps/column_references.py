"""Looking up the references in the descriptions and choices of columns and fields."""

import re

from designer.definition.columns import Column, ExplainedColumn, run_together
from designer.definition.references import references_in, sole_reference
from designer.definition.values import Value, files_in
from designer.errors import UserError
from designer.formats.tables.columns import folded
from designer.llm.tokens import estimate_tokens
from runs.steps.contract.context import StepContext
from runs.steps.contract.texts import plain_text
from runs.steps.file_settings import file_value
from runs.steps.listed_choices import listed_choices


async def resolved_columns(columns: list[Column], ctx: StepContext) -> list[Column]:
    return [await _resolved(column, ctx) for column in columns]


async def _resolved(column: Column, ctx: StepContext) -> Column:
    description, choices = column.description, column.choices
    if references_in(description):
        description = await ctx.prompt(description, (await ctx.model()).context_tokens // 4)
    listed = await _from_its_table(column, ctx)
    if column.has_choices and (listed or any(map(references_in, choices))):
        found = [choice.strip() for written in choices for choice in _checked_choices(written, column, ctx)]
        taken = set(map(folded, listed))
        choices = list(dict.fromkeys([*listed, *(each for each in found if each and folded(each) not in taken)]))
        if not choices:
            raise UserError(f"“{column.name}” has no choices: {', '.join(column.choices)} turned out empty.")
        if column.type == "multi_choice" and (joined := next((each for each in choices if ";" in each), None)):
            raise UserError(f"Multiple choices are joined by “;”, so “{joined[:200]}” can't be one of them.")
        ctx.note(f"The choices of “{column.name}” are: {'; '.join(choices)}", choices=choices)
    resolved = column.model_copy(update={"description": description, "choices": choices, "choices_from": None})
    meanings = {choice: meaning for choice, meaning in listed.items() if meaning}
    return ExplainedColumn(**dict(resolved), meanings=meanings) if meanings else resolved


async def _from_its_table(column: Column, ctx: StepContext) -> dict[str, str]:
    if not (origin := column.listed_in):
        return {}
    files = await ctx.files(file_value(ctx, origin.table))
    # Fixed choices alone would be no remedy: every row would be labelled “other”, and the run would look fine.
    if not (listed := await listed_choices(origin, files[0], ctx) if files else {}):
        raise UserError(
            f"“{column.name}” takes its choices from “{origin.column}” of {origin.table}, but that has none"
            f"{', or all were rejected' * bool(files)}. Give it a table with at least one."
        )
    if (tokens := estimate_tokens(repr(listed))) > (room := (await ctx.model()).context_tokens // 2):
        raise UserError(
            f"The {len(listed):,} choices of “{column.name}” take about {tokens:,} tokens, and the model has room for "
            f"{room:,}. Use fewer choices, shorter descriptions or a model with a larger context."
        )
    return listed


def choices_in(written: str, value: Value) -> list[str]:
    """A choice that is just one reference may stand for several: a list's items, or a text's lines."""
    if not sole_reference(written):
        return [plain_text(value)]
    if isinstance(value, list):
        return [plain_text(item) for item in value]
    return [part for part in re.split(r"[\r\n;]", plain_text(value)) if part.strip()]


def _checked_choices(written: str, column: Column, ctx: StepContext) -> list[str]:
    value = ctx.value(written)
    if value == written or not sole_reference(written):
        return [plain_text(value)]
    if files_in(value):
        raise UserError(f"{written} is a file or a table, so it can't be a choice of “{column.name}”. Refer to text.")
    choices = choices_in(written, value)
    if not isinstance(value, list) and any(run_together(choices)):
        ctx.warn(
            f"{written} gave “{choices[0][:200]}”, which was taken as one choice of “{column.name}”. "
            "For several, have it give one on each line."
        )
    return choices
