"""Choose a reader by what a file holds, and check what comes back."""

import importlib
import re
import zipfile
from pathlib import Path, PurePosixPath
from types import ModuleType

from designer import limits
from designer.errors import UserError
from designer.formats.documents import ocr
from designer.formats.documents.document import Document, NothingRead, Page
from designer.formats.tables.signatures import COMPOUND_FILE

_VERSION = 9  # raise it when a reader's output changes, so that kept text is extracted again
_READERS = {"pdf": "pdf", "docx": "word", "pptx": "slides", "html": "html", "csv": "sheets", "xlsx": "sheets"}
_READERS |= {"eml": "mail", "picture": "pictures"}
_ALIASES = {"htm": "html", "xhtml": "html", "markdown": "md", "tsv": "csv", "xlsm": "xlsx", "ndjson": "jsonl"}
_OFFICE_FOLDERS = {"word/": "docx", "ppt/": "pptx", "xl/": "xlsx"}
SUPPORTED = "Branchline reads PDF, DOCX, PPTX, XLSX, CSV, HTML, e-mails, photos and scans, Markdown, JSON and text."
PICTURE_TYPES = ("jpg", "jpeg", "png", "tif", "tiff", "gif", "bmp", "webp")
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF.{4}WEBP|BM.{4}\0{4}", re.DOTALL)
_PHONE_PICTURE = re.compile(rb".{4}ftyp(?:hei[cx]|mif1|avif)", re.DOTALL)
# Headers from the first line on, among them one that only a mail program writes.
_MAIL = re.compile(rb"(?i)(?:[\w-]+:.*\n(?:[ \t].*\n)*)*(?:MIME-Version|Content-Transfer-Encoding|Message-ID):")
_MAILBOX = re.compile(rb"From \S+ .*\d\d:\d\d.*\n[\w-]+: ")
_HEAD_BYTES = 2**15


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
    return importlib.import_module(f"{__package__}.{_READERS.get(real_type(path, name), 'plain')}")


def real_type(path: Path, name: str) -> str:
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    named = file_type_of(name)
    if not head:
        raise UserError(f"{name} is empty.")
    if head.lstrip().startswith(b"%PDF-") or (named == "pdf" and b"%PDF-" in head[:1024]):
        return "pdf"
    if head.startswith(b"PK\x03\x04"):
        return _office_type(path, name)
    if head.startswith(COMPOUND_FILE):
        if named == "msg" or _is_outlook_message(path):
            return "eml"
        if named == "xls":
            return "xlsx"
        raise UserError(
            f"{name} has a password, or is in an old Office format. Save it as .docx, .xlsx or .pptx, unprotected."
        )
    if _PICTURE.match(head):
        return "picture"
    if _PHONE_PICTURE.match(head):
        raise UserError(f"{name} is a HEIC or AVIF picture. Save it as JPEG or PNG.")
    if _MAIL.match(head) or named in ("eml", "mht", "mhtml"):
        return "eml"
    if _MAILBOX.match(head):
        raise UserError(f"{name} is a whole mailbox. Save its e-mails as .eml files, and zip them.")
    if head.startswith(b"\x78\x9f\x3e\x22"):
        raise UserError(f"{name} is Outlook's own wrapping of attachments. Ask for the e-mail again, in HTML format.")
    if head.startswith(b"{\\rtf"):
        raise UserError(f"{name} is in Rich Text Format. Save it as .docx. {SUPPORTED}")
    if named in ("pdf", "msg", *PICTURE_TYPES, *_OFFICE_FOLDERS.values()):
        raise UserError(f"{name} is damaged, or is not a {named.upper()} file. Save or download it again.")
    return "html" if head.lstrip()[:14].lower() == b"<!doctype html" and named in ("doc", "xls") else named


def _is_outlook_message(path: Path) -> bool:
    from olefile import OleFileIO

    try:
        with OleFileIO(str(path)) as file:
            return bool(file.exists("__properties_version1.0"))
    except (OSError, ValueError):
        return False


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
    if file_type_of(name) == "ods":
        return "xlsx"
    raise UserError(f"{name} is an archive, or a format that can't be read. {SUPPORTED}")
