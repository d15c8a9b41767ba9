"""What a run delivers."""

from typing import Any

from designer.definition.document import AgentDefinition, Output
from designer.definition.values import FileRef, public
from runs.engine.drafts import Draft, drafts_in
from runs.models import Run
from runs.steps.contract.outputs import mismatch
from runs.steps.contract.results import StepResult


def _files(output: Output, result: StepResult) -> list[FileRef]:
    if output.format == "table":
        return [result.table.file, *result.failure_files] if result.table else []
    return result.files if output.format == "file" else []


def deliver(run: Run, agent: AgentDefinition, results: dict[str, StepResult]) -> list[dict[str, Any]]:
    """The outputs whose step ran. A draft, or one that an excused step left out, is marked as not delivered.

    Where a step has to run again and has not finished, what it delivered before stays, marked as outdated.
    """
    drafts = drafts_in(agent, results, run.steps)
    earlier = {output["name"]: output for output in run.outputs if output["delivered"]}
    outputs = []
    for output in agent.outputs:
        if result := results.get(output.source):
            outputs.append(_given(output, result, agent, drafts.get(output.source)))
        elif output.name in earlier and run.steps.get(output.source) != "skipped":
            outputs.append(earlier[output.name] | {"outdated": True})
    return outputs


def _given(output: Output, result: StepResult, agent: AgentDefinition, draft: Draft | None) -> dict[str, Any]:
    if draft and draft.state == "rejected":  # it stays in the trace, where no script takes it for the result
        result = StepResult()
    given = {
        "name": output.name,
        "format": output.format,
        "text": result.text,
        "data": public(result.data),
        "files": public(_files(output, result)),
        "step": output.source,
        "delivered": not draft and mismatch(output, result, agent.outputs_from(output.source)) is None,
    }
    return given | {"draft": draft.state} if draft else given


def undelivered_warnings(outputs: list[dict[str, Any]]) -> list[str]:
    """A draft that has yet to be reviewed is no fault."""
    endings = {None: ".", "rejected": ": the reviewer rejected its draft."}
    return [
        f"The output “{output['name']}” was not delivered{endings[output.get('draft')]}"
        for output in outputs
        if not output["delivered"] and output.get("draft") in endings
    ]
