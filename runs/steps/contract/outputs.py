"""Whether a step gave what its outputs promise."""

from designer.definition.document import Output
from runs.steps.contract.results import StepResult


def mismatch(output: Output, result: StepResult, siblings: list[Output]) -> str | None:
    """The mismatch, worded for both the model and the user. `siblings` are all the outputs of the same step."""
    if output.format == "file":
        if not result.files:
            return f"The output “{output.name}” must be a file, but no file was saved."
    elif output.format == "table":
        if result.table is None:
            return f"The output “{output.name}” must be a table, but no table was saved."
    elif result.files and not any(sibling.format == "file" for sibling in siblings):
        return f"The output “{output.name}” must be a written answer, but the file {result.files[0].name} was saved."
    elif not result.text.strip():
        return f"The output “{output.name}” must be a written answer, but there is none."
    return None


def allows_files(outputs: list[Output]) -> bool:
    """A Text output allows no delivered file beside it, unless a File output comes from the same step."""
    formats = {output.format for output in outputs}
    return "file" in formats or "text" not in formats


def mismatches(outputs: list[Output], result: StepResult) -> list[str]:
    return [reason for output in outputs if (reason := mismatch(output, result, outputs))]
