"""What the agent gave for a case: the outputs of its run, or those that the case brought along."""

from fnmatch import fnmatchcase
from typing import Any

from designer.definition.values import files_in
from designer.errors import UserError
from designer.formats.documents.readers import file_type_of
from designer.models import StoredFile
from evaluations.evaluators.base import Evaluator
from evaluations.models import Trial
from evaluations.scoring.origins import find_maker
from runs.engine.files import stored
from runs.models import Run
from runs.shapes import RunOutput


def finished_run(trial: Trial) -> Run:
    if trial.error:
        raise UserError(trial.error)
    if trial.run is None:
        raise UserError("The agent's run has been deleted.")
    if trial.run.status not in Run.COMPLETE:
        raise UserError(f"The agent's run {trial.run.status}. {trial.run.error}")
    return trial.run


def delivered_output(trial: Trial, name: str) -> RunOutput:
    run = finished_run(trial)
    for output in run.outputs:
        if output["name"] == name and output["delivered"]:
            return output
    raise UserError(" ".join([f"The run did not deliver the output “{name}”.", *run.warnings[:1]]))


def brought(trial: Trial, name: str) -> Any:
    if name not in trial.actual:
        raise UserError(f"The case has no actual value for “{name}”, only for: {', '.join(trial.actual)}.")
    return trial.actual[name]


def actual_file(trial: Trial, evaluator: Evaluator) -> tuple[StoredFile, Run | None]:
    """The file to score, and the run that made it, if that is known."""
    if trial.runs_agent:
        ids = [file["id"] for file in delivered_output(trial, evaluator.output)["files"]]
        found = {str(file.pk): file for file in StoredFile.objects.filter(pk__in=ids)}
        return choose_file([found[each] for each in ids if each in found], evaluator), trial.run
    files = [stored(file) for file in files_in(brought(trial, evaluator.output))]
    file = files[0] if len(files) == 1 else choose_file(files, evaluator)
    if not (made := find_maker(file, trial.evaluation.owner)):
        return file, None
    trial.run, copy = made
    trial.save(update_fields=["run"])
    return copy, trial.run


def choose_file(files: list[StoredFile], evaluator: Evaluator) -> StoredFile:
    if not files:
        raise UserError(f"The output “{evaluator.output}” has no file.")
    if pattern := evaluator.file.casefold():
        named = [file for file in files if file.name.casefold() == pattern]
        if not (named := named or [file for file in files if fnmatchcase(file.name.casefold(), pattern)]):
            names = ", ".join(file.name for file in files[:20])
            raise UserError(f"No file of “{evaluator.output}” matches “{evaluator.file}”. Its files are: {names}.")
        files = named
    # A batch's list of failed rows is always CSV, and is never what a file type alone asks for.
    candidates = (file for file in files if not file.name.endswith("-failed.csv"))
    return next((file for file in candidates if file_type_of(file.name) == evaluator.file_type), files[0])
