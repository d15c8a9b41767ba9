"""Where a file is parsed: a small one in this process, and a large or scanned one in a child."""

import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from designer import heavy

T = TypeVar("T")

_SMALL_BYTES = 2**20


class _Slow(BaseException):
    pass


def parse(reader: Callable[..., T], path: Path, name: str, *arguments: Any) -> T:
    """A reader reports progress only when it has pictures to read. Then it starts again, in a child."""
    if _unpacked_size(path) <= _SMALL_BYTES:
        token = heavy.listener.set(_move_out)
        try:
            with suppress(_Slow):
                return reader(path, name, *arguments)
        finally:
            heavy.listener.reset(token)
    return heavy.call(reader, path, name, *arguments, what=f"Reading {name}")


def _move_out(done: int, total: int) -> None:
    raise _Slow


def _unpacked_size(path: Path) -> int:
    if (size := path.stat().st_size) <= _SMALL_BYTES:
        with suppress(zipfile.BadZipFile, ValueError, NotImplementedError, OSError), zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    return size
