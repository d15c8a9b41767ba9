"""Recognise files that aren't tables by their first bytes, to say what they are."""

import re

from designer.errors import UserError

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # old Office files, those with a password, and Outlook's e-mails
_EXPORT = "Give a CSV or Excel (.xlsx) file."
_SIGNATURES = [
    (rb"\s*%PDF-\d", f"is a PDF, not a table. {_EXPORT}"),
    (
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|BM....\0\0\0\0|\0...ftyp(hei|avif|mif)",
        f"is an image, not a table. {_EXPORT}",
    ),
    (rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd", "is compressed. Unpack it first."),
    (rb"PAR1\x15|SQLite format 3\0", f"is a Parquet or SQLite file. {_EXPORT}"),
    (
        rb"(?i)(\xef\xbb\xbf)?\s*(<!doctype html|<html[\s>]|<\?xml |<table[\s>]|\{\\rtf)",
        "is a web page or a document (HTML, XML or RTF), not a table. Open it in Excel and save it as .xlsx or CSV.",
    ),
]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def refuse_other_formats(start: bytes, name: str) -> None:
    for signature, problem in _SIGNATURES:
        if re.match(signature, start, re.DOTALL):
            raise UserError(f"{name} {problem}")


def is_binary(text: str) -> bool:
    """The odd NUL is kept. Text that is full of control characters isn't text."""
    return len(_CONTROL.findall(text)) > max(4, len(text) / 20)


def refuse_binary(text: str, name: str) -> None:
    if is_binary(text):
        raise UserError(f"{name} holds binary data, not a table. {_EXPORT}")
