import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from designer.errors import UserError
from designer.formats.documents.folding import FoldedPages
from designer.wording import counted

PAGE_CHARACTERS = 4_000
_NAMES_LISTED = 10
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
class Omission:
    """Something on a page that is not in the page's text."""

    kind: str  # a noun such as "picture", "embedded object" or "attachment"
    reason: str = ""
    name: str = ""
    minor: bool = False  # a logo, or what the author hid: the receipt lists it, and the run gives no warning
    partly: bool = False  # some of it is in the text


@dataclass(frozen=True)
class Page:
    number: int
    text: str
    unread: str = ""  # why it could not be read
    scanned: bool = False  # some text was read from a picture, so it may hold misread letters
    heading: str = ""  # the header of a table, or the name of an attachment, that began on an earlier page
    omissions: tuple[Omission, ...] = ()
    # Set when the page has no usable text of its own: `text` is then Tesseract's reading, or `unread` says why not.
    # It tells `page_picture` where to look: the index of each attachment on the way, then the page's number there.
    picture: tuple[int, ...] = ()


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

    @property
    def picture_pages(self) -> list[Page]:
        """The pages with no usable text of their own, which a model that can see reads better than Tesseract."""
        return [page for page in self.pages if page.picture]

    @cached_property
    def folded(self) -> FoldedPages:
        return FoldedPages([page.text for page in self.pages])

    def unread_warning(self, name: str) -> str:
        """Which pages, and which things on the others, were not read and why. Empty if only minor things were not."""
        reasons: dict[str, list[int]] = {}
        for page in self.pages:
            if page.unread:
                reasons.setdefault(page.unread, []).append(page.number)
        pages = [
            f"{page_ranges(numbers).capitalize()} of {name} could not be read: {reason}."
            for reason, numbers in reasons.items()
        ]
        return " ".join([*pages, *self.omission_sentences(name, minor=False)])

    def omission_sentences(self, name: str, *, minor: bool) -> list[str]:
        """As in "2 pictures on pages 3, 5 of a.docx were not read: no legible text was found"."""
        groups: dict[tuple[str, str, bool], list[tuple[int, str]]] = {}
        for page in self.pages:
            for each in page.omissions:
                if each.minor == minor:
                    groups.setdefault((each.kind, each.reason, each.partly), []).append((page.number, each.name))
        sentences = []
        for (kind, reason, partly), found in groups.items():
            names = list(dict.fromkeys(called for _, called in found if called))
            listed = ", ".join(names[:_NAMES_LISTED]) + (", …" if len(names) > _NAMES_LISTED else "")
            what = counted(len(found), kind) + (f" ({listed})" if listed else "")
            where = f"on {page_ranges(number for number, _ in found)} of {name}"
            verb = "was" if len(found) == 1 else "were"
            outcome = "read only in part" if partly else "not read"
            sentences.append(f"{what} {where} {verb} {outcome}{': ' if reason else ''}{reason}.")
        return sentences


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
