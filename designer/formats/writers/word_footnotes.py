"""Word's own footnotes, which python-docx can't write."""

from typing import Any

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import XmlPart

from designer.formats.writers.word_styles import element

_RAISED = '<w:rPr><w:rStyle w:val="FootnoteReference"/></w:rPr>'
OWN_NUMBER = f"<w:r>{_RAISED}<w:footnoteRef/></w:r>"
BETWEEN_REFERENCES = f"<w:r>{_RAISED}<w:t>,</w:t></w:r>"  # or notes 1 and 2 would read as 12
_RULES = {-1: "separator", 0: "continuationSeparator"}


def reference(number: int) -> str:
    return f'<w:r>{_RAISED}<w:footnoteReference w:id="{number}"/></w:r>'


def add_footnotes(document: Any, notes: list[str]) -> None:
    """Each note is the XML of its paragraphs. They are numbered from 1."""
    rules = "".join(
        f'<w:footnote w:type="{kind}" w:id="{number}"><w:p><w:pPr><w:spacing w:after="0"/></w:pPr>'
        f"<w:r><w:{kind}/></w:r></w:p></w:footnote>"
        for number, kind in _RULES.items()
    )
    written = "".join(f'<w:footnote w:id="{number}">{note}</w:footnote>' for number, note in enumerate(notes, 1))
    root = element(f"<w:footnotes >{rules}{written}</w:footnotes>")
    part = XmlPart(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, root, document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    named = "".join(f'<w:footnote w:id="{number}"/>' for number in _RULES)
    # The schema fixes the order of the settings.
    document.settings.element.xpath("w:compat")[0].addprevious(element(f"<w:footnotePr >{named}</w:footnotePr>"))
