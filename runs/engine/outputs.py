"""Whether a step gave what its outputs promise, and what is then delivered."""

from typing import Any

from designer.definition.document import AgentDefinition, Output
from designer.definition.values import FileRef, public
from runs.engine.results import StepResult


def mismatch(output: Output, result: StepResult, siblings: list[Output]) -> str | None:
    """What is wrong, in words for the model and the user alike. `siblings` are all the outputs of the same step."""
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


def mismatches(outputs: list[Output], result: StepResult) -> list[str]:
    return [reason for output in outputs if (reason := mismatch(output, result, outputs))]


def _files(output: Output, result: StepResult) -> list[FileRef]:
    if output.format == "table":
        return [result.table.file, *result.failure_files] if result.table else []
    return result.files if output.format == "file" else []


def deliver(agent: AgentDefinition, results: dict[str, StepResult]) -> list[dict[str, Any]]:
    """The outputs whose step ran. One that an excused step left out is marked as not delivered."""
    return [
        {
            "name": output.name,
            "format": output.format,
            "text": result.text,
            "data": public(result.data),
            "files": public(_files(output, result)),
            "step": output.source,
            "delivered": mismatch(output, result, agent.outputs_from(output.source)) is None,
        }
        for output in agent.outputs
        if (result := results.get(output.source))
    ]
