"""File names that are safe in any folder, on any system."""

import mimetypes
import re
import unicodedata
from collections.abc import Container
from pathlib import PurePosixPath

_FORBIDDEN = re.compile('[\x00-\x1f\x7f<>:"/\\\\|?*\u202a-\u202e\u2066-\u2069\ud800-\udfff]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MAX_BYTES = 180
_OFFICE = "application/vnd.openxmlformats-officedocument"
# The system's own table differs between machines: on Windows it calls a CSV an Excel file.
_MIME_TYPES = {
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".md": "text/markdown",
    ".txt": "text/plain",
    ".jsonl": "application/jsonl",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".xls": "application/vnd.ms-excel",
    ".xlsb": "application/vnd.ms-excel.sheet.binary.macroEnabled.12",
    ".ods": "application/vnd.oasis.opendocument.spreadsheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
}


def safe_name(name: str) -> str:
    """The last part of a path, without the characters that some system refuses."""
    last = re.split(r"[/\\]", unicodedata.normalize("NFC", name))[-1]
    cleaned = _FORBIDDEN.sub("_", last).strip(" .") or "file"
    suffix = PurePosixPath(cleaned).suffix if len(PurePosixPath(cleaned).suffix) <= 12 else ""
    stem = cleaned.removesuffix(suffix).encode()[:_MAX_BYTES].decode(errors="ignore")
    return f"_{stem}{suffix}" if _WINDOWS_DEVICE.match(cleaned) else stem + suffix


def name_part(text: str) -> str:
    """Any text, such as a cell's value, as a piece of a file name."""
    return _FORBIDDEN.sub("_", text).strip(" .")[:60]


def unused_name(name: str, taken: Container[str]) -> str:
    """`name`, or `name (2)` and so on. `taken` holds casefolded names, since many disks ignore case."""
    path, number = PurePosixPath(name), 1
    while name.casefold() in taken:
        number += 1
        name = f"{path.stem} ({number}){path.suffix}"
    return name


def mime_type_of(name: str) -> str:
    suffix = PurePosixPath(name).suffix.lower()
    return _MIME_TYPES.get(suffix) or mimetypes.types_map.get(suffix, "application/octet-stream")
