"""Text, Markdown and JSON, in any ordinary encoding."""

import re
from pathlib import Path

from designer import limits
from designer.errors import UserError
from designer.files.documents.document import PAGE_CHARACTERS, Document, paged, unpaged
from designer.files.documents.readers import SUPPORTED, file_type_of
from designer.files.tables.encodings import detect_encoding

_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")
# JSON writers often escape every letter outside ASCII, which no reader could quote.
_ESCAPED_LETTERS = re.compile(r"\\\\|(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")


def read(path: Path, name: str) -> Document:
    text, file_type = read_text(path, name), file_type_of(name)
    if file_type in ("json", "jsonl"):
        text = _ESCAPED_LETTERS.sub(_unescape, text)
    if "\f" in text.strip():
        return paged(file_type, text.removesuffix("\f").split("\f"))
    return unpaged(file_type, text)


def read_text(path: Path, name: str) -> str:
    with path.open("rb") as stream:
        start = stream.read(2**14)
    info = detect_encoding(path, start)
    wide = info.encoding.startswith(("utf-16", "utf-32"))
    if not wide and len(_CONTROL.findall(start)) > max(4, len(start) / 20):
        raise UserError(f"{name} is not text, or is in a format that can't be read. {SUPPORTED}")
    most = limits.PAGES.value * PAGE_CHARACTERS
    errors = "surrogateescape" if info.partly_utf8 else "replace"
    with path.open(encoding="utf-8" if info.partly_utf8 else info.encoding, errors=errors) as stream:
        text = stream.read(most + 1)
    if len(text) > most:
        raise limits.PAGES.exceeded(name)
    if info.partly_utf8:
        text = _STRAY_BYTES.sub(
            lambda hit: hit[0].encode(errors="surrogateescape").decode(info.encoding, "replace"), text
        )
    return text.removeprefix("\ufeff").replace("\0", "")


def _unescape(hit: re.Match[str]) -> str:
    if hit[0] == "\\\\":
        return hit[0]
    return bytes.fromhex(hit[0].replace("\\u", "")).decode("utf-16-be", errors="replace")
