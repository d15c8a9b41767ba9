"""Looking up the references in the descriptions and choices of columns and fields."""

import re

from designer.definition.columns import Column, run_together
from designer.definition.references import references_in, sole_reference
from designer.definition.values import files_in
from designer.errors import UserError
from runs.steps.contract.context import StepContext
from runs.steps.contract.texts import plain_text


async def resolved_columns(columns: list[Column], ctx: StepContext) -> list[Column]:
    return [await _resolved(column, ctx) for column in columns]


async def _resolved(column: Column, ctx: StepContext) -> Column:
    description, choices = column.description, column.choices
    if references_in(description):
        description = await ctx.prompt(description, (await ctx.model()).context_tokens // 4)
    if column.has_choices and any(map(references_in, choices)):
        found = [choice.strip() for written in choices for choice in _choices_in(written, column, ctx)]
        choices = list(dict.fromkeys(filter(None, found)))
        if not choices:
            raise UserError(f"“{column.name}” has no choices: {', '.join(column.choices)} turned out empty.")
        if column.type == "multi_choice" and (joined := next((each for each in choices if ";" in each), None)):
            raise UserError(f"Multiple choices are joined by “;”, so “{joined[:200]}” can't be one of them.")
        ctx.note(f"The choices of “{column.name}” are: {'; '.join(choices)}", choices=choices)
    return column.model_copy(update={"description": description, "choices": choices})


def _choices_in(written: str, column: Column, ctx: StepContext) -> list[str]:
    """A choice that is just one reference may stand for several: a list's items, or a text's lines."""
    value = ctx.value(written)
    if value == written or not sole_reference(written):
        return [plain_text(value)]
    if files_in(value):
        raise UserError(f"{written} is a file or a table, so it can't be a choice of “{column.name}”. Refer to text.")
    if isinstance(value, list):
        return [plain_text(item) for item in value]
    choices = [part for part in re.split(r"[\r\n;]", plain_text(value)) if part.strip()]
    if any(run_together(choices)):
        ctx.warn(
            f"{written} gave “{choices[0][:200]}”, which was taken as one choice of “{column.name}”. "
            "For several, have it give one on each line."
        )
    return choices
