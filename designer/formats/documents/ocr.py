"""Reading pictures of text with Tesseract, where it is installed."""

import io
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from typing import TYPE_CHECKING

from designer import heavy
from designer.errors import UserError
from designer.formats.documents.document import Omission, Page

if TYPE_CHECKING:
    from PIL.Image import Image

NOT_INSTALLED = "it is scanned, and Tesseract is not installed. Install Tesseract to have scans read"
FAILURE = "Tesseract failed"
FAILED = f"it is scanned, and {FAILURE} on it"
ILLEGIBLE = "it is a picture with no legible text"
UNKNOWN_FORMAT = "the picture format can't be opened. Save the file as a PDF"
TOO_LARGE = "the picture is over the limit that BRANCHLINE_MAX_PIXELS sets"
WORDS_ONLY = "Tesseract reads words, and can't tell what else is shown"
# The same reasons, said of a picture within a page.
_OF_A_PICTURE = {NOT_INSTALLED: "that needs Tesseract", FAILED: FAILURE, ILLEGIBLE: "no legible text was found"}
DOTS_PER_INCH = 300
LONGEST_SIDE_PIXELS = 5_000
_SECONDS_A_PAGE = 300


@dataclass(frozen=True)
class Reading:
    text: str = ""
    problem: str = ""  # why there is no text
    shows_more: bool = False  # much of the picture is not words, as in a chart or a photo

    @property
    def shortfall(self) -> str:
        """Why a picture within a page does not count as read, or nothing."""
        return WORDS_ONLY if self.shows_more else _OF_A_PICTURE.get(self.problem, self.problem)

    def as_page(self, number: int) -> Page:
        omissions = (Omission("non-text area", "Tesseract reads only words", minor=True),) if self.shows_more else ()
        return Page(number, self.text, self.problem, bool(self.text), omissions=omissions, picture=(number,))


def languages() -> str:
    """As Tesseract names them, such as `eng+deu`. Empty when it is not installed."""
    chosen = os.environ.get("BRANCHLINE_OCR_LANGUAGES", "").strip() or "eng"
    if not re.fullmatch(r"\w+(\+\w+)*", chosen):
        raise UserError(f"BRANCHLINE_OCR_LANGUAGES must look like eng+deu, not “{chosen}”.")
    return chosen if shutil.which("tesseract") else ""


def recognise(picture: "Image") -> Reading:
    """`picture` is in shades of grey."""
    from designer.formats.documents import ocr_words

    if not languages():
        return Reading(problem=NOT_INSTALLED)
    heavy.report()
    try:
        lines = ocr_words.legible_lines(_tesseract(picture))
    except subprocess.CalledProcessError as error:
        missing = b"Failed loading language" in error.stderr
        return Reading(problem=f"{FAILED}. Install its data for {languages()}" if missing else FAILED)
    except (OSError, subprocess.TimeoutExpired):
        return Reading(problem=FAILED)
    if not re.search(r"\w\w", text := ocr_words.text_of(lines, picture.width)):
        return Reading(problem=ILLEGIBLE)
    return Reading(text, shows_more=ocr_words.shows_more(picture, lines))


def _tesseract(picture: "Image") -> str:
    """A table of the words, with their places."""
    picture.save(pixels := io.BytesIO(), "PPM")
    command = [shutil.which("tesseract") or "tesseract", "stdin", "stdout", "-l", languages(), "--psm", "1"]
    done = subprocess.run(
        [*command, "--dpi", str(DOTS_PER_INCH), "-c", "tessedit_create_tsv=1"],
        input=pixels.getvalue(),
        capture_output=True,
        timeout=_SECONDS_A_PAGE,
        check=True,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # pages side by side are faster than threads on one page
    )
    return done.stdout.decode(errors="replace")
