"""Bytes as text, for tables and documents alike."""

import codecs
import io
import re
from dataclasses import dataclass
from typing import IO

from designer.errors import UserError
from designer.formats.tables.reading import EncodingGuess

# Named one by one, since chardet's "modern web" group lacks the Mac and DOS code pages that Excel still saves in.
_CANDIDATES = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "latin-1"),
    *("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949", "koi8-r", "mac-roman", "cp850", "cp866"),
)
_SAMPLE_BYTES, _BLOCK_BYTES = 200_000, 512
_WORD = re.compile(r'[^\s,;|"]{0,20}[^\x00-\x7f\s][^\s,;|"]{0,20}')


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    guess: EncodingGuess | None  # None if the encoding was given, or is Unicode


def decode(data: bytes, encoding: str = "") -> Decoded:
    """A byte that has no meaning in the encoding becomes U+FFFD."""
    codec = known_encoding(encoding or _detect(telling_part(io.BytesIO(data))))
    text = data.decode(codec, errors="replace").removeprefix("\ufeff")
    word = None if encoding or codec.startswith("utf") else _WORD.search(text)
    return Decoded(text, codec, word and EncodingGuess(codec, word[0]))


def telling_part(stream: IO[bytes]) -> bytes:
    """A sample from where the bytes stop being ASCII, which says nothing about an encoding."""
    stream.seek(0)
    start = 0
    while (block := stream.read(_BLOCK_BYTES)) and block.isascii():
        start += _BLOCK_BYTES
    stream.seek(start if block else 0)
    return stream.read(_SAMPLE_BYTES)


def known_encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")  # unlike a lookup, this refuses codecs such as base64
    except (LookupError, ValueError):
        raise UserError(f"“{name}” is not an encoding. Use a name such as utf-8, cp1252 or shift-jis.") from None
    return codecs.lookup(name).name


def _detect(sample: bytes) -> str:
    if sample.isascii() and b"\0" not in sample:  # it fits every candidate, and chardet would name a code page
        return "utf-8"
    import chardet

    found = chardet.detect(sample, include_encodings=_CANDIDATES, prefer_superset=True, compat_names=False)
    return found["encoding"] or "utf-8"
