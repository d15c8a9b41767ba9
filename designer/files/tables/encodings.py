"""Find out how a file's text is encoded, and read it."""

import codecs
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from designer import limits
from designer.errors import UserError
from designer.files.tables.code_pages import best_code_page, plausibility
from designer.files.tables.info import TableInfo

_BOMS = {
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf-8": codecs.BOM_UTF8,
}
_SAMPLE_BYTES = 2**14


def detect_encoding(path: Path, start: bytes) -> TableInfo:
    """A TableInfo that knows only the encoding. `start` is the file's first bytes."""
    marked = next((encoding for encoding, bom in _BOMS.items() if start.startswith(bom)), None)
    info = TableInfo([], 0, encoding=marked or _unmarked_utf16(start) or "utf-8", bom=marked is not None)
    if info.encoding != "utf-8" or _is_utf8(path):
        return info
    utf8, other = _non_ascii_lines(path)
    encoding = best_code_page(other)
    # A few bytes of a code page can be valid UTF-8 by chance.
    mixed = info.bom or (bool(utf8) and plausibility(utf8, "utf-8") > plausibility(utf8, encoding))
    if mixed:
        note = f"Some lines aren't UTF-8 like the rest, and were read as {encoding}."
    else:
        encoding = best_code_page(other + utf8) if utf8 else encoding
        note = f"The file isn't UTF-8, and was read as {encoding}."
    advice = " If letters look wrong, save it as “CSV UTF-8”."
    return replace(info, encoding=encoding, partly_utf8=mixed, notes=[note + advice])


def open_text(path: Path, info: TableInfo) -> IO[str]:
    encoding, errors = ("utf-8", "surrogateescape") if info.partly_utf8 else (info.encoding, "strict")
    stream = path.open(encoding=encoding, errors=errors, newline="")
    if info.bom:
        stream.buffer.read(len(_BOMS[encoding]))
    return stream


def read_lines(path: Path, name: str, info: TableInfo) -> Generator[str, None, None]:
    """Lines with their endings, which may be CR, LF or CRLF."""
    longest, number = limits.ROW_CHARACTERS.value, 1
    with open_text(path, info) as stream:
        try:
            while line := stream.readline(longest + 1):
                if len(line) > longest:
                    raise _too_long(line, f"{name}, line {number:,},")
                yield _either_encoding(line, info.encoding) if info.partly_utf8 else line
                number += 1
        except UnicodeError:
            number = number if info.partly_utf8 else _first_undecodable_line(path, info.encoding)
            raise UserError(
                f"{name}, line {number:,} has bytes that aren't {info.encoding} text like the rest. "
                "Correct that line, or save the file again as “CSV UTF-8”."
            ) from None


def _too_long(line: str, subject: str) -> UserError:
    one_cell = not any(mark in line[-limits.CELL_CHARACTERS.value - 1 :] for mark in ",;\t|")
    return (limits.CELL_CHARACTERS if one_cell else limits.ROW_CHARACTERS).exceeded(subject)


def _either_encoding(line: str, fallback: str) -> str:
    try:
        line.encode()
    except UnicodeEncodeError:
        return line.encode(errors="surrogateescape").decode(fallback)
    return line


def _pieces(path: Path, encoding: str, errors: str) -> Iterator[str]:
    with path.open(encoding=encoding, errors=errors) as stream:
        while piece := stream.readline(2**20):
            yield piece


def _first_undecodable_line(path: Path, encoding: str) -> int:
    number = 1
    for piece in _pieces(path, encoding, "replace"):
        if "\ufffd" in piece:
            break
        number += piece.endswith("\n")
    return number


def _unmarked_utf16(start: bytes) -> str | None:
    """Separators, digits and line ends each have a zero byte, always on the same side."""
    if b"\0" not in start:
        return None
    counts = {}
    for encoding in ("utf-16-le", "utf-16-be"):
        with suppress(UnicodeError):
            text = codecs.getincrementaldecoder(encoding)().decode(start)
            plain = len(re.findall(r"[\t\r\n -~]", text))
            # Other scripts have few zero bytes, but a stray NUL in 8-bit text doesn't sit at every line end.
            breaks = len(re.findall(r"[\r\n]", text))
            even = breaks > 1 and breaks * 2 > start.count(b"\n") + start.count(b"\r")
            if plain > len(text) / 2 or even:
                counts[encoding] = plain
    return max(counts, key=counts.__getitem__, default=None)


def _decodes(data: bytes) -> bool:
    try:
        codecs.utf_8_decode(data, "strict", False)
    except UnicodeError:
        return False
    return True


def _is_utf8(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8", newline="") as stream:
            while stream.read(2**20):
                pass
    except UnicodeError:
        return False
    return True


def _non_ascii_lines(path: Path) -> tuple[bytes, bytes]:
    """Samples from anywhere in the file: of lines that are valid UTF-8, and of lines that aren't."""
    utf8, other = bytearray(), bytearray()
    for piece in _pieces(path, "latin-1", "strict"):
        if not piece.isascii():
            line = piece.encode("latin-1").removeprefix(codecs.BOM_UTF8).rstrip(b"\n") + b"\n"
            sample = utf8 if _decodes(line) else other
            if len(sample) < _SAMPLE_BYTES:
                sample += line
            elif sample is other:
                break
    return bytes(utf8), bytes(other)
