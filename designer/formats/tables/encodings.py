"""Read a table file's text, line by line."""

import codecs
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from designer import limits
from designer.errors import UserError
from designer.formats.tables.decoding import guess_encoding, known_encoding
from designer.formats.tables.info import TableInfo
from designer.formats.tables.reading import Doubt, EncodingGuess, Option

_BOMS = {
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf-8": codecs.BOM_UTF8,
}


class Place(NamedTuple):
    """The start of a line."""

    position: int  # as the text stream tells it
    line: int


def find_encoding(path: Path, chosen: str = "") -> TableInfo:
    """A TableInfo that knows only the encoding. A byte-order mark overrules the one that was chosen."""
    given = chosen and known_encoding(chosen)
    with path.open("rb") as stream:
        start = stream.read(4)
        if marked := next((encoding for encoding, bom in _BOMS.items() if start.startswith(bom)), None):
            return TableInfo([], 0, encoding=marked, bom=True)
        if given:
            return TableInfo([], 0, encoding={"utf-16": "utf-16-le", "utf-32": "utf-32-le"}.get(given, given))
        encoding, guess = guess_encoding(stream)
    doubts = [_mixed(guess)] if guess and guess.garbled else []
    return TableInfo([], 0, encoding=encoding, encoding_guess=guess, doubts=doubts)


def _mixed(guess: EncodingGuess) -> Doubt:
    saw = f"Part of it seems to be UTF-8, and part not: as {guess.encoding} it has “{guess.sample}”."
    chose = f"All of it was read as {guess.encoding}. To get every word right, save its parts in one encoding."
    return Doubt("mixed_encodings", saw, chose, "encoding", (Option(guess.encoding, f"Read it as {guess.encoding}"),))


def open_text(path: Path, info: TableInfo) -> IO[str]:
    encoding, errors = ("utf-8", "surrogateescape") if info.partly_utf8 else (info.encoding, "strict")
    stream = path.open(encoding=encoding, errors=errors, newline="")
    if info.bom:
        stream.buffer.read(len(_BOMS[encoding]))
    return stream


def read_lines(path: Path, name: str, info: TableInfo, start: Place | None = None) -> Generator[str, None, None]:
    """Lines with their endings, which may be CR, LF or CRLF."""
    longest, number = limits.ROW_CHARACTERS.value, start.line if start else 1
    with open_text(path, info) as stream:
        try:
            if start:
                stream.seek(start.position)
            while line := stream.readline(longest + 1):
                if len(line) > longest:
                    raise _too_long(line, f"{name}, line {number:,},")
                yield _either_encoding(line, info.encoding) if info.partly_utf8 else line
                number += 1
        except UnicodeError:
            number = number if info.partly_utf8 else _first_undecodable_line(path, info.encoding)
            raise UserError(
                f"{name}, line {number:,} has bytes that aren't {info.encoding} text like the rest. "
                "Choose another encoding, correct that line, or save the file again as “CSV UTF-8”."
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
