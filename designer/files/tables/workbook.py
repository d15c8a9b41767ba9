"""Read the first sheet of an Excel workbook that holds a table."""

import re
import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from designer import limits
from designer.errors import UserError
from designer.files.tables.cell_formats import as_shown
from designer.files.tables.info import Record, TableInfo
from designer.files.tables.layout import extent, filled

_OTHER_ARCHIVES = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
    "content.xml": "an OpenDocument file",
}
_NO_RESULT = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')

# openpyxl warns of each feature that it would drop on saving, and nothing is saved here.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


def describe(path: Path, name: str) -> TableInfo:
    with _opened(path, name) as book:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"] or book.worksheets
        shapes = {sheet.title: _full_rows(sheet, name) for sheet in visible}
        titles = [sheet.title for sheet in book.worksheets]
        uncalculated = {sheet.title for sheet in visible if _has_uncalculated_formulas(sheet)}
    # A cover sheet has a few lines of text, and no rows of several cells.
    tables = [title for title, shape in shapes.items() if sum(cells > 1 for cells in shape) > 1 or len(shape) > 10]
    chosen = tables[0] if tables else max(shapes, key=lambda title: len(shapes[title]), default="")
    others = ", ".join(f"“{title}”" for title in titles if title != chosen)
    notes = [f"Read the sheet “{chosen}”, and not {others}. To use another, move it to the front."] if others else []
    if chosen in uncalculated:
        notes.append("Some formulas have no saved result, and were read as empty. Open and save the file in Excel.")
    return TableInfo([], 0, kind="xlsx", sheet=chosen, skip=0, notes=notes)


def records(path: Path, name: str, sheet: str) -> Generator[Record, None, None]:
    with _opened(path, name) as book:
        yield from _sheet_records(book[sheet], name)


def sheets(path: Path, name: str) -> Iterator[tuple[str, Iterator[Record]]]:
    """Every sheet's title and records. Read each sheet before taking the next."""
    with _opened(path, name) as book:
        for sheet in book.worksheets:
            yield sheet.title, _sheet_records(sheet, name)


def _full_rows(sheet: Any, name: str) -> list[int]:
    with closing(_sheet_records(sheet, name)) as rows:
        return [filled(cells) for _, cells in islice(rows, 100) if cells]


def _has_uncalculated_formulas(sheet: Any) -> bool:
    """Programs other than spreadsheets write formulas without results. openpyxl shows one or the other, never both."""
    with sheet._get_source() as xml:
        tail = b""
        while block := xml.read(2**20):
            if b"</f>" in tail + block and _NO_RESULT.search(tail + block):
                return True
            tail = block[-2000:]
    return False


def _sheet_records(sheet: Any, name: str) -> Generator[Record, None, None]:
    longest, most_rows = limits.CELL_CHARACTERS.value, max(limits.ROWS.value, 2**20)
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut rows off
    with _explaining_damage(name):
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > most_rows:
                raise limits.ROWS.exceeded(name)
            cells = ["" if cell.value is None else as_shown(cell.value, cell.number_format) for cell in row]
            if max(map(len, cells), default=0) > longest:
                raise limits.CELL_CHARACTERS.exceeded(f"A cell of {name}, row {number:,},")
            while cells and not cells[-1]:
                cells.pop()
            yield number, cells if extent(cells) else []


@contextmanager
def _opened(path: Path, name: str) -> Iterator[Any]:
    from openpyxl import load_workbook

    with path.open("rb") as stream, _explaining_damage(name):
        with zipfile.ZipFile(stream) as archive:
            _check_archive(archive, name)
        with closing(load_workbook(stream, read_only=True, data_only=True, keep_links=False)) as book:
            yield book


@contextmanager
def _explaining_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:  # openpyxl meets damage with whatever error comes up
        raise UserError(f"{name} is damaged or cut short. Open it in Excel and save it again.") from error


def _check_archive(archive: zipfile.ZipFile, name: str) -> None:
    # zipfile never unpacks more than the size that an entry declares.
    limits.UNPACKED_BYTES.check(sum(entry.file_size for entry in archive.infolist()), name)
    parts = set(archive.namelist())
    if not any(part.startswith("xl/") and part.endswith(".xml") for part in parts) or "xl/workbook.bin" in parts:
        what = next((what for part, what in _OTHER_ARCHIVES.items() if part in parts), "a zip archive")
        raise UserError(f"{name} is {what}, which can't be read as a table. Give a CSV or Excel (.xlsx) file.")
