"""HTML: the text that a reader would see, with headings, lists and table rows kept apart."""

import re
from html.parser import HTMLParser
from pathlib import Path

from designer.files.documents.document import Document, unpaged
from designer.files.documents.plain import read_text

_UNSEEN = {"script", "style", "template"}
_PARAGRAPHS = {"p", "title", "table", "ul", "ol", "dl", "pre", "blockquote", "section", "article", "figure", "hr"}
_LINES = {
    "div",
    "br",
    "tr",
    "li",
    "dt",
    "dd",
    "caption",
    "header",
    "footer",
    "nav",
    "aside",
    "main",
    "option",
    "summary",
}
_HEADING = re.compile(r"h[1-6]")


def read(path: Path, name: str) -> Document:
    parser = _TextOfPage()
    parser.feed(read_text(path, name))
    parser.close()
    return unpaged("html", "".join(parser.written).strip())


class _TextOfPage(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.written: list[str] = []
        self.unseen = ""
        self.preformatted = False
        self.cells = 0  # so far in this table row
        self.breaks = 0  # line breaks owed before the next text
        self.prefix = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.separate(tag)
        if tag in _UNSEEN:
            self.unseen = self.unseen or tag
        elif tag == "pre":
            self.preformatted = True
        elif tag == "li":
            self.prefix = "- "
        elif _HEADING.fullmatch(tag):
            self.prefix = "#" * int(tag[1]) + " "
        elif tag in ("td", "th"):
            self.prefix += " | " if self.cells else ""
            self.cells += 1
        elif tag == "img" and (description := dict(attrs).get("alt")):
            self.handle_data(f" {description} ")

    def handle_endtag(self, tag: str) -> None:
        self.separate(tag)
        if tag == self.unseen:
            self.unseen = ""
        elif tag == "pre":
            self.preformatted = False

    def separate(self, tag: str) -> None:
        if tag in ("tr", "table"):
            self.cells, self.prefix = 0, ""
        breaks = 2 if tag in _PARAGRAPHS or _HEADING.fullmatch(tag) else int(tag in _LINES)
        if breaks and self.cells:  # a table row stays on one line
            self.handle_data(" ")
        else:
            self.breaks = max(self.breaks, breaks)

    def handle_data(self, data: str) -> None:
        if self.unseen:
            return
        if not self.preformatted:
            data = re.sub(r"\s+", " ", data)
            if self.breaks or self.prefix or not self.written or self.written[-1].endswith(" "):
                data = data.lstrip()
        if data:
            if self.written and (self.breaks or self.prefix):
                self.written[-1] = self.written[-1].rstrip(" ")
            self.written.append("\n" * self.breaks + self.prefix + data)
            self.breaks, self.prefix = 0, ""
