"""Word files with true headings, lists, tables, links and footnotes.

The body is written as XML: python-docx's objects search the document on each call, which a long table can't afford.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from docx.enum.section import WD_ORIENT
from docx.opc.constants import RELATIONSHIP_TYPE
from markdown_it.tree import SyntaxTreeNode

from designer.errors import UserError
from designer.formats import markdown
from designer.formats.charts.figures import Chart
from designer.formats.citations import Citation, Footnote, Quoted, citations_in, replace_citations
from designer.formats.documents import page_ranges
from designer.formats.tables import Sheet, parse_number
from designer.formats.writers.content import Content, blocks, number_citations, rows_of, text_of
from designer.formats.writers.word_footnotes import BETWEEN_REFERENCES, OWN_NUMBER, add_footnotes, reference
from designer.formats.writers.word_styles import LIST_INDENT, element, new_document, new_numbering

NOT_IN_XML = re.compile("[\x00-\x08\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
LINE_END = re.compile("\r\n|[\n\r\x0b\x0c]")
_MOST_COLUMNS, _MOST_CELLS = 63, 100_000
_MOST_UPRIGHT_COLUMNS = 7
_LINE_CHARACTERS = (80, 120)  # upright, and landscape
_LEAST_GRANTED = 0.25  # or prose in a crowded table would get one word a line
_MOST_QUOTES_IN_A_NOTE = 3  # of those that may have nothing to do with its statement
_AS_FIGURES = '<w:ind w:right="160"/><w:jc w:val="right"/>'  # with a gap before the next column's words


@dataclass(frozen=True)
class _Look:
    style: str = ""
    bold: bool = False
    italic: bool = False
    struck: bool = False


_USUAL = _Look()


@dataclass(frozen=True)
class _Cell:
    text: str
    runs: str


def write_word(path: Path, content: Content, footnotes: Sequence[Footnote] = ()) -> None:
    """`footnotes` has the quotes of each citation, in order. Without them a footnote names only the document."""
    content, sources = number_citations(content)
    writer = _Writer(new_document(), footnotes)
    body = [xml for block in blocks(_numbered_in_order(content)) for xml in writer.block(block)]
    if writer.notes:
        add_footnotes(writer.document, writer.notes)
    if sources:
        body.append(_paragraph(_run("Sources"), "Heading2"))
    for source in sources:
        body.append(_paragraph(_run(source.name, _Look(bold=True)), "Source"))
        listed = writer.listed_at_the_end.get(source.id, ())
        body += [_paragraph(_run(f"{each.unit.title()} {each.page}: “{each.text}”"), "Source") for each in listed]
    section = writer.document.sections[0]
    if writer.most_columns > _MOST_UPRIGHT_COLUMNS:
        section.orientation = WD_ORIENT.LANDSCAPE
        section.page_width, section.page_height = section.page_height, section.page_width
    for xml in body:
        section._sectPr.addprevious(element(xml))
    writer.document.save(str(path))


def body_xml(document: Any, content: Content) -> list[str]:
    """Paragraphs and tables for a document that has a body already. A citation is the name of its document."""
    writer = _Writer(document, ())
    named: Content = [cited_by_name(piece) if isinstance(piece, str) else piece for piece in content]
    return [xml for block in blocks(named) for xml in writer.block(block)]


def cited_by_name(text: str) -> str:
    return replace_citations(text, lambda cited: markdown.escape(f"[{cited.name}]"))


def _numbered_in_order(content: Content) -> Content:
    """Each tag's number becomes its place among the tags, by which it finds its footnote after parsing."""
    places = count(1)
    return [
        replace_citations(piece, lambda cited: replace(cited, rank=next(places)).tag)
        if isinstance(piece, str) and citations_in(piece)
        else piece
        for piece in content
    ]


class _Writer:
    def __init__(self, document: Any, footnotes: Sequence[Footnote]) -> None:
        self.document = document
        self.most_columns = 0
        self._footnotes = dict(enumerate(footnotes, 1))
        self.notes: list[str] = []
        self.listed_at_the_end: dict[str, tuple[Quoted, ...]] = {}

    def block(self, node: SyntaxTreeNode | Sheet | Chart, style: str = "Normal", depth: int = 0) -> Iterator[str]:
        if isinstance(node, Chart):
            from designer.formats.writers.word_charts import chart_run

            yield _paragraph(chart_run(self.document, node), "Normal")
            return
        if isinstance(node, Sheet):
            rows = [node.header, *islice(node.rows, _MOST_CELLS // len(node.header) + 1)]
            yield from self._table([[_Cell(cell, _run(cell)) for cell in row] for row in rows], node.decimal_comma)
            return
        indent = f'<w:ind w:left="{LIST_INDENT * depth}"/>' if depth else ""
        match node.type:
            case "heading":
                properties = self.document.core_properties
                properties.title = properties.title or NOT_IN_XML.sub("", " ".join(text_of(node).split()))[:255]
                yield _paragraph(self._runs(node), f"Heading{node.tag[1]}")
            case "bullet_list" | "ordered_list":
                yield from self._list(node, depth)
            case "blockquote":
                for child in node.children:
                    yield from self.block(child, "Quote", depth)
            case "fence" | "code_block":
                yield _paragraph(_run(text_of(node)), "CodeBlock", indent)
            case "hr":
                yield _paragraph("", "Rule")
            case "table":
                yield from self._table([[_Cell(text_of(c), self._runs(c)) for c in row] for row in rows_of(node)])
            case _:
                yield _paragraph(self._runs(node), style, indent)

    def _list(self, node: SyntaxTreeNode, depth: int) -> Iterator[str]:
        ordered = node.type == "ordered_list"
        numbering = new_numbering(self.document, ordered=ordered, start=int(node.attrs.get("start", 1)))
        marker = f'<w:numPr><w:ilvl w:val="{min(depth, 8)}"/><w:numId w:val="{numbering}"/></w:numPr>'
        style = ("ListNumber" if ordered else "ListBullet") + ("", "2", "3")[min(depth, 2)]
        for item in node.children:
            rest = list(item.children)
            yield _paragraph(self._runs(rest.pop(0)) if rest and rest[0].type == "paragraph" else "", style, marker)
            for child in rest:
                yield from self.block(child, "ListContinue", depth + 1)

    def _runs(self, node: SyntaxTreeNode, look: _Look = _USUAL) -> str:
        match node.type:
            case "strong":
                look = replace(look, bold=True)
            case "em":
                look = replace(look, italic=True)
            case "s":
                look = replace(look, struck=True)
            case "code_inline":
                look = replace(look, style="Code")
            case "citation":
                return self._cite(node)
            case "link" | "image" if look.style != "Hyperlink":
                address = str(node.attrs.get("href") or node.attrs.get("src", ""))
                link = self.document.part.relate_to(address, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
                look = replace(look, style="Hyperlink")
                return f'<w:hyperlink r:id="{link}">{self._runs(node, look) or _run(address, look)}</w:hyperlink>'
        if node.children:
            return "".join(self._runs(child, look) for child in node.children)
        if node.next_sibling and node.next_sibling.type == "citation":
            # A mark follows its word closely, but close after a figure it would read as a power.
            return _run(re.sub(r"(?<=\d)\Z", "\xa0", text_of(node).rstrip(" ")), look)
        return _run(text_of(node), look)

    def _cite(self, node: SyntaxTreeNode) -> str:
        cited: Citation = node.meta["citations"][0]
        note = self._footnotes.get(cited.rank, Footnote())
        if note.match == "all" and len(note.quotes) > _MOST_QUOTES_IN_A_NOTE:
            self.listed_at_the_end[cited.id] = note.quotes
            words = (
                f", {page_ranges(each.page for each in note.quotes)}. No one quote matches this wording: see Sources."
            )
        else:
            quotes = "; ".join(f"{each.unit} {each.page}: “{each.text}”" for each in note.quotes)
            remark = {"closest": " (closest to this wording)", "all": " (all that was quoted from it)"}
            words = f", {quotes}{remark.get(note.match, '')}" if quotes else ""
        name = _run(f" {cited.name}", _Look(italic=True))
        self.notes.append(_paragraph(OWN_NUMBER + name + _run(words), "FootnoteText"))
        before = node.previous_sibling
        if before and before.type == "text" and not before.content.strip():
            before = before.previous_sibling
        return BETWEEN_REFERENCES * bool(before and before.type == "citation") + reference(len(self.notes))

    def _table(self, rows: list[list[_Cell]], decimal_comma: bool = False) -> Iterator[str]:
        if len(rows[0]) > _MOST_COLUMNS or (len(rows) - 1) * len(rows[0]) > _MOST_CELLS:
            raise UserError(
                f"A table in a Word file can have {_MOST_COLUMNS} columns and {_MOST_CELLS:,} cells at most. "
                "Use .xlsx, or make the table smaller with a Table step."
            )
        self.most_columns = max(self.most_columns, len(rows[0]))
        columns = [[cell.text for cell in column] for column in zip(*rows, strict=True)]
        weights = _widths(columns)
        shares = [weight / sum(weights) for weight in weights]
        aligns = [_AS_FIGURES if _holds_figures(column[1:], decimal_comma) else "" for column in columns]

        def written(number: int, row: list[_Cell]) -> str:
            style, keep = ("TableText", "") if number else ("TableHeading", "<w:keepNext/>")
            cells = "".join(
                f'<w:tc><w:tcPr><w:tcW w:w="{round(5000 * share)}" w:type="pct"/></w:tcPr>'
                f"{_paragraph(cell.runs, style, keep + align)}</w:tc>"
                for cell, share, align in zip(row, shares, aligns, strict=True)
            )
            # A row taller than a page must be free to break.
            whole = "<w:cantSplit/>" if all(len(cell.text) < 400 for cell in row) else ""
            return f"<w:tr><w:trPr>{whole}{'' if number else '<w:tblHeader/>'}</w:trPr>{cells}</w:tr>"

        grid = "".join(f'<w:gridCol w:w="{round(9400 * share)}"/>' for share in shares)
        yield (
            '<w:tbl ><w:tblPr><w:tblStyle w:val="ReportTable"/><w:tblW w:w="5000" w:type="pct"/>'
            f'<w:tblLook w:val="0420" w:firstRow="1"/></w:tblPr><w:tblGrid>{grid}</w:tblGrid>'
            f"{''.join(written(number, row) for number, row in enumerate(rows))}</w:tbl>"
        )
        yield _paragraph("", "AfterTable")  # Word joins two tables that touch


def _widths(columns: Sequence[Sequence[str]]) -> list[float]:
    """In characters. Each column gets its longest word, and those with long cells share the room that is left."""
    words = [min(24, max((len(word) for cell in column for word in cell.split()), default=1)) for column in columns]
    wanted = [min(45, sum(map(len, column)) / len(column)) for column in columns]
    extras = [max(0, want - word) for want, word in zip(wanted, words, strict=True)]
    left = _LINE_CHARACTERS[len(columns) > _MOST_UPRIGHT_COLUMNS] - sum(4 + word for word in words)
    granted = min(1, max(_LEAST_GRANTED, left / (sum(extras) or 1)))
    return [4 + word + granted * extra for word, extra in zip(words, extras, strict=True)]


def _holds_figures(cells: Sequence[str], decimal_comma: bool) -> bool:
    filled = [cell.strip("$€£¥% ") for cell in cells if cell.strip(" -–—")]
    are_codes = any(re.match(r"0\d", cell) for cell in filled)
    return bool(filled) and not are_codes and all(parse_number(cell, decimal_comma) is not None for cell in filled)


def _paragraph(runs: str, style: str, properties: str = "") -> str:
    return f'<w:p ><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{runs}</w:p>'


def _run(text: str, look: _Look = _USUAL) -> str:
    if not text:
        return ""
    opening = '<w:t xml:space="preserve">'
    written = escape(NOT_IN_XML.sub("\ufffd", text)).replace("\t", f"</w:t><w:tab/>{opening}")
    written = LINE_END.sub(f"</w:t><w:br/>{opening}", written)
    properties = f'<w:rStyle w:val="{look.style}"/>' if look.style else ""
    properties += "<w:b/>" * look.bold + "<w:i/>" * look.italic + "<w:strike/>" * look.struck
    return f"<w:r>{properties and f'<w:rPr>{properties}</w:rPr>'}{opening}{written}</w:t></w:r>"
