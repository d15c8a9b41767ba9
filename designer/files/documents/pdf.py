"""PDF: pdfium gives the words and their places, `layout` puts them in reading order, Tesseract reads scans."""

import io
import os
import re
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from rapidfuzz import fuzz

from designer import limits
from designer.errors import UserError
from designer.files.documents import ocr
from designer.files.documents.document import Document, Omission, Page
from designer.files.documents.folding import fold
from designer.files.documents.pdf_words import page_text

# pdfium is not thread-safe, even across documents. Every call, closing included, holds this.
_PDFIUM = threading.RLock()
_GARBLED = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_STAMP_CHARACTERS = 200  # a scan may carry this much real text: a header, a stamp, a page number
_CAPTION_CHARACTERS = 1_000  # with less text than this, a large picture is most of what the page says
_DRAWN_TEXT_SHAPES = 20
_LONGEST_SIDE_PIXELS = 5_000
_SHOWN_PIXELS = 1_600


def read(path: Path, name: str) -> Document:
    with _opened(path, name) as (pdf, count):
        limits.PAGES.check(count, name)
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as scanners:
            texts = [_text_layer(pdf, index) for index in range(count)]
            scans = {page.number: scanners.submit(_scan, pdf, page) for page, is_scan in texts if is_scan}
            return Document("pdf", [scans[page.number].result() if is_scan else page for page, is_scan in texts])


def count_pages(path: Path, name: str) -> int:
    with _opened(path, name) as (_, count):
        return count


def page_image(path: Path, name: str, number: int) -> bytes:
    """The page as it looks, as a PNG file."""
    with _opened(path, name) as (pdf, _), _PDFIUM:
        try:
            with closing(pdf[number - 1]) as page:
                scale = _SHOWN_PIXELS / max(*page.get_size(), 1)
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
        except pdfium.PdfiumError as error:
            if "password" in str(error).lower():
                raise UserError(f"{name} needs a password. Save a copy without one, and use that.") from None
            raise UserError(f"{name} is damaged, and can't be opened as a PDF. Save or download it again.") from None
        count = len(pdf)
    try:
        yield pdf, count
    finally:
        with _PDFIUM:
            pdf.close()


def _text_layer(pdf: pdfium.PdfDocument, index: int) -> tuple[Page, bool]:
    """The page's own text, and whether it has to be read as a picture."""
    try:
        with _PDFIUM, closing(pdf[index]) as page, closing(page.get_textpage()) as characters:
            text = page_text(characters, max(page.get_width(), 1))
            if len(_GARBLED.findall(text)) > len(text) / 3:  # a font that doesn't say which letters it draws
                return Page(index + 1, ""), True
            text = _GARBLED.sub("", text).strip()
            return Page(index + 1, text), len(text) < _CAPTION_CHARACTERS and _is_picture(page, has_text=bool(text))
    except pdfium.PdfiumError:
        return Page(index + 1, "", unread="it is damaged"), False


def _is_picture(page: pdfium.PdfPage, *, has_text: bool) -> bool:
    shapes, pictured = 0, 0.0
    for item in page.get_objects():
        if item.type == raw.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = item.get_bounds()
            pictured += (right - left) * (top - bottom)
        shapes += item.type == raw.FPDF_PAGEOBJ_PATH
    if has_text:
        return bool(pictured > page.get_width() * page.get_height() / 5)
    return pictured > 0 or shapes > _DRAWN_TEXT_SHAPES


def _scan(pdf: pdfium.PdfDocument, known: Page) -> Page:
    try:
        text, reason = ocr.recognise(_picture(pdf, known.number - 1)) if ocr.languages() else ("", ocr.NOT_INSTALLED)
    except pdfium.PdfiumError:
        text, reason = "", "it is damaged"
    if not known.text:
        return Page(known.number, text, unread=reason, scanned=bool(text), picture=(known.number,))
    is_scan = len(known.text) < _STAMP_CHARACTERS
    known = replace(known, picture=(known.number,) if is_scan else ())
    if reason and reason != ocr.ILLEGIBLE:
        unseen = (Omission("picture", "that needs Tesseract"),)
        return replace(known, unread=reason) if is_scan else replace(known, omissions=unseen)
    # The page's own text is exact, so only what the picture adds is taken from Tesseract.
    own = fold(known.text)
    added = "\n".join(line for line in text.splitlines() if not line or not _is_known(fold(line), own))
    if len(re.findall(r"\w{3,}", added)) < 3:
        return known
    return replace(known, text=f"{known.text}\n\n{added.strip()}", scanned=True)


def _is_known(line: str, text: str) -> bool:
    return len(line) <= len(text) + 2 and fuzz.partial_ratio(line, text) >= 85


def _picture(pdf: pdfium.PdfDocument, index: int) -> bytes:
    """The page in shades of grey, as a PGM file."""
    with _PDFIUM, closing(pdf[index]) as page:
        scale = min(ocr.DOTS_PER_INCH / 72, _LONGEST_SIDE_PIXELS / max(*page.get_size(), 1))
        with closing(page.render(scale=scale, grayscale=True)) as bitmap:
            pixels: bytes = bitmap.to_numpy().tobytes()
            return b"P5 %d %d 255\n" % (bitmap.width, bitmap.height) + pixels
