import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from designer.errors import UserError
from designer.files.documents.folding import FoldedPages

PAGE_CHARACTERS = 4_000
# Best first: before a heading, between paragraphs, between lines, after a sentence, after a clause, at a space.
_BOUNDARIES = [
    re.compile(pattern)
    for pattern in (
        r"\n(?=#{1,6} )",
        r"[.!?。！？] *\n *\n",
        r"[.!?。！？] *\n",
        r"\n *\n",
        r"\n",
        r"[.!?]\s|[。！？।؟]",
        r"[,;]\s|[，、；]",
        r"\s",
    )
]


@dataclass(frozen=True)
class Page:
    number: int
    text: str
    unread: str = ""  # why it could not be read
    scanned: bool = False  # some text was read from a picture, so it may hold misread letters
    unseen_figure: bool = False  # its text was read, but a large picture beside it was not
    heading: str = ""  # the header of a table that began on an earlier page


@dataclass(frozen=True)
class Document:
    file_type: str
    pages: list[Page]
    own_pages: bool = True  # False when the file has no pages, and its text was cut into some

    @cached_property
    def text(self) -> str:
        return self.separator.join(page.text for page in self.pages if page.text)

    @property
    def separator(self) -> str:
        return "\n\n" if self.own_pages else ""

    @property
    def unread_pages(self) -> list[int]:
        return [page.number for page in self.pages if page.unread]

    @cached_property
    def folded(self) -> FoldedPages:
        return FoldedPages([page.text for page in self.pages])

    def unread_warning(self, name: str) -> str:
        """Which pages could not be read and why, or nothing."""
        reasons: dict[str, list[int]] = {}
        for page in self.pages:
            if page.unread:
                reasons.setdefault(page.unread, []).append(page.number)
        return " ".join(
            f"{page_ranges(numbers).capitalize()} of {name} could not be read: {reason}."
            for reason, numbers in reasons.items()
        )


class NothingRead(UserError):
    """The file opened, but none of its pages gave any text."""

    def __init__(self, document: Document, name: str) -> None:
        super().__init__(document.unread_warning(name) or f"{name} holds no text.")
        self.document = document


def page_ranges(numbers: Iterable[int]) -> str:
    """As in "page 3" or "pages 1–4, 9"."""
    runs: list[list[int]] = []
    for number in (ordered := sorted(set(numbers))):
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    written = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"page {written}" if len(ordered) == 1 else f"pages {written}"


def natural_cut(text: str, earliest: int, latest: int) -> int:
    """The last of the best kind of boundary between two positions."""
    for boundary in _BOUNDARIES:
        if cut := max((hit.end() for hit in boundary.finditer(text, earliest, latest)), default=0):
            return cut
    return latest


def pieces(text: str, size: int) -> Iterator[str]:
    """Pieces of at most `size` characters, cut at natural boundaries, that add up to the text."""
    start = 0
    while len(text) - start > size:
        end = natural_cut(text, start + size // 2, start + size)
        yield text[start:end]
        start = end
    yield text[start:]


def paged(file_type: str, texts: Iterable[str]) -> Document:
    return Document(file_type, [Page(number, text) for number, text in enumerate(texts, 1)])


def unpaged(file_type: str, text: str) -> Document:
    """Text with no pages of its own is cut into some, so that a quote has a place to point at."""
    return Document(file_type, paged(file_type, pieces(text, PAGE_CHARACTERS)).pages, own_pages=False)
