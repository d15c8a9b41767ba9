"""What a setting stands for where only files or a table will do."""

from designer.definition.references import Reference, sole_reference
from designer.definition.values import Value
from runs.engine.context import StepContext


def file_value(ctx: StepContext, setting: str | list[str]) -> Value:
    """Like `ctx.value`, but a bare step with no table is the files that it saved, not the sentence about them."""
    if isinstance(setting, list):
        return [file_value(ctx, item) for item in setting]
    value = ctx.value(setting)
    # A tool's argument is not looked up, and comes back as it is.
    reference = sole_reference(setting) if value != setting else None
    if not reference or not (result := ctx.result_of(reference.name)):
        return value
    if isinstance(value, str) and not reference.part and result.files:
        return result.files[0] if len(result.files) == 1 else list(result.files)
    return with_types(ctx, reference, value)


def with_types(ctx: StepContext, reference: Reference, value: Value) -> Value:
    """A step's file that is also its table comes as the table, which knows which columns a model wrote."""
    result = ctx.result_of(reference.name)
    return result.table if result and result.table and value == result.table.file else value
