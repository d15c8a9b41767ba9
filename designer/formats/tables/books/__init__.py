"""Open a workbook of any format. Each format's module gives the same `Book`."""

import importlib
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from designer import limits
from designer.errors import UserError
from designer.formats.tables.books.book import Book
from designer.formats.tables.signatures import COMPOUND_FILE

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_OTHER_ARCHIVES = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "content.xml": "an OpenDocument file that isn't a spreadsheet",
}


def is_workbook(start: bytes) -> bool:
    """Whether a file that starts this way can only be a table by being a workbook."""
    return start.startswith((*_ZIP, COMPOUND_FILE))


@contextmanager
def open_book(path: Path, name: str) -> Iterator[Book]:
    with explaining_damage(name):
        module = importlib.import_module(f"{__name__}.{format_of(path, name)}")
        with module.opened(path, name) as book:
            yield book


@contextmanager
def explaining_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError, FileNotFoundError):
        raise
    except Exception as error:  # the libraries meet damage with whatever error comes up
        raise UserError(f"{name} is damaged or cut short. Open it in Excel and save it again.") from error


def format_of(path: Path, name: str) -> str:
    with path.open("rb") as stream:
        if stream.read(4) == COMPOUND_FILE:
            return "xls"
    with zipfile.ZipFile(path) as archive:
        # zipfile never unpacks more than the size that an entry declares.
        limits.UNPACKED_BYTES.check(sum(entry.file_size for entry in archive.infolist()), name)
        parts = set(archive.namelist())
        if "xl/workbook.bin" in parts:
            return "xlsb"
        if any(part.startswith("xl/") and part.endswith(".xml") for part in parts):
            return "xlsx"
        if "mimetype" in parts and archive.open("mimetype").read(100).count(b"opendocument.spreadsheet"):
            return "ods"
    what = next((what for part, what in _OTHER_ARCHIVES.items() if part in parts), "a zip archive")
    raise UserError(f"{name} is {what}, which can't be read as a table. Give a CSV or Excel (.xlsx) file.")
