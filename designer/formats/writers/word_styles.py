"""How a Word file looks. All of it is in styles, so that a reader can restyle the file in Word."""

from datetime import UTC, datetime
from typing import Any

from docx import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Pt, RGBColor

_FONT, _CODE_FONT = "Calibri", "Consolas"
_INK, _ACCENT, _MUTED, _RULE, _TINT = "1F2430", "1F3A5F", "5B6472", "C9CFD8", "EEF1F5"
_HEADING_POINTS = (20, 15, 12.5, 11, 11, 11)
LIST_INDENT = 400  # in twentieths of a point, as are all of Word's own measures


def element(xml: str) -> Any:
    """`xml` starts with a tag that has a space after its name, where the namespaces go."""
    return parse_xml(xml.replace(" ", f" {nsdecls('w', 'r')} ", 1))


def new_document() -> Any:
    document = Document()
    properties = document.core_properties
    properties.author = properties.last_modified_by = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    for mode in document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(f"{{{mode.nsmap['w']}}}val", "15")  # or Word opens it in Compatibility Mode
    section = document.sections[0]
    section.page_width, section.page_height = Cm(21), Cm(29.7)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Cm(2.2)
    _text_styles(document.styles)
    _table_style(document.styles)
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    footer._p.append(element('<w:fldSimple w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))
    return document


def _text_styles(styles: Any) -> None:
    _set(styles["Normal"], 11, _INK, after=8).paragraph_format.line_spacing = 1.1
    for level, points in enumerate(_HEADING_POINTS, 1):
        _set(styles[f"Heading {level}"], points, _ACCENT, before=14, after=8 if level == 1 else 4).font.italic = False
    _set(styles["Footer"], 9, _MUTED)
    for name in ("List Bullet", "List Number", "List Continue"):
        for suffix in ("", " 2", " 3"):
            _set(styles[name + suffix], 11, _INK, after=6)

    def added(name: str, kind: WD_STYLE_TYPE = WD_STYLE_TYPE.PARAGRAPH) -> Any:
        style = styles.add_style(name, kind, builtin=name.islower())  # Word knows its own by these names
        style.style_id = name.title().replace(" ", "")
        if kind == WD_STYLE_TYPE.PARAGRAPH:
            style.base_style = styles["Normal"]
        return style

    _set(added("Table Text"), 9.5, _INK).paragraph_format.line_spacing = 1
    _set(added("Table Heading"), 9.5, _ACCENT).font.bold = True
    _set(added("Source"), 9.5, _MUTED, after=2)
    _decorated(added("Code Block"), f'<w:shd w:val="clear" w:color="auto" w:fill="{_TINT}"/>')
    _set(styles["Code Block"], 9.5, _INK, after=8, font=_CODE_FONT)
    line = f'w:val="single" w:space="8" w:color="{_RULE}"'
    _set(_decorated(styles["Quote"], f'<w:pBdr ><w:left w:sz="18" {line}/></w:pBdr>'), 11, _MUTED, after=8)
    styles["Quote"].paragraph_format.left_indent = Cm(0.6)
    _set(_decorated(added("Rule"), f'<w:pBdr ><w:bottom w:sz="6" {line}/></w:pBdr>'), 2, _INK, after=10)
    _set(added("After Table"), 4, _INK, after=2)

    added("Code", WD_STYLE_TYPE.CHARACTER).font.name = _CODE_FONT
    link = added("Hyperlink", WD_STYLE_TYPE.CHARACTER).font
    link.underline, link.color.rgb = True, RGBColor.from_string("1A56B0")
    _set(added("footnote text"), 8.5, _MUTED, after=3).paragraph_format.line_spacing = 1
    cited = added("footnote reference", WD_STYLE_TYPE.CHARACTER).font
    cited.superscript, cited.color.rgb = True, RGBColor.from_string(_ACCENT)


def _set(style: Any, points: float, colour: str, *, before: int = 0, after: int = 0, font: str = _FONT) -> Any:
    style.element.get_or_add_rPr()._remove_rFonts()  # a theme's font would win over ours
    style.font.name, style.font.size, style.font.color.rgb = font, Pt(points), RGBColor.from_string(colour)
    style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before), Pt(after)
    return style


def _decorated(style: Any, xml: str) -> Any:
    """Call it before setting any spacing: Word wants borders and shading first."""
    style.element.get_or_add_pPr().insert(0, element(xml))
    return style


def _table_style(styles: Any) -> None:
    lines = "".join(
        f'<w:{side} w:val="single" w:sz="4" w:space="0" w:color="{_RULE}"/>' for side in ("top", "bottom", "insideH")
    )
    padding = {"top": 50, "left": 90, "bottom": 50, "right": 90}
    margins = "".join(f'<w:{side} w:w="{width}" w:type="dxa"/>' for side, width in padding.items())
    styles.element.append(
        element(
            '<w:style w:type="table" w:customStyle="1" w:styleId="ReportTable"><w:name w:val="Report Table"/>'
            f'<w:basedOn w:val="TableNormal"/><w:tblPr><w:tblBorders>{lines}</w:tblBorders>'
            f'<w:tblCellMar>{margins}</w:tblCellMar></w:tblPr><w:tblStylePr w:type="firstRow"><w:tcPr>'
            f'<w:shd w:val="clear" w:color="auto" w:fill="{_TINT}"/></w:tcPr></w:tblStylePr></w:style>'
        )
    )


def new_numbering(document: Any, *, ordered: bool, start: int) -> int:
    """Each list gets its own, so that each counts from its own start."""
    numbering = document.part.numbering_part.element
    number = max(map(int, numbering.xpath("w:abstractNum/@w:abstractNumId")), default=0) + 1
    levels = "".join(
        f'<w:lvl w:ilvl="{level}"><w:start w:val="{start}"/><w:numFmt w:val="{"decimal" if ordered else "bullet"}"/>'
        f'<w:lvlText w:val="{f"%{level + 1}." if ordered else "•–"[level % 2]}"/><w:lvlJc w:val="left"/>'
        f'<w:pPr><w:ind w:left="{LIST_INDENT * (level + 1)}" w:hanging="{LIST_INDENT - 60}"/></w:pPr></w:lvl>'
        for level in range(9)
    )
    numbering.insert(0, element(f'<w:abstractNum w:abstractNumId="{number}">{levels}</w:abstractNum>'))
    return int(numbering.add_num(number).numId)
