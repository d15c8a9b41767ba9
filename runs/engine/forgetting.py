"""Making a step run again."""

from runs.models import Run


def forget_result(run: Run, step_id: str) -> None:
    """For a tool node, its agent step runs again too. Cached turns make that free until the tool's result differs."""
    step = run.definition.steps_by_id[step_id]
    first = step.tool_of or step_id
    run.results.filter(step__in=[step_id, first], whole_step=True).delete()
    for output in run.outputs:
        if output["delivered"] and first in (output["step"], *run.definition.upstream(output["step"])):
            output["outdated"] = True
