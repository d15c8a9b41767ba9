"""Choose a reader by what a file holds, and check what comes back."""

import importlib
import zipfile
from pathlib import Path, PurePosixPath
from types import ModuleType

from designer import limits
from designer.errors import UserError
from designer.files.documents import ocr
from designer.files.documents.document import Document, NothingRead, Page

_VERSION = 5  # raise it when a reader's output changes, so that kept text is extracted again
_READERS = {"pdf": "pdf", "docx": "word", "pptx": "slides", "html": "html", "csv": "sheets", "xlsx": "sheets"}
_ALIASES = {"htm": "html", "xhtml": "html", "markdown": "md", "tsv": "csv", "xlsm": "xlsx", "ndjson": "jsonl"}
_OFFICE_FOLDERS = {"word/": "docx", "ppt/": "pptx", "xl/": "xlsx"}
SUPPORTED = "Branchline reads PDF, DOCX, PPTX, XLSX, CSV, HTML, Markdown, JSON and text."
_PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*")


def file_type_of(name: str) -> str:
    suffix = PurePosixPath(name).suffix.lower().removeprefix(".")
    return _ALIASES.get(suffix, suffix) or "txt"


def reader_key(name: str) -> str:
    """Everything besides a file's bytes that its text depends on."""
    file_type = file_type_of(name)
    return f"{_VERSION}-{file_type if file_type.isalnum() else 'txt'}-{ocr.languages() or 'no-ocr'}"


def extract(path: Path, name: str) -> Document:
    """Raises UserError if nothing can be read. Pages that can't be read among others say why in `unread`."""
    limits.FILE_BYTES.check(path.stat().st_size, name)
    document: Document = _reader(path, name).read(path, name)
    limits.PAGES.check(len(document.pages), name)
    if not any(page.text.strip() for page in document.pages):
        raise NothingRead(document, name)
    return document


def page_picture(path: Path, name: str, page: Page) -> bytes:
    """One of a document's `picture_pages` as a PNG file, upright and at most 1,600 pixels on its longer side."""
    return picture_at(path, name, page.picture)


def picture_at(path: Path, name: str, place: tuple[int, ...]) -> bytes:
    picture: bytes = _reader(path, name).page_image(path, name, *place)
    return picture


def _reader(path: Path, name: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{_READERS.get(_real_type(path, name), 'plain')}")


def _real_type(path: Path, name: str) -> str:
    with path.open("rb") as stream:
        head = stream.read(1024)
    named = file_type_of(name)
    if not head:
        raise UserError(f"{name} is empty.")
    if head.lstrip().startswith(b"%PDF-") or (named == "pdf" and b"%PDF-" in head):
        return "pdf"
    if head.startswith(b"PK\x03\x04"):
        return _office_type(path, name)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise UserError(
            f"{name} has a password, or is in an old Office format. Save it as .docx, .xlsx or .pptx, unprotected."
        )
    if head.startswith(_PICTURES):
        raise UserError(f"{name} is a picture. Save it as a PDF to have its text read. {SUPPORTED}")
    if head.startswith(b"{\\rtf"):
        raise UserError(f"{name} is in Rich Text Format. Save it as .docx. {SUPPORTED}")
    if named in ("pdf", *_OFFICE_FOLDERS.values()):
        raise UserError(f"{name} is damaged, or is not a {named.upper()} file. Save or download it again.")
    return "html" if head.lstrip()[:14].lower() == b"<!doctype html" and named in ("doc", "xls") else named


def _office_type(path: Path, name: str) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise UserError(f"{name} is damaged. Save or download it again.") from None
    # zipfile never unpacks more than a member declares.
    limits.UNPACKED_BYTES.check(sum(member.file_size for member in members), name)
    for folder, file_type in _OFFICE_FOLDERS.items():
        if any(member.filename.startswith(folder) for member in members):
            return file_type
    raise UserError(f"{name} is an archive, or a format that can't be read. {SUPPORTED}")
