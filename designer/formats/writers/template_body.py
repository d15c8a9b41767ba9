"""Markdown, tables and charts inside someone else's Word file, in that file's own styles where it has them."""

import re
import secrets
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from typing import Any

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.oxml.ns import qn
from docx.parts.numbering import NumberingPart

from designer.formats.writers.content import Content
from designer.formats.writers.word import body_xml
from designer.formats.writers.word_styles import element, new_document

_SECRET = secrets.token_hex(8)  # so that no value can pose as a marker
_MARKER = re.compile(rf"{_SECRET}:(\d+):")
_TEXT, _PARAGRAPH, _TABLE, _VALUE = map(qn, ("w:t", "w:p", "w:tbl", "w:val"))


def marker(number: int) -> str:
    """Stands in the text for that one of the `blocks`."""
    return f"{_SECRET}:{number}:"


def add_content(document: Any, blocks: Sequence[Content], ending: Content) -> None:
    """Each block goes below the paragraph that has its marker, or in its place if there is nothing else in it."""
    body = document.element.body
    _mend_emptied(body)
    if not (blocks or ending):
        return
    _have_numbering(document)
    for text in [each for each in body.iter(_TEXT) if _MARKER.search(each.text or "")][::-1]:
        paragraph = next(text.iterancestors(_PARAGRAPH))
        for number in _MARKER.findall(text.text)[::-1]:
            for made in _elements(document, blocks[int(number)])[::-1]:
                paragraph.addnext(made)
        text.text = _MARKER.sub("", text.text)
        kept = paragraph.iter(*map(qn, ("w:sectPr", "w:drawing", "w:pict", "w:br")))
        if not "".join(each.text or "" for each in paragraph.iter(_TEXT)).strip() and next(kept, None) is None:
            paragraph.getparent().remove(paragraph)
    for made in _elements(document, ending) if ending else ():
        body.insert_element_before(made, "w:sectPr")


def _mend_emptied(body: Any) -> None:
    """Word refuses a table with no rows and a cell with no paragraph, which a loop over no rows leaves."""
    for table in list(body.iter(_TABLE)):
        if next(table.iter(qn("w:tr")), None) is None:
            table.getparent().remove(table)
    for cell in body.iter(qn("w:tc")):
        if not len(cell) or cell[-1].tag in (_TABLE, qn("w:tcPr")):
            cell.append(element("<w:p />"))


def _have_numbering(document: Any) -> None:
    if all(each.reltype != RELATIONSHIP_TYPE.NUMBERING for each in document.part.rels.values()):
        name, root = PackURI("/word/numbering.xml"), element("<w:numbering />")
        part = NumberingPart(name, CONTENT_TYPE.WML_NUMBERING, root, document.part.package)
        document.part.relate_to(part, RELATIONSHIP_TYPE.NUMBERING)


def _elements(document: Any, content: Content) -> list[Any]:
    made = [element(xml) for xml in body_xml(document, content)]
    style_id = cache(lambda ours: _style_id(document.styles.element, ours))
    for each in made:
        for use in each.iter(*map(qn, ("w:pStyle", "w:rStyle", "w:tblStyle"))):
            use.set(_VALUE, style_id(use.get(_VALUE)))
    return made


def _style_id(styles: Any, ours: str) -> str:
    """Styles are matched by name, since Word translates their ids. One that is missing is added, in the file's font."""
    style = _our_styles().get_by_id(ours)
    for theirs in styles.style_lst:
        if (theirs.name_val or "").casefold() == style.name_val.casefold():
            return str(theirs.styleId)
    added = deepcopy(style)
    unwanted = ["w:numPr", "w:link", "w:next", *([] if "Code" in ours else ["w:rFonts"])]
    for setting in list(added.iter(*map(qn, unwanted))):
        setting.getparent().remove(setting)
    if added.basedOn_val:
        added.basedOn_val = _style_id(styles, added.basedOn_val)
    added.styleId = f"{ours}Added" if styles.get_by_id(ours) is not None else ours
    styles.append(added)
    return str(added.styleId)


@cache
def _our_styles() -> Any:
    return new_document().styles.element
