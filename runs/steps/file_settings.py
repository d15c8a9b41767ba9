"""What a setting stands for where only files or a table will do."""

import re

from designer.definition.references import sole_reference
from designer.definition.values import Value
from designer.errors import UserError
from runs.engine.context import StepContext

FILE_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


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
