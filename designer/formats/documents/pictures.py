"""Photos and scans. A TIFF file may have several pages."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from PIL import Image, ImageOps

from designer import heavy, limits
from designer.errors import UserError
from designer.formats.documents import ocr
from designer.formats.documents.document import Document
from designer.formats.documents.embedded import Crop

SHOWN_PIXELS = 1_600
_FORMATS = ("JPEG", "PNG", "TIFF", "GIF", "BMP", "WEBP")
_ENLARGED_BELOW = 1_500  # pixels; Tesseract misreads letters of the size that a screen shows

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # limits.PIXELS decides


def read(path: Path, name: str) -> Document:
    with _opened(path, name) as image:
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        limits.PAGES.check(count, name)
        indexes = heavy.reporting(range(count)) if ocr.languages() else range(count)
        pages = [_recognise(_upright(image, index, name)).as_page(index + 1) for index in indexes]
        return Document("jpg" if image.format in ("JPEG", "MPO") else str(image.format).lower(), pages)


def page_image(path: Path, name: str, number: int) -> bytes:
    with _opened(path, name) as image:
        page, saved = _upright(image, number - 1, name), io.BytesIO()
        page.thumbnail((SHOWN_PIXELS, SHOWN_PIXELS))
        page.save(saved, "PNG", compress_level=2)
        return saved.getvalue()


def read_embedded(content: IO[bytes], crop: Crop | None) -> ocr.Reading:
    if not ocr.languages():
        return ocr.Reading(problem=ocr.NOT_INSTALLED)
    try:
        with _opened(content, "It") as image:
            picture = _upright(image, 0, "It")
    except limits.OverLimit:
        return ocr.Reading(problem=ocr.TOO_LARGE)
    except UserError:
        return ocr.Reading(problem=ocr.UNKNOWN_FORMAT)
    if crop and crop[0] + crop[2] < 0.99 and crop[1] + crop[3] < 0.99:
        (width, height), (left, top, right, bottom) = picture.size, (max(0, share) for share in crop)
        picture = picture.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))
    return _recognise(picture)


def size_in_pixels(content: bytes) -> tuple[int, int] | None:
    try:
        with _opened(io.BytesIO(content), "It") as image:
            return image.size
    except UserError:
        return None


@contextmanager
def _opened(source: Path | IO[bytes], name: str) -> Iterator[Image.Image]:
    try:
        with Image.open(source, formats=_FORMATS) as image:
            yield image
    except Image.DecompressionBombError:
        raise limits.PIXELS.exceeded(name) from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError):  # Pillow's ways of meeting damage
        raise UserError(f"{name} is a picture that is damaged or cut short. Save or download it again.") from None


def _upright(image: Image.Image, index: int, name: str) -> Image.Image:
    """One page as a viewer shows it: turned as the camera was held, and on white."""
    image.seek(index)
    limits.PIXELS.check(image.width * image.height, name)
    page = ImageOps.exif_transpose(image)
    if page.mode.startswith("I;16"):
        page = page.convert("I").point(lambda value: value / 256)
    if page.has_transparency_data:
        page = Image.alpha_composite(Image.new("RGBA", page.size, "white"), page.convert("RGBA"))
    page = page.convert("L" if page.mode in ("1", "L", "I") else "RGB")
    across, down = map(float, image.info.get("dpi", (1, 1)))
    if down and 1.5 < across / down < 2.5:  # a fax has half as many lines as it shows
        page = page.resize((page.width, round(page.height * across / down)))
    return page


def _recognise(picture: Image.Image) -> ocr.Reading:
    grey = picture.convert("L")
    grey.thumbnail((ocr.LONGEST_SIDE_PIXELS, ocr.LONGEST_SIDE_PIXELS))
    if max(grey.size) < _ENLARGED_BELOW:
        grey = grey.resize((grey.width * 2, grey.height * 2), Image.Resampling.LANCZOS)
    return ocr.recognise(grey)
