"""What a setting stands for where only files or a table will do."""

from designer.definition.references import sole_reference
from designer.definition.values import Value
from runs.engine.context import StepContext


def file_value(ctx: StepContext, setting: str | list[str]) -> Value:
    """Like `ctx.value`, but a bare step with no table is the files that it saved, not the sentence about them."""
    if isinstance(setting, list):
        return [file_value(ctx, item) for item in setting]
    value = ctx.value(setting)
    # A tool's argument is not looked up, and comes back as it is.
    reference = sole_reference(setting) if value != setting else None
    result = ctx.result_of(reference.name) if reference and not reference.part else None
    if result and result.files and isinstance(value, str):
        return result.files[0] if len(result.files) == 1 else list(result.files)
    return value
