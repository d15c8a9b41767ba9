"""Copying a run's delivered files into a folder."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from designer.errors import UserError
from designer.files.store import local_path
from designer.formats.names import unused_name
from designer.models import StoredFile
from runs.journal.events import RunSettled
from runs.journal.trace import read_all
from runs.models import Run
from runs.shapes import RunOutput


def check_folder(folder: Path) -> None:
    """Called before the run, so that nothing is paid for that could not be written."""
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UserError(f"Files can't be written to {folder}. Give --out a folder that you may write to.")


def write_files(run: Run, folder: Path) -> list[RunOutput]:
    """The run's outputs, with each file's `path`. An earlier result is replaced, but never one of the run's inputs."""
    files = {str(file.pk): file for file in run.files.all()}
    given = [file for file in files.values() if file.kind == StoredFile.Kind.INPUT]
    taken = {file.name.casefold() for file in given if _holds(folder / file.name, file)}
    paths: dict[str, Path] = {}
    for file_id in dict.fromkeys(file["id"] for output in run.outputs for file in output["files"]):
        paths[file_id] = folder / unused_name(files[file_id].name, taken)
        taken.add(paths[file_id].name.casefold())
        _copy(files[file_id], paths[file_id])

    # What this run wrote before it was resumed, such as a list of rows that have since been answered.
    drafts = _drafts_shown(run)
    for file_id, file in files.items():
        written = file_id in drafts or (paths and file.kind == StoredFile.Kind.DELIVERED)
        if written and file.name.casefold() not in taken and _holds(folder / file.name, file):
            (folder / file.name).unlink()
    return [
        output | {"files": [file | {"path": str(paths[file["id"]])} for file in output["files"]]}
        for output in run.outputs
    ]


def _drafts_shown(run: Run) -> set[str]:
    """The ids of the files that were written for a reviewer to open."""
    reports = [event.data.report for event in read_all(run.events.all(), RunSettled)]
    drafts = [output for report in reports for output in report["outputs"] if "draft" in output]
    return {file["id"] for output in drafts for file in output["files"]}


def _holds(path: Path, file: StoredFile) -> bool:
    if not path.is_file() or path.stat().st_size != file.size:
        return False
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256


def _copy(file: StoredFile, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as drafts:
        Path(shutil.copyfile(local_path(file.sha256), Path(drafts) / path.name)).replace(path)
