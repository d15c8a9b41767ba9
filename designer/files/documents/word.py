"""DOCX, from its XML: python-docx's text leaves out tracked insertions, footnotes, text boxes and nested tables."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from designer.errors import UserError
from designer.files.documents.document import PAGE_CHARACTERS, Document, paged, unpaged

Element = etree._Element
_PAGE_BREAK = "\f"
# Deleted text, formatting, and the second copy of a text box that is kept for old versions of Word.
_PASSED_OVER = {"del", "moveFrom", "pPr", "rPr", "sdtPr", "Fallback", "instrText", "rt"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "cr": "\n", "noBreakHyphen": "-"}
_NOTE_LABELS = {"footnote": "Footnote", "endnote": "Endnote", "comment": "Comment"}
_HEADING_MARK = re.compile(r"(?m)^\f*#{1,6} (?=\w)")
_LONGEST_REAL_PAGE = 4 * PAGE_CHARACTERS


def read(path: Path, name: str) -> Document:
    try:
        with zipfile.ZipFile(path) as archive:
            text = _Walker(archive).text()
    except (zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, EOFError, RuntimeError, StopIteration):
        raise UserError(f"{name} is damaged, and can't be opened as a Word file. Save it again from Word.") from None
    pages = [re.sub(r"\n{3,}", "\n\n", page).strip() for page in re.split(r"\f(?:\s*\f)*", text.strip())]
    if max(map(len, pages)) > _LONGEST_REAL_PAGE:  # written by a program that lays out no pages
        return unpaged("docx", "\n\n".join(pages))
    return paged("docx", pages)


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def _attribute(element: Element | None, name: str = "val") -> str:
    """By its local name, since strict and transitional files use different namespaces."""
    items = () if element is None else element.items()
    return next((str(value) for key, value in items if str(key).rpartition("}")[2] == name), "")


def _children(parent: Element, *tags: str) -> Iterator[Element]:
    """Also those inside wrappers, such as content controls and tracked insertions."""
    for child in parent:
        if _tag(child) in tags:
            yield child
        elif _tag(child) not in _PASSED_OVER:
            yield from _children(child, *tags)


class _Walker:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.notes = {
            (kind, _attribute(note, "id")): note
            for kind in _NOTE_LABELS
            for part in self.parts(f"{kind}s")
            for note in part
        }
        self.styles = {
            _attribute(style, "styleId"): _attribute(style.find("{*}name")).lower()
            for part in self.parts("styles")
            for style in part
        }
        self.note_counts: Counter[str] = Counter()
        self.pending: list[tuple[str, Element]] = []

    def parts(self, stem: str) -> Iterator[Element]:
        for member in sorted(self.archive.namelist()):
            if re.fullmatch(rf"word/{stem}\d*\.xml", member):
                parser = etree.XMLParser(resolve_entities=False, no_network=True)
                yield etree.fromstring(self.archive.read(member), parser)

    def text(self) -> str:
        body = self.blocks(next(self.parts("document")))
        headers, footers = (dict.fromkeys(map(self.blocks, self.parts(stem))) for stem in ("header", "footer"))
        # A header or footer with no letter in it is only a page number.
        worded = re.compile(r"[^\W\d]").search
        return "\n\n".join([*filter(worded, headers), body, *filter(worded, footers)])

    def blocks(self, parent: Element, *, with_notes: bool = True) -> str:
        written = []
        for block in _children(parent, "p", "tbl"):
            written.append(self.paragraph(block) if _tag(block) == "p" else self.table(block))
            while with_notes and self.pending:
                label, note = self.pending.pop(0)
                written.append(f"{label}: {self.blocks(note, with_notes=False).replace(_PAGE_BREAK, '').strip()}")
        return "\n\n".join(block for block in written if block.strip(" \t\n"))

    def paragraph(self, paragraph: Element) -> str:
        text = "".join(self.inline(paragraph))
        words = text.lstrip(_PAGE_BREAK)
        opening = text[: len(text) - len(words)]
        before = paragraph.find("{*}pPr/{*}pageBreakBefore")
        if before is not None and _attribute(before) not in ("0", "false"):
            opening = _PAGE_BREAK
        style = self.styles.get(_attribute(paragraph.find("{*}pPr/{*}pStyle")), "")
        if not words.strip():
            return opening + words
        if heading := re.fullmatch(r"heading ([1-6])|title", style):
            return f"{opening}{'#' * int(heading[1] or 1)} {words}"
        listed = paragraph.find("{*}pPr/{*}numPr") is not None or style.startswith(("list bullet", "list number"))
        return f"{opening}- {words}" if listed else opening + words

    def inline(self, parent: Element) -> Iterator[str]:
        for child in parent:
            tag = _tag(child)
            if tag == "t":
                yield child.text or ""
            elif tag == "lastRenderedPageBreak" or (tag == "br" and _attribute(child, "type") == "page"):
                yield _PAGE_BREAK
            elif tag == "br" or tag in _CHARACTERS:
                yield _CHARACTERS.get(tag, "\n")
            elif tag == "txbxContent":
                yield f"\n{self.blocks(child, with_notes=False)}\n"
            elif (kind := tag.removesuffix("Reference")) in _NOTE_LABELS:
                self.queue_note(kind, _attribute(child, "id"))
            elif tag not in _PASSED_OVER:
                yield from self.inline(child)

    def queue_note(self, kind: str, note_id: str) -> None:
        """A note follows its paragraph, and leaves no mark in it that would break a quote."""
        if (note := self.notes.pop((kind, note_id), None)) is not None:
            self.note_counts[kind] += 1
            self.pending.append((f"{_NOTE_LABELS[kind]} {self.note_counts[kind]}", note))

    def table(self, table: Element) -> str:
        lines = []
        for row in _children(table, "tr"):
            cells = [self.blocks(cell, with_notes=False) for cell in _children(row, "tc")]
            if len(cells) == 1:  # a box around ordinary paragraphs
                lines.append(f"\n{cells[0]}\n")
                continue
            # Word marks the same page break in every cell of a row.
            opening = _PAGE_BREAK if any(_PAGE_BREAK in cell for cell in cells) else ""
            line = " | ".join(" ".join(_HEADING_MARK.sub("", cell).split()) for cell in cells)
            lines.append(opening + line if line.strip(" |") else opening)
        return "\n".join(filter(None, lines))
