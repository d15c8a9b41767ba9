"""Opening a Word or Excel file again before anyone is given it."""

import zipfile
import zlib
from pathlib import Path
from xml.parsers import expat

from designer.errors import UserError

_MAIN_PARTS = {".docx": "word/document.xml", ".xlsx": "xl/workbook.xml"}


def check_opens(path: Path, name: str) -> None:
    """Office refuses a file with one malformed part. Each is parsed as a stream, so size costs no memory."""
    try:
        with zipfile.ZipFile(path) as archive:
            parts = [part for part in archive.namelist() if part.endswith((".xml", ".rels"))]
            for part in {"[Content_Types].xml", _MAIN_PARTS[path.suffix], *parts}:
                with archive.open(part) as stream:
                    expat.ParserCreate().ParseFile(stream)
    except (zipfile.BadZipFile, zlib.error, KeyError, expat.ExpatError) as error:
        raise UserError(f"{name} was not saved, because it would not open ({error}). Use another format.") from None
