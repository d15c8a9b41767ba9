"""Text, Markdown and JSON, in any ordinary encoding."""

import re
from pathlib import Path

from designer import limits
from designer.errors import UserError
from designer.formats.documents.document import PAGE_CHARACTERS, Document, paged, unpaged
from designer.formats.documents.readers import SUPPORTED, file_type_of
from designer.formats.tables.encodings import find_encoding
from designer.formats.tables.signatures import is_binary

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
    info, most = find_encoding(path), limits.PAGES.value * PAGE_CHARACTERS
    with path.open(encoding=info.encoding, errors="replace") as stream:
        text = stream.read(most + 1)
    if is_binary(text[: 2**14]):
        raise UserError(f"{name} is not text, or is in a format that can't be read. {SUPPORTED}")
    if len(text) > most:
        raise limits.PAGES.exceeded(name)
    return text.removeprefix("\ufeff").replace("\0", "")


def _unescape(hit: re.Match[str]) -> str:
    if hit[0] == "\\\\":
        return hit[0]
    return bytes.fromhex(hit[0].replace("\\u", "")).decode("utf-16-be", errors="replace")
