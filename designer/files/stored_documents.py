"""A stored file's text, extracted once per content and kept in Storage beside its blob."""

import gzip
import json
import threading
from contextlib import suppress
from dataclasses import astuple
from weakref import WeakValueDictionary

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from designer import limits
from designer.files.documents import Document, Page, extract, ocr, reader_key
from designer.files.store import local_path
from designer.models import StoredFile

_extracting: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
_extracting_guard = threading.Lock()


def read_document(file: StoredFile) -> Document:
    """Raises UserError if nothing in the file can be read."""
    content = file.unguarded or file
    with _extracting_guard:
        turn = _extracting.setdefault(content.sha256, threading.Semaphore())
    with turn:
        if document := kept_document(file):
            limits.PAGES.check(len(document.pages), file.name)
            return document
        document = extract(local_path(content.sha256), file.name)
        if not any(page.unread.startswith(ocr.FAILED) for page in document.pages):  # that may go better next time
            stored = [document.file_type, document.own_pages, [astuple(page) for page in document.pages]]
            default_storage.save(_text_name(file), ContentFile(gzip.compress(json.dumps(stored).encode(), 1)))
        return document


def kept_document(file: StoredFile) -> Document | None:
    """The text, if it has been extracted before."""
    if not default_storage.exists(_text_name(file)):
        return None
    with default_storage.open(_text_name(file)) as stream:
        file_type, own_pages, pages = json.loads(gzip.decompress(stream.read()))
    return Document(file_type, [Page(*page) for page in pages], own_pages)


def forget_text(sha256: str) -> None:
    with suppress(FileNotFoundError):
        for name in default_storage.listdir(f"text/{sha256}")[1]:
            default_storage.delete(f"text/{sha256}/{name}")
        default_storage.delete(f"text/{sha256}")


def _text_name(file: StoredFile) -> str:
    return f"text/{(file.unguarded or file).sha256}/{reader_key(file.name)}.json.gz"
