"""Bytes as text, for tables and documents alike."""

import codecs
import re
from dataclasses import dataclass

from designer.errors import UserError
from designer.files.tables.reading import EncodingGuess

_WORD = re.compile(r'[^\s,;|"]{0,20}[^\x00-\x7f\s][^\s,;|"]{0,20}')


@dataclass(frozen=True)
class Decoded:
    text: str
    guess: EncodingGuess | None  # None if the encoding was given, or is Unicode


def decode(data: bytes, encoding: str = "") -> Decoded:
    """A byte that has no meaning in the encoding becomes U+FFFD."""
    codec = known_encoding(encoding) if encoding else detect(data) or "utf-8"
    text = data.decode(codec, errors="replace").removeprefix("\ufeff")
    return Decoded(text, None if encoding else guess_of(codec, text))


def detect(data: bytes) -> str | None:
    """None if the bytes aren't text."""
    import chardet

    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) or 1)["encoding"]
    return found and codecs.lookup(found).name


def guess_of(encoding: str, text: str) -> EncodingGuess | None:
    word = None if encoding.startswith(("utf", "ascii")) else _WORD.search(text)
    return EncodingGuess(encoding, word[0]) if word else None


def known_encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")  # unlike a lookup, this refuses codecs such as base64
    except (LookupError, ValueError):
        raise UserError(f"“{name}” is not an encoding. Use a name such as utf-8, cp1252 or shift-jis.") from None
    return codecs.lookup(name).name
