"""PDF: pdfium gives the words and their places, `pdf_page` writes them out, and Tesseract reads the pictures."""

import ctypes
import io
import os
import re
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL.Image import Image
from rapidfuzz import fuzz

from designer import heavy, limits
from designer.errors import UserError
from designer.formats.documents import ocr
from designer.formats.documents.aligned_tables import Continuity
from designer.formats.documents.boxes import Area
from designer.formats.documents.document import Document, Omission, Page
from designer.formats.documents.embedded import is_small
from designer.formats.documents.folding import fold
from designer.formats.documents.pdf_page import OwnText, own_text, picture_place, without_places
from designer.formats.documents.pictures import SHOWN_PIXELS

# pdfium is not thread-safe, even across documents. Every call, closing included, holds this.
_PDFIUM = threading.RLock()
_GARBLED = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_STAMP_CHARACTERS = 200  # a scan may carry this much real text: a header, a stamp, a page number
_BACKGROUND_CHARACTERS = 600  # a picture under this much text is a letterhead or a watermark
_DRAWN_TEXT_SHAPES = 20
_SETTINGS = (".joboptions", ".icc")  # attached by the program that made the PDF


@dataclass(frozen=True)
class _Draft:
    """A page with its own text, and what Tesseract still has to read of it."""

    page: Page
    whole: bool = False
    pictures: dict[str, Area] = field(default_factory=dict)  # by their places in the text
    under_text: list[Area] = field(default_factory=list)  # those of the pictures that have words over them


def read(path: Path, name: str) -> Document:
    with _opened(path, name) as (pdf, count):
        limits.PAGES.check(count, name)
        continuity = Continuity()
        drafts = [_draft(pdf, index, continuity) for index in range(count)]
        if ocr.languages() and (scans := sum(bool(draft.whole or draft.pictures) for draft in drafts)):
            heavy.report(0, scans)  # before any is begun, since whoever listens may move the work elsewhere
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as scanners:
            finishing = [scanners.submit(_finished, pdf, draft) for draft in drafts]
            slow = [page for page, draft in zip(finishing, drafts, strict=True) if draft.whole or draft.pictures]
            for page in heavy.reporting(slow) if ocr.languages() else ():
                page.result()
            pages = [page.result() for page in finishing]
        if pages:
            pages[0] = replace(pages[0], omissions=(*pages[0].omissions, *_beside_the_pages(pdf)))
        return Document("pdf", pages)


def count_pages(path: Path, name: str) -> int:
    with _opened(path, name) as (_, count):
        return count


def page_image(path: Path, name: str, number: int) -> bytes:
    """The page as it looks, as a PNG file."""
    with _opened(path, name) as (pdf, _), _PDFIUM:
        try:
            with closing(pdf[number - 1]) as page:
                scale = SHOWN_PIXELS / max(*page.get_size(), 1)
                with closing(page.render(scale=scale)) as bitmap:
                    image = io.BytesIO()
                    bitmap.to_pil().save(image, "PNG", compress_level=2)
                    return image.getvalue()
        except pdfium.PdfiumError:
            raise UserError(f"Page {number} of {name} can't be shown.") from None


@contextmanager
def _opened(path: Path, name: str) -> Iterator[tuple[pdfium.PdfDocument, int]]:
    with _PDFIUM:
        try:
            pdf = pdfium.PdfDocument(path)
            if pdf.get_formtype() != raw.FORMTYPE_NONE:  # without this, pdfium neither reads nor draws the fields
                pdf.init_forms()
                raw.FPDF_RemoveFormFieldHighlight(pdf.formenv)
        except pdfium.PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_PASSWORD:
                raise UserError(f"{name} needs a password. Save a copy without one, and use that.") from None
            raise UserError(f"{name} is damaged, and can't be opened as a PDF. Save or download it again.") from None
        count = len(pdf)
    try:
        yield pdf, count
    finally:
        with _PDFIUM:
            pdf.close()


def _beside_the_pages(pdf: pdfium.PdfDocument) -> list[Omission]:
    with _PDFIUM:
        names = [pdf.get_attachment(index).get_name() for index in range(pdf.count_attachments())]
        is_dynamic_form = pdf.get_formtype() == raw.FORMTYPE_XFA_FULL
    advice = "save it from the PDF and add it as a file"
    attachments = [Omission("attachment", advice, name[:60], name.lower().endswith(_SETTINGS)) for name in names]
    return attachments + [Omission("XFA form", "print it to a new PDF from Adobe Reader")] * is_dynamic_form


def _draft(pdf: pdfium.PdfDocument, index: int, continuity: Continuity) -> _Draft:
    continuity.turn_page()
    try:
        with _PDFIUM, closing(pdf[index]) as page:
            own, area = own_text(page, continuity), page.get_width() * page.get_height()
    except pdfium.PdfiumError:
        return _Draft(Page(index + 1, "", unread="it is damaged"))
    # A font may not say which letters it draws.
    if len(_GARBLED.findall(own.text)) > len(without_places(own.text)) / 3:
        return _Draft(Page(index + 1, ""), whole=True)
    text = _GARBLED.sub("", own.text).strip()
    if not without_places(text) and (
        own.graphics.pictures or own.graphics.curved or own.graphics.paths > _DRAWN_TEXT_SHAPES
    ):
        return _Draft(Page(index + 1, ""), whole=True)
    return _with_pictures(Page(index + 1, text, heading=continuity.heading), own, area)


def _with_pictures(page: Page, own: OwnText, page_area: float) -> _Draft:
    omissions, to_read = list(own.omissions), {}
    for index, picture in enumerate(own.graphics.pictures):
        characters = own.characters_over[picture]
        if characters and own.graphics.has_invisible_text:
            page = replace(page, scanned=True)
        elif is_small(picture.size):
            omissions.append(Omission("small picture", minor=True))
        elif characters > _BACKGROUND_CHARACTERS:
            omissions.append(Omission("background picture", minor=True))
        else:
            to_read[picture_place(index)] = picture
    if (
        len(page.text) < _STAMP_CHARACTERS
        and sum(each.size[0] * each.size[1] for each in to_read.values()) > page_area / 5
    ):
        page = replace(page, picture=(page.number,))
    under_text = [
        each for each in to_read.values() if own.characters_over[each] > len(page.text) / 2 and not page.picture
    ]
    return _Draft(replace(page, omissions=tuple(omissions)), pictures=to_read, under_text=under_text)


def _finished(pdf: pdfium.PdfDocument, draft: _Draft) -> Page:
    page = draft.page
    if draft.whole:
        return _readings(pdf, page.number, [None])[0].as_page(page.number)
    own = fold(without_places(page.text)) if draft.pictures else ""
    readings = _readings(pdf, page.number, [*draft.pictures.values()]) if draft.pictures else []
    for (place, picture), reading in zip(draft.pictures.items(), readings, strict=True):
        if page.picture and reading.problem not in ("", ocr.ILLEGIBLE):
            page = replace(page, unread=reading.problem)
            break
        # The page's own text is exact, so only what the picture adds is taken from Tesseract.
        added = "\n".join(
            line for line in reading.text.splitlines() if not _is_known(fold(line), own, place in page.text)
        )
        if added := added.strip():
            text = page.text.replace(place, added) if place in page.text else f"{page.text}\n\n{added}"
            page = replace(page, text=text, scanned=True)
        if shortfall := reading.shortfall or ("" if added else ocr.WORDS_ONLY):
            minor = picture in draft.under_text or bool(page.picture and added)
            page = replace(
                page,
                omissions=(*page.omissions, Omission("picture", shortfall, minor=minor, partly=bool(reading.text))),
            )
    return replace(page, text=without_places(page.text))


def _is_known(line: str, text: str, is_clear_of_text: bool) -> bool:
    if is_clear_of_text or not line:
        return False
    if len(line) < 12:  # so short a line would be found anywhere by a loose match
        return line in text and not line.isdigit()
    return len(line) <= len(text) + 2 and fuzz.partial_ratio(line, text) >= 85


def _readings(pdf: pdfium.PdfDocument, number: int, areas: list[Area | None]) -> list[ocr.Reading]:
    """Of these parts of a page; None is all of it."""
    if not ocr.languages():
        return [ocr.Reading(problem=ocr.NOT_INSTALLED)] * len(areas)
    try:
        with _PDFIUM, closing(pdf[number - 1]) as page:
            scale = min(ocr.DOTS_PER_INCH / 72, ocr.LONGEST_SIDE_PIXELS / max(*page.get_size(), 1))
            with closing(page.render(scale=scale, grayscale=True)) as bitmap:
                whole = bitmap.to_pil().convert("L")
            pictures = [_cut_out(whole, page, area) if area else whole for area in areas]
    except pdfium.PdfiumError:
        return [ocr.Reading(problem="it is damaged")] * len(areas)
    return [ocr.recognise(each) if min(each.size) else ocr.Reading(problem=ocr.ILLEGIBLE) for each in pictures]


def _cut_out(whole: Image, page: pdfium.PdfPage, area: Area) -> Image:
    corners = []
    for across, down in ((area.left, area.top), (area.right, area.bottom)):
        x, y = ctypes.c_int(), ctypes.c_int()
        raw.FPDF_PageToDevice(page.raw, 0, 0, *whole.size, 0, across, -down, x, y)
        corners.append((min(max(x.value, 0), whole.width), min(max(y.value, 0), whole.height)))
    (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
    return whole.crop((left, top, right, bottom))
