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
_BREAKS = bytes.maketrans(b'\r\n\t,;"', b"\n" * 6)  # none of these is ever part of another character
# Alone, a word or two can pass for any language. This much English tips them towards cp1252, and no more than that.
_OPENING = b"These are the words of the file "
_UTF8_AS_CP1252 = re.compile(r"\w{0,20}(?:Ã[¡-¿]|Â£|â€|â‚¬)\S{0,20}")
_WORD = re.compile(r'[^\s,;|"]{0,20}[^\x00-\x7f\s][^\s,;|"]{0,20}')


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    guess: EncodingGuess | None  # None if the encoding was given, or is Unicode


def decode(data: bytes, encoding: str = "") -> Decoded:
    """A byte that has no meaning in the encoding becomes U+FFFD."""
    codec, guess = (known_encoding(encoding), None) if encoding else guess_encoding(io.BytesIO(data))
    return Decoded(data.decode(codec, errors="replace").removeprefix("\ufeff"), codec, guess)


def guess_encoding(stream: IO[bytes]) -> tuple[str, EncodingGuess | None]:
    """A codec's name and, unless it is Unicode, the guess to show."""
    stream.seek(0)
    sample = stream.read(_SAMPLE_BYTES)
    if b"\0" not in sample[:_BLOCK_BYTES] and not sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        if not (phrases := _telling_phrases(stream)):
            return "utf-8", None
        sample = _OPENING + phrases
    import chardet

    found = chardet.detect(sample, include_encodings=_CANDIDATES, prefer_superset=True, compat_names=False)
    if (codec := known_encoding(found["encoding"] or "utf-8")).startswith("utf"):
        return codec, None
    text = sample.decode(codec, errors="replace")
    word = (garbled := _UTF8_AS_CP1252.search(text)) or _WORD.search(text)
    return codec, word and EncodingGuess(codec, word[0], garbled=bool(garbled))


def _telling_phrases(stream: IO[bytes]) -> bytes:
    """Those that aren't ASCII. The others fit every encoding, and would outweigh the few that tell."""
    stream.seek(0)
    found, unfinished = bytearray(), b""
    while len(found) + len(unfinished) < _SAMPLE_BYTES and (block := stream.read(_BLOCK_BYTES)):
        if (block := unfinished + block).isascii():
            unfinished = block[-20:]
        else:
            *phrases, unfinished = block.translate(_BREAKS).split(b"\n")
            found += b"".join(phrase + b" " for phrase in phrases if not phrase.isascii())
    return bytes(found if unfinished.isascii() else found + unfinished + b" " * (not block))


def known_encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")  # unlike a lookup, this refuses codecs such as base64
    except (LookupError, ValueError):
        raise UserError(f"“{name}” is not an encoding. Use a name such as utf-8, cp1252 or shift-jis.") from None
    return codecs.lookup(name).name
