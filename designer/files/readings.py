"""A stored file's content as its reading settings give it, for readers of documents, which take no settings."""

import csv
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from designer.errors import UserError
from designer.files.store import local_path
from designer.files.stored_tables import open_table
from designer.formats.tables.encodings import find_encoding
from designer.formats.tables.reading import EncodingGuess
from designer.models import StoredFile

TEXT_SUFFIXES = (".txt", ".md", ".markdown", ".html", ".htm", ".json", ".jsonl", ".csv", ".tsv")


def encoding_guess(file: StoredFile) -> EncodingGuess | None:
    """For a text file that is read as a document."""
    if not file.name.lower().endswith(TEXT_SUFFIXES) or text_settings(file):
        return None
    return find_encoding(local_path((file.unguarded or file).sha256)).encoding_guess


def text_settings(file: StoredFile) -> dict[str, object]:
    """Those that change the file's text. A document has all its rows, so the header row alone changes nothing."""
    reading = file.metadata.get("reading", {})
    if file.name.lower().endswith(TEXT_SUFFIXES):
        return {"encoding": reading["encoding"]} if "encoding" in reading else {}
    return dict(reading) if "sheet" in reading and "table" in file.metadata else {}


@contextmanager
def content_as_read(file: StoredFile) -> Iterator[tuple[Path, str]]:
    """A path and a name to read: the file's own, or those of a UTF-8 copy of its text or of its chosen sheet."""
    path, settings = local_path((file.unguarded or file).sha256), text_settings(file)
    if not settings:
        yield path, file.name
        return
    with tempfile.TemporaryDirectory() as folder:
        copy, is_sheet = Path(folder, "copy"), "sheet" in settings
        with copy.open("w", encoding="utf-8", newline="") as target:
            if is_sheet:
                table, writer = open_table(file), csv.writer(target)
                writer.writerow(table.info.header)
                writer.writerows(table.rows())
            else:
                try:
                    with path.open(encoding=str(settings["encoding"]), newline="") as source:
                        shutil.copyfileobj(source, target)
                except UnicodeError:
                    raise UserError(
                        f"{file.name} isn't {settings['encoding']} text. Choose another encoding."
                    ) from None
        yield copy, f"{file.name}.csv" if is_sheet else file.name
