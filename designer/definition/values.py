"""What inputs and steps hand to each other. Files and tables travel as small handles, never as their contents."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field
from typing import Any, Self, TypeAlias

FILE_ID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


@dataclass(frozen=True)
class FileRef:
    id: str
    name: str
    mime_type: str
    size: int
    sha256: str
    # How a table is read: all its reading settings, and the subset that a person chose for this run.
    reading: dict[str, Any] = field(default_factory=dict, compare=False)
    chosen: dict[str, Any] = field(default_factory=dict, compare=False)

    def public(self) -> dict[str, Any]:
        """As the API and the trace show a file."""
        shown = {"id": self.id, "name": self.name, "mime_type": self.mime_type, "size": self.size}
        return shown | ({"reading": self.reading} if self.reading else {})


@dataclass(frozen=True)
class TableRef:
    """A step's table: a stored CSV file, and the types of the columns whose type is known."""

    file: FileRef
    columns: list[str]
    rows: int
    types: dict[str, str] = field(default_factory=dict)


class Figure(float):
    """A float that remembers how it was written, so 515.50 is shown as 515.50."""

    written: str

    def __new__(cls, written: str) -> Self:
        figure = super().__new__(cls, written)
        figure.written = written
        return figure

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.written,)


def figure_or_float(written: str) -> float:
    """A Figure only if a float would drop meaningful zeros. 12.0 doesn't count, since programs write 12 that way."""
    return Figure(written) if re.fullmatch(r"-?(0|[1-9]\d*)\.\d+0", written, re.ASCII) else float(written)


Value: TypeAlias = "str | int | float | bool | FileRef | TableRef | list[Value] | dict[str, Value] | None"


def encode(value: Any) -> Any:
    """A value as JSON that `decode` turns back. Plain objects are wrapped, so user data can't pose as a file."""
    match value:
        case FileRef():
            return {"file": {name: each for name, each in asdict(value).items() if each != {}}}
        case TableRef():
            return {"table": asdict(value)}
        case Figure():
            return {"figure": value.written}
        case list() | tuple():
            return [encode(item) for item in value]
        case dict():
            return {"object": {key: encode(item) for key, item in value.items()}}
    return value


def decode(stored: Any) -> Any:
    match stored:
        case {"file": file}:
            return FileRef(**file)
        case {"table": table}:
            return TableRef(**table | {"file": FileRef(**table["file"])})
        case {"figure": written}:
            return Figure(written)
        case {"object": items}:
            return {key: decode(item) for key, item in items.items()}
        case list():
            return [decode(item) for item in stored]
    return stored


def public(value: Any) -> Any:
    """A value as traces and the API show it."""
    match value:
        case FileRef():
            return value.public()
        case TableRef():
            return value.file.public() | {"columns": value.columns, "rows": value.rows}
        case list() | tuple():
            return [public(item) for item in value]
        case dict():
            return {key: public(item) for key, item in value.items()}
    return value


def files_in(value: Any) -> list[FileRef]:
    """Every file that a value holds, however it is nested. A table counts as its file."""
    match value:
        case FileRef():
            return [value]
        case TableRef():
            return [value.file]
        case list() | tuple():
            return [file for item in value for file in files_in(item)]
        case dict():
            return files_in(list(value.values()))
    return []


def _content_of(handle: FileRef | TableRef) -> list[Any]:
    if isinstance(handle, TableRef):
        return [handle.file, handle.types]
    return [handle.name, handle.sha256, *sorted(handle.reading.items())]


def fingerprint(*parts: Any) -> str:
    """A cache key. A file counts by its name and content, so the same upload twice gives the same key."""
    return hashlib.sha256(json.dumps(parts, default=_content_of, separators=(",", ":")).encode()).hexdigest()[:32]
