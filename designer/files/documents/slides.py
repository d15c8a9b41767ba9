"""PPTX: a slide is a page, with its tables, charts, diagrams and speaker's notes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pptx
from lxml import etree
from pptx.exc import PythonPptxError
from pptx.shapes.group import GroupShape

from designer.errors import UserError
from designer.files.documents.document import Document, Page


def read(path: Path, name: str) -> Document:
    try:
        with path.open("rb") as stream:
            slides = list(pptx.Presentation(stream).slides)
    except Exception:  # python-pptx lets through whatever zipfile, zlib and lxml raise
        raise UserError(f"{name} is damaged, and can't be opened as a PowerPoint file. Save it again.") from None
    return Document("pptx", [_page(number, slide) for number, slide in enumerate(slides, 1)])


def _page(number: int, slide: Any) -> Page:
    try:
        blocks = [*_shapes(slide.shapes, slide.shapes.title), *_diagrams(slide)]
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    except (AttributeError, KeyError, ValueError, PythonPptxError):  # a part that it needs is missing or malformed
        return Page(number, "", unread="it is damaged")
    if notes is not None and notes.text.strip():
        blocks.append(f"Notes: {notes.text}")
    text = "\n\n".join(block.replace("\v", "\n").strip() for block in blocks if block.strip())
    only_pictures = not text and slide.element.find(".//{*}pic") is not None
    return Page(number, text, unread="it holds only pictures. Save the slides as a PDF" if only_pictures else "")


def _shapes(shapes: Any, title: Any = None) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape != title, shape.top or 0, shape.left or 0)):
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            text = shape.text_frame.text
            yield f"# {text}" if shape == title and text.strip() else text
        elif getattr(shape, "has_table", False):
            yield "\n".join(" | ".join(" ".join(cell.text.split()) for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield "\n".join(_chart(shape.chart.element))


def _chart(chart: Any) -> Iterator[str]:
    """From the XML, which is alike for every kind of chart; python-pptx knows only some kinds."""
    yield " ".join(chart.xpath(".//c:title//a:t/text()"))
    for series in chart.xpath(".//c:ser"):
        labels, values = (
            {point.get("idx"): point.findtext("{*}v") for point in series.xpath(f"(c:{one}|c:{other})//c:pt")}
            for one, other in (("cat", "xVal"), ("val", "yVal"))
        )
        points = ", ".join(f"{labels.get(index, '')} {value}".strip() for index, value in values.items())
        yield f"{' '.join(series.xpath('c:tx//c:v/text()')) or 'Series'}: {points}"


def _diagrams(slide: Any) -> Iterator[str]:
    for relation in slide.part.rels.values():
        if relation.reltype.endswith("/diagramData"):
            data = etree.fromstring(relation.target_part.blob, etree.XMLParser(resolve_entities=False, recover=True))
            paragraphs = () if data is None else data.iterfind(".//{*}p")
            yield "\n".join("".join(run.text or "" for run in each.iterfind(".//{*}t")) for each in paragraphs)
