"""Making a saved set from a document and the files that it names: on disk, in a zip, or uploaded beside it."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path, PurePosixPath
from posixpath import normpath
from typing import IO, Any

from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from designer import limits
from designer.definition.base import Place, Problem
from designer.definition.parsing import Invalid
from designer.errors import UserError
from designer.fields import storable
from designer.files.library import discard
from designer.files.store import store
from designer.models import Agent, StoredFile
from evaluations.evaluators import settings_of
from evaluations.models import Case, EvaluationSet
from evaluations.sets.document import DEFAULTS, MOST_BYTES, SetDocument, read_set

Opener = Callable[[str], AbstractContextManager[IO[bytes]]]  # takes a path as the set writes it


def read_set_file(path: Path) -> SetDocument:
    try:
        with path.open("rb") as stream:
            return read_set(stream.read(MOST_BYTES + 1))
    except OSError as error:
        message = f"{path} can't be read: {error.strerror}. Give a set's JSON file, or a saved set's id."
        raise Invalid(Problem(("set",), message)) from None


def import_set(path: Path, agent: Agent | None, user: User) -> EvaluationSet:
    """The set in a JSON file, for `agent` whichever the file names. Importing it again updates the same set."""
    origin = f"file:{path.resolve().as_uri()}"
    found = EvaluationSet.objects.filter(owner=user, agent=agent, origin=origin).first()
    target = found or EvaluationSet(owner=user, agent=agent, origin=origin, name=storable(path.stem)[:200])
    return _fill(target, read_set_file(path), lambda name: (path.parent / Path(name).expanduser()).open("rb"))


def import_uploads(uploads: Sequence[UploadedFile], agent: Agent, user: User) -> EvaluationSet:
    """An exported zip, or a set's JSON file together with the files that it names. No path is looked up on disk."""
    target = EvaluationSet(owner=user, agent=agent, name="Imported set")
    by_name: dict[str, Any] = {upload.name or "": upload for upload in uploads}
    if len(uploads) == 1 and (uploads[0].name or "").lower().endswith(".zip"):
        try:
            with zipfile.ZipFile(uploads[0]) as archive:
                return _from_zip(target, archive)
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
            raise UserError(f"{uploads[0].name} can't be unpacked. Export the set again.") from None

    def open_upload(name: str) -> AbstractContextManager[IO[bytes]]:
        if (upload := by_name.get(PurePosixPath(name.replace("\\", "/")).name)) is None:
            raise UserError(f"The set names {name}. Choose that file too, together with the set.")
        return nullcontext(upload.file)

    _, document = _find_set(list(by_name), open_upload)
    return _fill(target, document, open_upload)


def _from_zip(target: EvaluationSet, archive: zipfile.ZipFile) -> EvaluationSet:
    limits.UNPACKED_BYTES.check(sum(member.file_size for member in archive.infolist()), "The zip")

    @contextmanager
    def open_member(name: str) -> Iterator[IO[bytes]]:
        if name not in archive.namelist():
            raise UserError(f"The set names {name}, which is not in the zip.")
        with archive.open(name) as member, tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(member, copy)
            copy.seek(0)
            yield copy

    found, document = _find_set(archive.namelist(), open_member)
    return _fill(target, document, lambda name: open_member(normpath(PurePosixPath(found).parent / name)))


def _find_set(names: list[str], open_file: Opener) -> tuple[str, SetDocument]:
    for name in sorted((name for name in names if name.lower().endswith(".json")), key=lambda name: name.count("/")):
        with open_file(name) as stream:
            content = stream.read(MOST_BYTES + 1)
        if b'"cases"' in content or len(names) == 1:
            return name, read_set(content)
    raise UserError("There is no evaluation set here. Choose an exported zip, or a set's JSON file and its files.")


def _fill(target: EvaluationSet, document: SetDocument, open_file: Opener) -> EvaluationSet:
    taken = list(StoredFile.objects.filter(evaluation_cases__set=target.pk).distinct())

    @cache
    def take(name: str) -> StoredFile:
        with open_file(name) as stream:
            file = store(stream, PurePosixPath(name).name, owner=target.owner, kind=StoredFile.Kind.INPUT)
        taken.append(file)
        # A set that is run every day must not add a copy of its files each time.
        return next(each for each in taken if (each.name, each.sha256) == (file.name, file.sha256))

    def read(value: Any, place: Place) -> Any:
        if isinstance(value, list):
            return [read(item, place) for item in value]
        if not (isinstance(value, str) and value.startswith("@")):
            return value
        try:
            return value[1:] if value.startswith("@@") else take(value[1:]).ref
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else "that is not a file name"
            raise Invalid(Problem(place, f"{value[1:]} can't be read: {why}. Paths are relative to the set.")) from None
        except UserError as error:
            raise Invalid(Problem(place, str(error))) from None

    try:
        cases = []
        for index, case in enumerate(document.cases):
            content = {
                part: {name: read(value, ("cases", index, part, name)) for name, value in values if value is not None}
                for part, values in ((part, getattr(case, part).items()) for part in Case.PARTS)
            }
            cases.append(Case(set=target, name=storable(case.name)[:200] or f"Case {index + 1}", **content))
        with transaction.atomic():
            target.name = storable(document.name.strip())[:200] or target.name
            target.defaults = document.model_dump(include=DEFAULTS, exclude_defaults=True)
            target.evaluators = [settings_of(evaluator) for evaluator in document.evaluators]
            target.save()
            target.cases.all().delete()
            for each in cases:
                each.save()
    finally:
        for file in taken:
            if file.kind == StoredFile.Kind.INPUT:
                discard(file)  # which keeps any that a case or a run holds
    return target
