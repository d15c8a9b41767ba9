"""PPTX: a slide is a page, with its tables, charts, diagrams, pictures and speaker's notes."""

import zipfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import pptx
from lxml import etree
from pptx.exc import PythonPptxError
from pptx.shapes.group import GroupShape

from designer.errors import UserError
from designer.formats.documents import marks
from designer.formats.documents.document import Document, Page
from designer.formats.documents.embedded import Embedded
from designer.formats.documents.equations import equation_text
from designer.formats.documents.grids import Cell, grid_lines
from designer.formats.documents.list_numbers import formatted
from designer.formats.documents.office import (
    Element,
    Package,
    attribute,
    chart_text,
    crop_of,
    drawing_text,
    number,
    size_of,
    tag,
)

_NUMBER_FORMS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"}


def read(path: Path, name: str) -> Document:
    try:
        with zipfile.ZipFile(path) as archive:
            Package(archive, name).check_whole(r"ppt/.*\.xml")  # python-pptx holds every part at once
        with path.open("rb") as stream:
            slides = list(pptx.Presentation(stream).slides)
    except UserError:
        raise
    except Exception:  # python-pptx lets through whatever zipfile, zlib and lxml raise
        raise UserError(f"{name} is damaged, and can't be opened as a PowerPoint file. Save it again.") from None
    embedded = Embedded()
    return Document("pptx", [_page(index, slide, embedded) for index, slide in enumerate(slides, 1)])


def _page(index: int, slide: Any, embedded: Embedded) -> Page:
    try:
        blocks = list(_Slide(slide, embedded).blocks())
    except (AttributeError, KeyError, ValueError, PythonPptxError, etree.XMLSyntaxError):  # a part is missing or bad
        return Page(index, "", unread="it is damaged")
    return embedded.page(index, "\n\n".join(block.strip() for block in blocks if block.strip()))


class _Slide:
    def __init__(self, slide: Any, embedded: Embedded) -> None:
        self.slide, self.embedded = slide, embedded

    def blocks(self) -> Iterator[str]:
        root = self.slide.element
        yield "[Hidden slide]" if root.get("show") in ("0", "false") else ""
        yield from self.shapes(self.slide.shapes, self.slide.shapes.title)
        # python-pptx passes over shapes that come in two versions, such as any with an equation.
        for choice in root.iterfind(".//{*}AlternateContent/{*}Choice"):
            if tag(choice.getparent().getparent()) in ("spTree", "grpSp"):
                yield from map(self.shape, choice)
        for fill in root.iterfind("{*}cSld/{*}bg//{*}blipFill"):
            yield self.picture(fill, "background", None)
        notes = self.slide.notes_slide.notes_text_frame if self.slide.has_notes_slide else None
        if notes is not None and (text := _paragraphs(notes._txBody)).strip():
            yield f"Notes: {text}"
        for relation in self.slide.part.rels.values():
            if relation.reltype.endswith("/comments"):
                for comment in self.xml(relation.rId):
                    yield f"Comment: {comment.findtext('{*}text') or drawing_text(comment)}"

    def shapes(self, shapes: Any, title: Any = None) -> Iterator[str]:
        for shape in sorted(shapes, key=lambda shape: (shape != title, shape.top or 0, shape.left or 0)):
            if attribute(shape.element.find("*/{*}cNvPr"), "hidden") in ("1", "true"):
                yield self.embedded.omit("hidden shape", name=shape.name, minor=True)
            elif isinstance(shape, GroupShape):
                yield from self.shapes(shape.shapes)
            else:
                text = self.shape(shape.element)
                yield f"# {text}" if shape == title and text.strip() else text

    def shape(self, shape: Element) -> str:
        about = shape.find("*/{*}cNvPr")
        name = attribute(about, "descr") or attribute(about, "name")
        if (table := shape.find(".//{*}tbl")) is not None:
            return "\n".join(grid_lines([list(_cells(row)) for row in table.iterfind("{*}tr")]))
        if (chart := shape.find(".//{*}chart")) is not None:
            return chart_text(self.xml(attribute(chart, "id"))) or self.embedded.omit("chart", name=name)
        if (diagram := shape.find(".//{*}relIds")) is not None:
            return drawing_text(self.xml(attribute(diagram, "dm")))
        if any(tag(each) in ("videoFile", "audioFile") for each in shape.iterfind("*/{*}nvPr/*")):
            return self.embedded.omit("recording", name=name)
        if tag(shape) in ("graphicFrame", "contentPart"):
            return self.embedded.omit("embedded object", name=name)
        pictures = (self.picture(fill, name, shape.find(".//{*}xfrm/{*}ext")) for fill in shape.iter("{*}blipFill"))
        return "\n".join([*map(_paragraphs, shape.iter("{*}txBody")), *pictures])

    def picture(self, fill: Element, name: str, extent: Element | None) -> str:
        reference = attribute(fill.find("{*}blip"), "embed")
        content = self.slide.part.related_part(reference).blob if reference else None
        return self.embedded.picture(content, name, size_of(extent), crop_of(fill))

    def xml(self, reference: str) -> Element:
        return etree.fromstring(self.slide.part.related_part(reference).blob, etree.XMLParser(resolve_entities=False))


def _cells(row: Element) -> Iterator[Cell]:
    for column, cell in enumerate(row.iterfind("{*}tc")):
        if cell.get("hMerge") not in ("1", "true"):
            text = "".join(map(_paragraphs, cell.iterfind("{*}txBody")))
            yield Cell(text, column, number(cell, "gridSpan", 1), cell.get("vMerge") in ("1", "true"))


def _paragraphs(body: Element) -> str:
    lines, counts = [], dict[int, int]()
    for paragraph in body.iterfind("{*}p"):
        text = "".join(_shown("".join(map(_run_text, runs)), *look) for look, runs in groupby(paragraph, _look))
        if text.strip():
            level, numbered = number(paragraph.find("{*}pPr"), "lvl"), paragraph.find("{*}pPr/{*}buAutoNum")
            counts = {each: count for each, count in counts.items() if each < level + (numbered is not None)}
            if numbered is not None:
                counts[level] = counts.get(level, number(numbered, "startAt", 1) - 1) + 1
                text = f"{_label(counts[level], attribute(numbered, 'type'))} {text}"
        lines.append(text)
    return "\n".join(lines)


def _label(count: int, scheme: str) -> str:
    written = formatted(count, _NUMBER_FORMS.get(scheme[:7], "decimal"))
    return f"({written})" if "ParenBoth" in scheme else f"{written})" if "ParenR" in scheme else f"{written}."


def _look(run: Element) -> tuple[int, bool]:
    properties = run.find("{*}rPr")
    return number(properties, "baseline"), attribute(properties, "strike") in ("sngStrike", "dblStrike")


def _run_text(run: Element) -> str:
    if (equation := run.find(".//{*}oMath")) is not None:
        return equation_text(equation)
    text = "\n" if tag(run) == "br" else run.findtext("{*}t") or ""
    font = attribute(run.find("{*}rPr/{*}sym"), "typeface") or "symbol"
    return "".join(marks.symbols(font, each) if "\uf020" <= each <= "\uf0ff" else each for each in text)


def _shown(text: str, baseline: int, is_struck: bool) -> str:
    text = marks.raised(text) if baseline > 0 else marks.lowered(text) if baseline < 0 else text
    return marks.struck(text) if is_struck else text
