"""From the words that Tesseract found, and their places, to the picture's text."""

import cmath
import re
from itertools import groupby
from statistics import mean, median
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from designer.formats.documents.aligned_tables import Continuity
from designer.formats.documents.boxes import Box
from designer.formats.documents.layout import RIGHT_TO_LEFT, reading_order

_LEAST_CONFIDENCE = 35  # of a line, out of 100; below it are the letters that Tesseract sees in leaves and bricks
_SKEWS = sorted((step / 5 for step in range(-25, 26)), key=abs)  # degrees
_INK_CONTRAST = 40
_UNSPACED = re.compile(r"(?<=[\u0e00-\u0eff\u3000-\u9fff]) (?=[\u0e00-\u0eff\u3000-\u9fff])")


class Word(NamedTuple):
    paragraph: tuple[str, ...]
    line: str
    left: int
    top: int
    width: int
    height: int
    confidence: float
    text: str

    @property
    def centre(self) -> complex:
        return complex(self.left + self.width / 2, self.top + self.height / 2)


def legible_lines(table: str) -> list[list[Word]]:
    rows = (line.split("\t") for line in table.splitlines()[1:])
    words = (
        Word(
            tuple(row[2:4]), row[4], int(row[6]), int(row[7]), int(row[8]), int(row[9]), float(row[10]), row[11].strip()
        )
        for row in rows
        if len(row) == 12 and row[11].strip()
    )
    lines = (list(line) for _, line in groupby(words, lambda word: (word.paragraph, word.line)))
    return [line for line in lines if mean(word.confidence for word in line) >= _LEAST_CONFIDENCE]


def text_of(lines: list[list[Word]], width: int) -> str:
    """Tesseract orders prose well, but takes a table apart or closes up its empty cells."""
    paragraphs = (group for _, group in groupby(lines, lambda line: line[0].paragraph))
    text = "\n\n".join("\n".join(" ".join(word.text for word in line) for line in each) for each in paragraphs)
    if lines and not RIGHT_TO_LEFT.search(text):
        laid_out = reading_order(_upright_boxes(lines), width, Continuity())
        bars = [line.count(" | ") for line in laid_out.splitlines() if line]
        if sum(count > 1 for count in bars) > 1 or sum(map(bool, bars)) > max(1, len(bars) / 4):
            text = laid_out
    return _UNSPACED.sub("", text)


def _upright_boxes(lines: list[list[Word]]) -> list[Box]:
    """With the page turned so that its lines run level, since a scan may be askew or on its side."""
    direction = sum(line[-1].centre - line[0].centre for line in lines) or 1
    quarters = round(cmath.phase(direction) / (cmath.pi / 2))
    sideways = quarters % 2
    centres = np.array([word.centre for line in lines for word in line])
    reach = median(word.width if sideways else word.height for line in lines for word in line)

    def scatter(turn: complex) -> float:
        return float(np.sqrt(np.minimum(np.diff(np.sort((centres * turn).imag)), reach)).sum())

    turn = min((cmath.rect(1, np.radians(skew - 90 * quarters)) for skew in _SKEWS), key=scatter)
    boxes = []
    for line in lines:
        middle = median((word.centre * turn).imag for word in line)
        half = median(word.width if sideways else word.height for word in line) * 0.7
        for word in line:
            centre, reach = (word.centre * turn).real, (word.height if sideways else word.width) / 2
            if word.text != "|":  # a table's own line
                boxes.append(Box(word.text, centre - reach, middle - half, centre + reach, middle + half))
    return boxes or [Box("", 0, 0, 1, 1)]


def shows_more(picture: Image, lines: list[list[Word]]) -> bool:
    """Whether most of the ink lies outside the words."""
    shades = np.asarray(picture)[::2, ::2].astype(np.int16)
    ink = np.abs(shades - int(np.median(shades))) > _INK_CONTRAST
    in_all = int(ink.sum())
    for word in (word for line in lines for word in line):
        bottom, right = word.top + word.height, word.left + word.width
        ink[word.top // 2 : bottom // 2 + 1, word.left // 2 : right // 2 + 1] = False
    return int(ink.sum()) > in_all / 2
