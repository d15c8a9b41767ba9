"""What is scored once for each case: a written answer, one of a step's values, a document's text or a path."""

from typing import Any

from designer.definition.values import files_in
from designer.errors import UserError
from designer.files.stored_documents import read_document
from evaluations.evaluators.base import Evaluator
from evaluations.evaluators.branch_path import BranchPath
from evaluations.models import Trial
from evaluations.scoring.lines import Line
from evaluations.scoring.origins import origin_of_run
from evaluations.scoring.outputs import actual_file, brought, delivered_output, finished_run
from runs.engine.files import stored
from runs.models import Run
from runs.steps.contract.results import StepResult
from runs.steps.contract.texts import plain_text


def text_of(value: Any) -> str:
    return plain_text(value, lambda file: read_document(stored(file)).text)


def text_line(evaluator: Evaluator, trial: Trial) -> Line:
    name = "path" if isinstance(evaluator, BranchPath) else evaluator.field or "text"
    line = Line(trial.name, row=1, input={input_name: plain_text(value) for input_name, value in trial.inputs.items()})
    try:
        if (expected := trial.expected.get(evaluator.subject)) is not None:
            line.expected = {name: text_of(expected).strip()}
        elif isinstance(evaluator, BranchPath):
            line.expected = {name: evaluator.path}
        line.actual = {name: _actual(evaluator, trial)}
    except UserError as error:
        line.status, line.reason = "error", str(error)
    line.origin = origin_of_run(trial.run)
    return line


def _actual(evaluator: Evaluator, trial: Trial) -> str:
    if not trial.runs_agent:
        given = brought(trial, evaluator.subject)
        return text_of(actual_file(trial, evaluator)[0].ref if files_in(given) else given)
    if isinstance(evaluator, BranchPath):
        return path_taken(finished_run(trial), evaluator.step)
    output = delivered_output(trial, evaluator.output)
    if not evaluator.field:
        return text_of(actual_file(trial, evaluator)[0].ref if output["files"] else output["text"])
    if evaluator.field not in output["data"]:
        has = ", ".join(output["data"]) or "none"
        raise UserError(f"The output “{evaluator.output}” has no field “{evaluator.field}”. Its fields are: {has}.")
    return plain_text(output["data"][evaluator.field])


def path_taken(run: Run, step: str) -> str:
    """Empty if the branch was skipped."""
    saved = run.results.filter(step=step, whole_step=True).order_by("pk").last()
    if saved is None or run.steps.get(step) == "skipped":
        return ""
    return str(StepResult.from_stored(saved.value).data["path"])
