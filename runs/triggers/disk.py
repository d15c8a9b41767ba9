"""The file system's side of a watched folder: where it may be, what is in it, and whether a file is finished."""

import hashlib
import os
import re
import shutil
import stat
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from django.conf import settings

from designer import limits
from designer.errors import UserError
from designer.fields import storable

NO_ROOT = "No folder can be watched until an admin sets BRANCHLINE_WATCH_ROOT to the folder that holds them."
# Hidden files, Office's locks, and the names that programs give a file until it is whole.
_NEVER_TAKEN = [".*", "~*", "*~", "thumbs.db", "desktop.ini"]
_NEVER_TAKEN += ["*.tmp", "*.temp", "*.part", "*.partial", "*.filepart", "*.crdownload", "*.download"]
_PLAIN_FILES_ONLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class StillChanging(Exception):
    pass


@dataclass(frozen=True)
class Found:
    path: Path
    key: str
    size: int
    modified: int

    @property
    def name(self) -> str:
        return storable(self.path.name)

    @property
    def stamp(self) -> str:
        return f"{self.size}:{self.modified}"


def _root() -> Path:
    if not settings.WATCH_ROOT:
        raise UserError(NO_ROOT)
    return Path(settings.WATCH_ROOT).expanduser().resolve()


def locate(path: str) -> Path:
    """Asked anew at each look, since a folder can be replaced by a link that leads out of the root."""
    root = _root()
    try:
        folder = (root / path).resolve()
        inside, there = folder.is_relative_to(root), folder.is_dir()
    except (OSError, ValueError, RuntimeError):
        inside, there = True, False
    if not inside:
        raise UserError(f"“{path}” is outside the folder that may be watched. Name one under {root}.")
    if not there:
        raise UserError(f"There is no folder “{path}” under {root}. Make it, or check that its drive is connected.")
    if folder.is_relative_to(settings.HOME.resolve()):
        raise UserError("That is Branchline's own data folder, which can't be watched. Choose another.")
    return folder


def relative_path(path: str) -> str:
    """One spelling for each folder."""
    return locate(path).relative_to(_root()).as_posix()


def folders_on_offer() -> list[str]:
    with suppress(OSError, UserError):
        return sorted(storable(each.name) for each in _root().iterdir() if each.is_dir() and each.name[0] != ".")[:200]
    return []


def patterns_in(pattern: str) -> list[str]:
    return [each.strip().lower() for each in re.split("[,;]", pattern) if each.strip()] or ["*"]


def patterns_overlap(one: str, other: str) -> bool:
    """Whether a part of one covers a part of the other, as *.csv covers sales-*.csv."""
    ours, theirs = patterns_in(one), patterns_in(other)
    return any(a == b or fnmatchcase(a, b) or fnmatchcase(b, a) for a in ours for b in theirs)


def name_fitting_both(one: str, other: str) -> str:
    """A file name that both patterns would take, as sales* and *.csv take sales.csv. Empty if there is none."""
    names = (_common_name(a, b) for a in patterns_in(one) for b in patterns_in(other))
    return min(filter(None, names), key=len, default="")


def _common_name(one: str, other: str) -> str:
    """Walks both patterns at once, shortest names first."""
    ours, theirs = (re.findall(r"\[!?\]?[^\]]*\]|.", each) for each in (one, other))
    names, waiting = {(0, 0): ""}, deque([(0, 0)])
    while waiting:
        here, there = place = waiting.popleft()
        a, b = "".join(ours[here : here + 1]), "".join(theirs[there : there + 1])
        moves = [((here + 1, there), "")] * (a == "*") + [((here, there + 1), "")] * (b == "*")
        if letter := next((each for each in f"x0{a}{b}" if fnmatchcase(each, a) and fnmatchcase(each, b)), ""):
            moves.append(((here + (a != "*"), there + (b != "*")), letter))
        for reached, added in moves:
            if reached not in names:
                names[reached] = names[place] + added
                waiting.append(reached)
    return names.get((len(ours), len(theirs)), "")


def fits(name: str, pattern: str) -> bool:
    return _matches(name.lower(), patterns_in(pattern))


def files_in_folder(path: str, pattern: str) -> dict[str, Found]:
    """By key, oldest first. Links and subfolders are left out."""
    wanted = patterns_in(pattern)
    found = []
    try:
        with os.scandir(locate(path)) as entries:
            for entry in entries:
                name = entry.name.lower()
                if _matches(name, wanted) and not _matches(name, _NEVER_TAKEN):
                    with suppress(FileNotFoundError):
                        if stat.S_ISREG((facts := entry.stat(follow_symlinks=False)).st_mode):
                            key = hashlib.sha256(os.fsencode(f"{path}/{entry.name}")).hexdigest()
                            found.append(Found(Path(entry.path), key, facts.st_size, facts.st_mtime_ns))
    except OSError as error:
        raise UserError(f"The folder “{path}” can't be read: {error.strerror}.") from None
    return {each.key: each for each in sorted(found, key=lambda each: (each.modified, each.path))}


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def open_for_writing() -> set[str]:
    """The files that this machine's programs are writing, as far as Linux shows them to this account."""
    if sys.platform != "linux":
        return set()
    import psutil

    paths = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            paths |= {file.path for file in process.open_files() if file.mode != "r"}
    return paths


@contextmanager
def copy_of(file: Found) -> Iterator[IO[bytes]]:
    """A copy that can't change while it is stored. Raises StillChanging if the file did, or has gone."""
    limits.FILE_BYTES.check(file.size, file.name)
    try:
        source = open(file.path, "rb", opener=lambda path, flags: os.open(path, flags | _PLAIN_FILES_ONLY))  # noqa: SIM115
    except FileNotFoundError:
        raise StillChanging from None
    except OSError as error:
        if sys.platform == "win32" and isinstance(error, PermissionError):  # its writer has locked it
            raise StillChanging from None
        raise UserError(f"It can't be read: {error.strerror}.") from None
    with source, TemporaryFile(dir=settings.HOME) as copy:
        shutil.copyfileobj(source, copy)
        facts = os.fstat(source.fileno())
        if (copy.tell(), facts.st_size, facts.st_mtime_ns) != (file.size, file.size, file.modified):
            raise StillChanging
        yield copy
