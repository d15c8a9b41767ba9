"""Reading a file for a preview without keeping the page waiting. A scan can take minutes."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field

from designer import heavy
from designer.files.stored_documents import kept_document, read_document
from designer.formats.documents import Document
from designer.models import StoredFile

_PATIENCE_SECONDS = 3  # for a file that is only large, or that a run is reading already
_KEPT_SECONDS = 20  # a failure is stored nowhere else, and the page that waits for it has yet to ask again


@dataclass
class Reading:
    """One that is under way."""

    done: int = 0
    total: int = 0
    has_pictures: bool = False
    outcome: Future[Document] = field(default_factory=Future)
    has_news: threading.Event = field(default_factory=threading.Event)

    def advance(self, done: int, total: int) -> None:
        self.has_pictures = True
        if total:
            self.done, self.total = done, total
        self.has_news.set()


_readings: dict[object, Reading] = {}


def document_or_progress(file: StoredFile) -> Document | Reading:
    """Raises UserError if nothing can be read. Reading goes on when nobody asks again, and its text is kept."""
    if file.pk not in _readings and (document := kept_document(file)):
        return document
    new = Reading()
    if (reading := _readings.setdefault(file.pk, new)) is new:
        threading.Thread(target=_read, args=(file, reading), name="preview", daemon=True).start()
    reading.has_news.wait(_PATIENCE_SECONDS)
    reading.has_news.set()  # so that only the first request waits
    return reading.outcome.result() if reading.outcome.done() else reading


def _read(file: StoredFile, reading: Reading) -> None:
    heavy.listener.set(reading.advance)
    try:
        reading.outcome.set_result(read_document(file))
    except Exception as error:  # raised again in the request that asks for it
        reading.outcome.set_exception(error)
    if reading.has_news.is_set():
        forgetting = threading.Timer(_KEPT_SECONDS, _readings.pop, [file.pk])
        forgetting.daemon = True
        forgetting.start()
    else:
        del _readings[file.pk]
        reading.has_news.set()
