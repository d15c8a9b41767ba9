"""A stored file's text, extracted once per content and kept in Storage beside its blob."""

import gzip
import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from weakref import WeakValueDictionary

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from designer import heavy, limits
from designer.definition.values import fingerprint
from designer.files.parsing import parse
from designer.files.readings import content_as_read, text_settings
from designer.files.store import local_path
from designer.formats.documents import Document, Omission, Page, extract, ocr, page_picture, reader_key
from designer.models import StoredFile

_extracting: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
_extracting_guard = threading.Lock()


def read_document(file: StoredFile) -> Document:
    """Raises UserError if nothing in the file can be read."""
    content = file.unguarded or file
    with _extracting_guard:
        turn = _extracting.setdefault(content.sha256, threading.Semaphore())
    with heavy.taking(turn):
        if document := kept_document(file):
            limits.PAGES.check(len(document.pages), file.name)
            return document
        with content_as_read(file) as (path, name):
            document = parse(extract, path, name)
        if not any(map(_ocr_failed, document.pages)):  # that may go better next time
            stored = [document.file_type, document.own_pages, [asdict(page) for page in document.pages]]
            default_storage.save(_text_name(file), ContentFile(gzip.compress(json.dumps(stored).encode(), 1)))
        return document


def kept_document(file: StoredFile) -> Document | None:
    """The text, if it has been extracted before."""
    return _load(_text_name(file)) if default_storage.exists(_text_name(file)) else None


def earlier_documents(file: StoredFile) -> Iterator[Document]:
    """The text as earlier readers extracted it, which old runs quote. No new run reads it."""
    return (earlier_document(file, reader) for reader in earlier_readers(file))


def earlier_readers(file: StoredFile) -> list[str]:
    """The key of each other reader whose text is kept."""
    folder, _, current = _text_name(file).rpartition("/")
    with suppress(FileNotFoundError):
        names = set(default_storage.listdir(folder)[1]) - {current}
        return sorted((name.removesuffix(".json.gz") for name in names), reverse=True)
    return []


def earlier_document(file: StoredFile, reader: str) -> Document:
    return _load(f"{_text_name(file).rpartition('/')[0]}/{reader}.json.gz")


def read_page_picture(file: StoredFile, page: Page) -> bytes:
    """One of the document's `picture_pages`, as a PNG file."""
    return page_picture(local_path((file.unguarded or file).sha256), file.name, page)


def forget_text(sha256: str) -> None:
    with suppress(FileNotFoundError):
        for name in default_storage.listdir(f"text/{sha256}")[1]:
            default_storage.delete(f"text/{sha256}/{name}")
        default_storage.delete(f"text/{sha256}")


def _text_name(file: StoredFile) -> str:
    variant = f"-{fingerprint(settings)[:12]}" if (settings := text_settings(file)) else ""
    return f"text/{(file.unguarded or file).sha256}/{reader_key(file.name)}{variant}.json.gz"


def _ocr_failed(page: Page) -> bool:
    return any(ocr.FAILURE in reason for reason in (page.unread, *(each.reason for each in page.omissions)))


def _load(name: str) -> Document:
    with default_storage.open(name) as stream:
        file_type, own_pages, pages = json.loads(gzip.decompress(stream.read()))
    return Document(file_type, list(map(_page, pages)), own_pages)


def _page(stored: dict[str, Any] | list[Any]) -> Page:
    if isinstance(stored, list):  # as readers up to version 4 kept it
        return Page(*stored[:4])
    omissions = tuple(Omission(**each) for each in stored.pop("omissions"))
    return Page(omissions=omissions, picture=tuple(stored.pop("picture")), **stored)
