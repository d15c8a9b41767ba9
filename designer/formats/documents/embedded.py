"""The pictures and objects inside a document, and the page on which each of them stands.

A reader writes a marker into its text wherever it meets one. Once the text is cut into pages, the markers are taken out
and become each page's `omissions` and `scanned`.
"""

import hashlib
import io
import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from designer.formats.documents import ocr
from designer.formats.documents.document import PAGE_CHARACTERS, Document, Omission, Page, pieces
from designer.wording import clipped

# Neither XML nor HTML can hold NUL, so no document can write a marker of its own.
_MARKER = re.compile(r"\0(\d*)\0")
_SCANNED = "\0\0"
_LOGO_AREA = 14_000  # square points: about 6 by 3 cm
_ICON_SIDE = 18
_RULE_SIDE = 4

Size = tuple[float, float]  # as shown, in points
Crop = tuple[float, float, float, float]  # the shares cut off at the left, top, right and bottom


def is_small(size: Size) -> bool:
    return size[0] * size[1] < _LOGO_AREA


def is_rule(size: Size) -> bool:
    """A line or a spacer, which nobody would call a picture."""
    return min(size) < _RULE_SIDE


def without_markers(text: str) -> str:
    return _MARKER.sub("", text)


def markers_of(text: str) -> str:
    return "".join(marker[0] for marker in _MARKER.finditer(text))


class Embedded:
    def __init__(self) -> None:
        self._omissions: list[Omission] = []
        self._readings: dict[tuple[bytes, Crop | None], ocr.Reading] = {}  # a logo may stand on every slide

    def omit(self, kind: str, reason: str = "", name: str = "", *, minor: bool = False, partly: bool = False) -> str:
        """The marker for something that is not read."""
        self._omissions.append(Omission(kind, reason, clipped(" ".join(name.split()), 60), minor, partly))
        return f"\0{len(self._omissions) - 1}\0"

    def picture(self, content: bytes | None, name: str, size: Size | None, crop: Crop | None = None) -> str:
        """The words in a picture, with the markers for it. `content` is None for one that is only linked."""
        if size and is_rule(size):
            return ""
        minor = size is not None and is_small(size)
        if content is None:
            return self.omit("picture", "only a link is in the file", name, minor=minor)
        if size and max(size) < _ICON_SIDE:
            return self.omit("small picture", name=name, minor=True)
        key = hashlib.sha256(content).digest(), crop
        if key not in self._readings:
            from designer.formats.documents.pictures import read_embedded

            self._readings[key] = read_embedded(io.BytesIO(content), crop)
        reading = self._readings[key]
        words = f"{_SCANNED}[Picture: {reading.text}]" if reading.text else ""
        return words + (
            self.omit("picture", reading.shortfall, name, minor=minor, partly=bool(words)) if reading.shortfall else ""
        )

    def page(self, number: int, text: str) -> Page:
        return self._page(number, without_markers(_with_markers_attached(text)).strip("\n"), _MARKER.findall(text))

    def paged(self, file_type: str, texts: Iterable[str]) -> Document:
        return Document(file_type, [self.page(number, text.strip()) for number, text in enumerate(texts, 1)])

    def unpaged(self, file_type: str, text: str) -> Document:
        parts = _MARKER.split(_with_markers_attached(text))
        texts = list(pieces("".join(parts[::2]), PAGE_CHARACTERS))
        ends = list(accumulate(map(len, texts[:-1])))
        markers: list[list[str]] = [[] for _ in texts]
        for position, marker in zip(accumulate(map(len, parts[::2])), parts[1::2], strict=False):
            markers[bisect_right(ends, position)].append(marker)
        pages = (self._page(number, *each) for number, each in enumerate(zip(texts, markers, strict=True), 1))
        return Document(file_type, list(pages), own_pages=False)

    def _page(self, number: int, text: str, markers: list[str]) -> Page:
        omissions = tuple(self._omissions[int(marker)] for marker in dict.fromkeys(markers) if marker)
        return Page(number, text, scanned="" in markers, omissions=omissions)


def _with_markers_attached(text: str) -> str:
    """A paragraph of nothing but markers would leave a gap, so they go to the end of the one before."""
    return re.sub(r"\n+((?:\0\d*\0 *)+)(?=\n|$)", lambda hit: hit[1].replace(" ", ""), text)
