"""What stands in a Word paragraph besides text: form fields, pictures, charts, diagrams and embedded files."""

import re

from designer.formats.documents import marks
from designer.formats.documents.embedded import Embedded, Size
from designer.formats.documents.office import (
    Element,
    Package,
    attribute,
    chart_text,
    crop_of,
    drawing_text,
    is_on,
    number,
    size_of,
    tag,
)

OBJECTS = {"blip", "imagedata", "chart", "relIds", "object", "control", "altChunk", "subDoc", "contentPart", "textpath"}
_POINTS = {"pt": 1, "in": 72, "cm": 28.35, "mm": 2.835, "px": 0.75}


def field_value(field: Element) -> str:
    """Of a tick box or a drop-down. A text field keeps its value in ordinary runs."""
    if (box := field.find("{*}checkBox")) is not None:
        state = box.find("{*}checked")
        return marks.TICKED if is_on(box.find("{*}default") if state is None else state) else marks.UNTICKED
    if (choices := field.find("{*}ddList")) is not None:
        entries = dict(enumerate(map(attribute, choices.iterfind("{*}listEntry"))))
        return entries.get(number(choices.find("{*}result"), default=number(choices.find("{*}default"))), "")
    return ""


def drawn_by_field(code: str) -> str:
    """The older kinds of equation and sign. Word draws them from the field's code, and stores no result."""
    if fraction := re.fullmatch(r"(?i)\s*EQ\s+\\f\s*\(\s*(\w+)\s*[,;]\s*(\w+)\s*\)\s*", code):
        return f" {fraction[1]}/{fraction[2]}"
    if equation := re.match(r"(?i)\s*EQ\s+(.+)", code):
        return marks.labelled("Word equation", equation[1].strip())
    if sign := re.match(r'(?i)\s*SYMBOL\s+(3[2-9]|[4-9]\d|[1-9]\d{2,3})\b(?:.*\\f\s*"([^"]+)")?', code):
        text, font = chr(int(sign[1])), sign[2] or ""
        return marks.symbols(font, text) if marks.is_symbol_font(font) else text
    return ""


def object_text(element: Element, package: Package, part: str, embedded: Embedded) -> str:
    """For one of `OBJECTS` in this part of the file."""
    reference = attribute(element, "embed") or attribute(element, "dm") or attribute(element, "id")
    target = package.related(part).get(reference)
    match tag(element):
        case "blip" | "imagedata":
            if not reference and not attribute(element, "link"):  # Word writes an empty one into text boxes
                return ""
            name, size = _frame(element)
            content = package.picture(target) if target else None
            return embedded.picture(content, name, size, crop_of(element.getparent()))
        case "chart":
            text = chart_text(package.parse(target, kept=False)) if target else ""
            return f"\n{text}\n" if text else embedded.omit("chart", name=_frame(element)[0])
        case "relIds":
            return f"\n{drawing_text(package.parse(target, kept=False))}\n" if target else embedded.omit("diagram")
        case "textpath":
            return marks.labelled("Watermark or WordArt", attribute(element, "string"))
        case "contentPart":
            return embedded.omit("ink drawing")
        case "altChunk" | "subDoc":
            return embedded.omit("inserted file", "open the document in Word and save it again")
    program = attribute(element.find("{*}OLEObject"), "ProgID")
    return embedded.omit("embedded object", name=program or attribute(element.find("{*}control"), "name"))


def _frame(element: Element) -> tuple[str, Size | None]:
    """The name and the size of the drawing around an element."""
    for frame in element.iterancestors("{*}inline", "{*}anchor", "{*}shape"):
        if tag(frame) == "shape":
            sides = re.findall(r"(?<![-\w])(?:width|height):(\d*\.?\d+)(pt|in|cm|mm|px)", attribute(frame, "style"))
            lengths = [float(length) * _POINTS[unit] for length, unit in sides]
            name = attribute(frame, "alt") or attribute(element, "title")
            return name, (lengths[0], lengths[1]) if len(lengths) == 2 else None
        about, extent = frame.find("{*}docPr"), frame.find("{*}extent")
        return attribute(about, "descr") or attribute(about, "name"), size_of(extent)
    return "", None
