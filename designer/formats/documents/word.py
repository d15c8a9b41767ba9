"""DOCX, from its XML. The usual libraries lose clause numbers, equations or tracked insertions."""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from lxml import etree

from designer import limits
from designer.errors import UserError
from designer.formats.documents import marks
from designer.formats.documents.document import PAGE_CHARACTERS, Document
from designer.formats.documents.embedded import Embedded, markers_of, without_markers
from designer.formats.documents.equations import equation_text
from designer.formats.documents.grids import WIDEST, Cell, grid_lines
from designer.formats.documents.office import Element, Package, attribute, is_on, number, tag
from designer.formats.documents.word_numbering import Numbering
from designer.formats.documents.word_objects import OBJECTS, drawn_by_field, field_value, object_text
from designer.formats.documents.word_styles import Look, Styles, shifted_by_hand

_PAGE_BREAK = "\f"
# Deleted text, formatting, and the second copy of a text box that is kept for old versions of Word.
_PASSED_OVER = {"del", "moveFrom", "pPr", "rPr", "sdtPr", "Fallback", "instrText", "rt"}
_BLOCKS = ("p", "tbl", "oMathPara", "altChunk")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "cr": "\n", "br": "\n", "noBreakHyphen": "-"}
_NOTE_LABELS = {"footnote": "Footnote", "endnote": "Endnote", "comment": "Comment"}
_HEADING_MARK = re.compile(r"(?m)^\f*#{1,6} (?=\S)")
_INNER_ROW = re.compile(r"(?m)^.* \| .*$")
_LONGEST_REAL_PAGE = 4 * PAGE_CHARACTERS
_PARAGRAPH_CHARACTERS = 8  # what even an empty paragraph counts for against the limit on pages
_BREAKS_A_PAGE = 10  # Word marks the same page break in every cell of a row
_PLAIN = Look()


def read(path: Path, name: str) -> Document:
    embedded = Embedded()
    try:
        with zipfile.ZipFile(path) as archive:
            text = _Walker(Package(archive, name), embedded).text()
    except (zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, EOFError, RuntimeError, IndexError):
        raise UserError(f"{name} is damaged, and can't be opened as a Word file. Save it again from Word.") from None
    pages = [re.sub(r"\n{3,}", "\n\n", page).strip("\n") for page in re.split(r"\f(?:\s*\f)*", text.strip("\f\n"))]
    if max(map(len, pages)) > _LONGEST_REAL_PAGE:  # written by a program that lays out no pages
        return embedded.unpaged("docx", "\n\n".join(pages))
    return embedded.paged("docx", pages)


def _children(parent: Element, *tags: str) -> Iterator[Element]:
    """Also those inside wrappers, such as content controls and tracked insertions."""
    for child in parent:
        if tag(child) in tags:
            yield child
        elif tag(child) not in _PASSED_OVER:
            yield from _children(child, *tags)


def _refuse_long_text(package: Package, member: str) -> None:
    """A quick count, so that a small file which unpacks to a huge text is refused without being parsed."""
    most, characters = limits.PAGES.value * PAGE_CHARACTERS, 0
    if package.archive.getinfo(member).file_size > most:
        for block in package.blocks(member):
            characters += len(b"".join(re.findall(rb">([^<>]+)</w:t>", block)).decode(errors="ignore"))
            characters += len(re.findall(rb"<w:p[ />]", block)) * _PARAGRAPH_CHARACTERS
            if characters > most:
                raise limits.PAGES.exceeded(package.name)


@dataclass
class _Paragraph:
    style: str
    placeholder: bool
    fields: list[bool] = field(default_factory=list)  # for each open field, whether its result has begun
    code: list[str] = field(default_factory=list)  # of the field that began last


class _Walker:
    def __init__(self, package: Package, embedded: Embedded) -> None:
        self.package, self.embedded = package, embedded
        self.part = package.members(r"word/document\d*\.xml")[0]
        _refuse_long_text(package, self.part)
        self.notes = {
            (kind, attribute(note, "id")): (member, note)
            for kind in _NOTE_LABELS
            for member in self.members(f"{kind}s")
            for note in package.parse(member)
        }
        self.styles = Styles(map(package.parse, self.members("styles")))
        self.numbering = Numbering(map(package.parse, self.members("numbering")), self.styles)
        self.note_counts: Counter[str] = Counter()
        self.pending: list[tuple[str, str, Element]] = []
        self.characters = self.page_breaks = 0
        self.most_pages = limits.PAGES.value

    def members(self, stem: str) -> list[str]:
        return self.package.members(rf"word/{stem}\d*\.xml")

    def text(self) -> str:
        body = io.StringIO()
        for block in self.body():
            body.write(f"{block}\n\n" if block.strip(" \t\n") else "")
            while self.pending:
                label, member, note = self.pending.pop(0)
                body.write(f"{label}: {self.inside(member, note).replace(_PAGE_BREAK, '').strip()}\n\n")
        return "\n\n".join([*self.margins("header"), body.getvalue(), *self.margins("footer")])

    def body(self) -> Iterator[str]:
        """Paragraph by paragraph and row by row, so that the XML is never all in memory."""
        rows: list[list[Cell]] = []
        for block in self.package.stream(self.part, (*_BLOCKS, "tr"), unless_inside=("p", "tr", *_PASSED_OVER)):
            if tag(block) == "tr":
                rows.append(self.row(block))
            elif tag(block) == "tbl":
                yield _table(rows)
                rows = []
            else:
                yield self.block(block)

    def margins(self, stem: str) -> list[str]:
        texts: dict[str, str] = {}
        for member in self.members(stem):
            text = self.inside(member, self.package.parse(member, kept=False))
            # A header or footer with no letter in it is only a page number.
            words = without_markers(text) if re.search(r"[^\W\d]", text) else ""
            texts.setdefault(words, text if words else "")
            texts[words] = texts[words] or markers_of(text)
        return list(texts.values())

    def inside(self, member: str, parent: Element) -> str:
        """The text of an element of another part, which has relations of its own."""
        outer, self.part = self.part, member
        text = self.blocks(parent)
        self.part = outer
        return text

    def blocks(self, parent: Element) -> str:
        return "\n\n".join(text for text in map(self.block, _children(parent, *_BLOCKS)) if text.strip(" \t\n"))

    def block(self, block: Element) -> str:
        match tag(block):
            case "p":
                return self.paragraph(block)
            case "tbl":
                return _table([self.row(row) for row in _children(block, "tr")])
            case "oMathPara":
                return equation_text(block)
        return object_text(block, self.package, self.part, self.embedded)

    def paragraph(self, element: Element) -> str:
        properties = element.find("{*}pPr")
        style = "" if properties is None else attribute(properties.find("{*}pStyle"))
        placeholder = any(map(_shows_placeholder, element.iterancestors("{*}sdt")))
        text = self.written(self.inline(element, _Paragraph(style, placeholder), _PLAIN))
        self.count(text)
        words = text.lstrip(_PAGE_BREAK)
        opening = text[: len(text) - len(words)]
        if properties is not None and is_on(properties.find("{*}pageBreakBefore")):
            opening = _PAGE_BREAK
        mark = None if properties is None else properties.find("{*}rPr")
        look, is_empty = self.styles.look(style, mark), not without_markers(words).strip()
        if is_empty and (look.hidden or (mark is not None and any(tag(each) in ("del", "moveFrom") for each in mark))):
            return opening + words  # Word doesn't count it
        label = self.numbering.label(properties, style)
        if is_empty:
            return opening + words
        heading = "#" * self.styles.heading_level(style)
        return opening + " ".join(filter(None, [heading, "" if heading and label == "-" else label, words]))

    def count(self, text: str) -> None:
        self.characters += len(text) + _PARAGRAPH_CHARACTERS
        self.page_breaks += _PAGE_BREAK in text and bool(text.strip())
        if self.characters > self.most_pages * PAGE_CHARACTERS or self.page_breaks > self.most_pages * _BREAKS_A_PAGE:
            raise limits.PAGES.exceeded(self.package.name)

    def written(self, pieces: Iterable[tuple[Look, str]]) -> str:
        texts = []
        for look, group in groupby((piece for piece in pieces if piece[1]), lambda piece: piece[0]):
            text = "".join(words for _, words in group)
            if look.hidden:
                text = self.embedded.omit("hidden passage", minor=True) if text.strip() else ""
            elif look != _PLAIN:
                text = {"superscript": marks.raised, "subscript": marks.lowered}.get(look.position, str)(text)
                text = marks.struck(text) if look.struck or look.double_struck else text
                text = marks.labelled("not filled in", text) if look.placeholder else text
            texts.append(text)
        return "".join(texts)

    def inline(self, parent: Element, paragraph: _Paragraph, look: Look) -> Iterator[tuple[Look, str]]:
        for child in parent:
            name = tag(child)
            if name == "r":
                yield from self.inline(child, paragraph, self.look_of(child, paragraph))
            elif name == "fldChar":
                yield look._replace(font=""), _follow_field(child, paragraph)
            elif name == "instrText":
                paragraph.code.append(child.text or "")
            elif name == "fldSimple" and not len(child):
                yield look._replace(font=""), drawn_by_field(attribute(child, "instr"))
            elif name == "lastRenderedPageBreak" or (name == "br" and attribute(child, "type") == "page"):
                yield _PLAIN, _PAGE_BREAK
            elif name in _PASSED_OVER or (not all(paragraph.fields) and name in ("t", "sym")):
                continue
            elif name in ("t", "sym") or name in _CHARACTERS:
                yield look._replace(font="") if look.font else look, _characters(child, look.font)
            elif name == "sdt":
                yield from self.control(child, paragraph, look)
            elif look.hidden and name in ("drawing", "pict", "object", "AlternateContent"):
                yield look._replace(font=""), name
            elif name in ("oMath", "oMathPara"):
                text = equation_text(child)
                yield _PLAIN, f" {text}" if _follows_digit(child) else text
            elif name == "txbxContent":
                yield _PLAIN, f"\n{self.blocks(child)}\n"
            elif name in OBJECTS:
                yield _PLAIN, object_text(child, self.package, self.part, self.embedded)
            elif (kind := name.removesuffix("Reference")) in _NOTE_LABELS:
                if kind == "comment" or not look.hidden:
                    self.queue_note(kind, attribute(child, "id"))
            else:
                yield from self.inline(child, paragraph, look)

    def look_of(self, run: Element, paragraph: _Paragraph) -> Look:
        properties = run.find("{*}rPr")
        look = self.styles.look(paragraph.style, properties)
        if properties is not None and (position := shifted_by_hand(run)):
            look = look._replace(position=position)
        return look._replace(placeholder=True) if paragraph.placeholder else look

    def control(self, control: Element, paragraph: _Paragraph, look: Look) -> Iterator[tuple[Look, str]]:
        if (box := control.find("{*}sdtPr/{*}checkbox")) is not None:
            yield _PLAIN, marks.TICKED if is_on(box.find("{*}checked")) else marks.UNTICKED
        else:
            yield from self.inline(control, replace(paragraph, placeholder=_shows_placeholder(control)), look)

    def queue_note(self, kind: str, note_id: str) -> None:
        """A note follows its paragraph, and leaves no mark in it that would break a quote."""
        if note := self.notes.pop((kind, note_id), None):
            self.note_counts[kind] += 1
            self.pending.append((f"{_NOTE_LABELS[kind]} {self.note_counts[kind]}", *note))

    def row(self, row: Element) -> list[Cell]:
        cells: list[Cell] = []
        if row.find("{*}trPr/{*}del") is not None:
            return cells
        column = number(row.find("{*}trPr/{*}gridBefore"))
        for cell in _children(row, "tc"):
            span = min(max(number(cell.find("{*}tcPr/{*}gridSpan")), 1), WIDEST)
            merge, text = cell.find("{*}tcPr/{*}vMerge"), self.blocks(cell)
            continued = merge is not None and attribute(merge) != "restart" and not text.strip()
            cells.append(Cell(text, column, span, continued))
            column += span
        self.characters += _PARAGRAPH_CHARACTERS * len(cells)  # a cell takes more memory than its text
        return cells


def _shows_placeholder(control: Element) -> bool:
    return is_on(control.find("{*}sdtPr/{*}showingPlcHdr"))


def _follows_digit(equation: Element) -> bool:
    before = equation.getprevious()
    return before is not None and "".join(each.text or "" for each in before.iter("{*}t"))[-1:].isdigit()


def _follow_field(edge: Element, paragraph: _Paragraph) -> str:
    """Keeps track of whether the text is a field's code, which Word doesn't show. Gives a form field's value."""
    kind, fields, code = attribute(edge, "fldCharType"), paragraph.fields, "".join(paragraph.code)
    paragraph.code.clear()
    drawn = drawn_by_field(code) if kind == "end" and fields == [False] else ""
    if kind == "begin":
        fields.append(False)
    elif fields:
        fields[-1:] = [True] if kind == "separate" else []
    return drawn + "".join(map(field_value, edge))


def _characters(element: Element, font: str) -> str:
    if tag(element) == "sym":
        code, font = attribute(element, "char"), attribute(element, "font")
        text = chr(int(code, 16)) if re.fullmatch(r"(?!00[01]|[dD][89a-fA-F])[0-9a-fA-F]{4}", code) else "\ufffd"
    else:
        text = _CHARACTERS.get(tag(element)) or element.text or ""
    return marks.symbols(font, text) if font and marks.is_symbol_font(font) else text


def _cell_text(text: str) -> str:
    """The rows of a table inside the cell go in brackets, or their cells would count as the outer table's."""
    return _INNER_ROW.sub(lambda row: f"[{row[0].replace(' | ', '; ')}]", _HEADING_MARK.sub("", text))


def _table(rows: list[list[Cell]]) -> str:
    """A row of one cell is a box around ordinary paragraphs. It parts the rows above from those below."""
    lines = []
    for is_box, group in groupby(filter(None, rows), lambda row: len(row) == 1 and not row[0].column):
        part = list(group)
        if is_box:
            lines += [f"\n{row[0].text}\n" for row in part]
            continue
        plain = [[replace(cell, text=_cell_text(cell.text)) for cell in row] for row in part]
        for row, line in zip(part, grid_lines(plain), strict=True):
            # Word marks the same page break in every cell of a row.
            lines.append(_PAGE_BREAK + line if any(_PAGE_BREAK in cell.text for cell in row) else line)
    return "\n".join(filter(None, lines))
