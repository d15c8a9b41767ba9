"""Text, Markdown and JSON, in any ordinary encoding."""

import re
from pathlib import Path

from designer import limits
from designer.errors import UserError
from designer.files.documents.document import PAGE_CHARACTERS, Document, paged, unpaged
from designer.files.documents.readers import file_type_of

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
    from charset_normalizer import from_bytes

    if path.stat().st_size > limits.PAGES.value * PAGE_CHARACTERS * 4:
        raise limits.PAGES.exceeded(name)
    best = from_bytes(path.read_bytes()).best()
    if best is None:
        raise UserError(f"{name} is not text. Branchline reads PDF, DOCX, PPTX, XLSX, CSV, HTML, Markdown and JSON.")
    return str(best).replace("\r\n", "\n").replace("\r", "\n")


def _unescape(hit: re.Match[str]) -> str:
    if hit[0] == "\\\\":
        return hit[0]
    return bytes.fromhex(hit[0].replace("\\u", "")).decode("utf-16-be", errors="replace")
