"""What a setting stands for where only files, a table or a file's name will do."""

import re

from designer.definition.references import Reference, sole_reference, split
from designer.definition.values import FILE_ID, Value
from designer.errors import UserError
from runs.steps.contract.context import StepContext
from runs.steps.contract.texts import plain_text


def file_value(ctx: StepContext, setting: str | list[str]) -> Value:
    """Like `ctx.value`, but a bare step with no table is the files that it saved, not the sentence about them."""
    if isinstance(setting, list):
        return [file_value(ctx, item) for item in setting]
    value = ctx.value(setting)
    # A tool's argument is not looked up, and comes back as it is.
    reference = sole_reference(setting) if value != setting else None
    result = ctx.result_of(reference.name) if reference and not reference.part else None
    if result is None or not isinstance(value, str):
        return value
    if result.files:
        return result.files[0] if len(result.files) == 1 else list(result.files)
    if value and not FILE_ID.fullmatch(value):
        raise UserError(f"{reference} gave text, but a file or a table is needed here. Have that step save one.")
    return value


def file_name(ctx: StepContext, setting: str) -> str:
    """A slash in a value, as in INV/2024/17, is part of the name. Storing would take it for the end of a folder's."""
    values = ctx.pieces(setting)
    if values == [setting]:
        return setting
    return "".join(
        re.sub(r"[/\\]", "_", plain_text(value)) if isinstance(piece, Reference) else piece
        for piece, value in zip(split(setting), values, strict=True)
    )
