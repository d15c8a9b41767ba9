"""From a command's arguments to agents, runs, inputs and answers."""

import math
import re
import shutil
import tempfile
import uuid
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from designer.definition.base import Place, Problem
from designer.definition.parsing import Invalid
from designer.editor.callees import revision_numbered
from designer.errors import UserError
from designer.files.library import discard
from designer.files.store import store
from designer.models import Agent, Revision, StoredFile
from runs.models import Run
from runs.terminal.agent_files import import_file


def _positive(kind: type[int] | type[float]) -> Any:
    def read(text: str) -> float:
        try:
            if 0 < (number := kind(text)) < math.inf:
                return number
        except ValueError:
            pass
        raise ArgumentTypeError(f"“{text}” is not a {'whole ' if kind is int else ''}number above zero")

    return read


def add_run_arguments(parser: ArgumentParser) -> None:
    """Those that `run` and `resume` share."""
    add = parser.add_argument
    add("--answer", action="append", default=[], metavar="STEP=VALUE", help="Answer a Question; repeat for each round")
    add("--out", type=Path, default=Path("out"), metavar="DIR", help="Where delivered files go (default: out)")
    add("--max-tokens", type=_positive(int), metavar="N", help="Stop before the run would use more tokens")
    add("--max-cost", type=_positive(float), metavar="X", help="Stop before the run would cost more")


def _as_uuid(text: str) -> uuid.UUID | None:
    try:
        return uuid.UUID(text)
    except ValueError:
        return None


def names_saved_agent(name: str) -> bool:
    return _as_uuid(name.partition("@")[0]) is not None and not Path(name).is_file()


def saved_revision(name: str, user: User) -> Revision:
    agent_id, _, number = name.partition("@")
    agent = Agent.objects.visible_to(user).filter(pk=uuid.UUID(agent_id)).first()
    if agent is None or agent.revision is None:
        raise UserError(f"There is no saved agent with the id {agent_id}. An agent's page shows its id.")
    return revision_numbered(agent, number)


def find_revision(name: str, user: User) -> Revision:
    return saved_revision(name, user) if names_saved_agent(name) else import_file(Path(name), user)


def find_run(run_id: str, user: User) -> Run:
    if (found := _as_uuid(run_id)) and (run := Run.objects.visible_to(user).filter(pk=found).first()):
        return run
    raise UserError(f"There is no run with the id “{run_id}”. Check the id, and that BRANCHLINE_HOME is the same.")


def _files_under(folder: Path, place: Place) -> list[Path]:
    """Without what operating systems and Office leave there."""
    litter = re.compile(r"\.|~\$|thumbs\.db$|desktop\.ini$", re.IGNORECASE)
    found = [path for path in folder.rglob("*") if not any(map(litter.match, path.relative_to(folder).parts))]
    if not (files := sorted(path for path in found if path.is_file())):
        raise Invalid(Problem(place, f"The folder {folder} holds no files."))
    return files


class Uploads:
    """The local files that a command's arguments name, stored as the user's."""

    def __init__(self, user: User) -> None:
        self.user = user
        self.stored: list[StoredFile] = []

    def read_pairs(self, pairs: list[str], kind: str, file_types: Mapping[str, str] = {}) -> dict[str, list[Any]]:
        """NAME=VALUE, NAME=@FILE or NAME=@FOLDER, each perhaps repeated. `@@` starts a value with a plain @."""
        given: dict[str, list[Any]] = {}
        for pair in pairs:
            name, equals, value = pair.partition("=")
            if not equals:
                raise Invalid(Problem((kind,), f"“{pair}” has no name. Write NAME=VALUE, or NAME=@FILE for a file."))
            if value.startswith("@@"):
                read: list[Any] = [value[1:]]
            elif value.startswith("@") or (name in file_types and value and not _as_uuid(value)):
                path, place = Path(value.removeprefix("@")).expanduser(), (kind, name)
                is_folder = file_types.get(name) == "files" and value != "@" and path.is_dir()
                read = [self.add(each, place).ref for each in (_files_under(path, place) if is_folder else [path])]
            else:
                read = [value]
            given.setdefault(name, []).extend(read)
        return given

    def add(self, path: Path, place: Place) -> StoredFile:
        try:
            with path.open("rb") as source, tempfile.TemporaryFile() as copy:
                if not source.seekable():  # a pipe, such as /dev/stdin
                    shutil.copyfileobj(source, copy)
                content = source if source.seekable() else copy
                self.stored.append(store(content, path.name, owner=self.user, kind=StoredFile.Kind.INPUT))
        except OSError as error:
            raise Invalid(Problem(place, f"{path} can't be taken in: {error.strerror}.")) from None
        except UserError as error:
            raise Invalid(Problem(place, str(error))) from None
        return self.stored[-1]


@contextmanager
def uploading(user: User) -> Iterator[Uploads]:
    """A call that is refused leaves none of its files behind."""
    uploads = Uploads(user)
    try:
        yield uploads
    except UserError:
        for file in uploads.stored:
            discard(file)
        raise
