"""What is laid over a PDF page: form fields, typed notes, comments and stamps. The caller holds the pdfium lock."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from designer.formats.documents import marks
from designer.formats.documents.boxes import Area
from designer.formats.documents.document import Omission
from designer.formats.documents.embedded import is_small

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD_FIELD = 1 << 13
_NOT_READ = {
    raw.FPDF_ANNOT_STAMP: "stamp",
    raw.FPDF_ANNOT_INK: "ink drawing",
    raw.FPDF_ANNOT_WATERMARK: "watermark",
    raw.FPDF_ANNOT_FILEATTACHMENT: "attachment",
    **dict.fromkeys(
        (raw.FPDF_ANNOT_SOUND, raw.FPDF_ANNOT_MOVIE, raw.FPDF_ANNOT_SCREEN, raw.FPDF_ANNOT_RICHMEDIA), "recording"
    ),
    raw.FPDF_ANNOT_THREED: "embedded object",
}


@dataclass
class Annotations:
    entries: list[tuple[str, Area]] = field(default_factory=list)  # words that show on the page, and where
    strikes: list[Area] = field(default_factory=list)  # lines through words
    pictures: list[Area] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)


def page_annotations(page: pdfium.PdfPage) -> Annotations:
    found = Annotations()
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, index)
        try:
            if annotation and not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
                _add(found, annotation, page.formenv.raw if page.formenv else None)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
    return found


def _add(found: Annotations, annotation: Any, form: Any) -> None:
    kind, edges = raw.FPDFAnnot_GetSubtype(annotation), raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, edges)
    (left, right), (top, bottom) = sorted((edges.left, edges.right)), sorted((-edges.top, -edges.bottom))
    contents = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if kind == raw.FPDF_ANNOT_WIDGET and form and _is_signature(annotation, form):
        if raw.FPDFAnnot_HasKey(annotation, b"V"):
            found.omissions.append(Omission("digital signature", minor=True))
    elif kind == raw.FPDF_ANNOT_WIDGET and form and _is_button(annotation, form):
        if is_small((right - left, bottom - top)):
            found.omissions.append(Omission("button", minor=True))
        else:  # a notice, or a signature or photo in a form. pdfium draws what it shows, but won't say
            found.pictures.append(Area(left, top, right, bottom))
    elif kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT):
        if text := contents if kind == raw.FPDF_ANNOT_FREETEXT else _field_value(annotation, form):
            found.entries.append((text, Area(left, top, right, bottom)))
    elif kind in _NOT_READ:
        found.omissions.append(Omission(_NOT_READ[kind], name=contents[:60]))
    elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
        found.comments += [contents] if contents else []
        for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation) * (kind == raw.FPDF_ANNOT_STRIKEOUT)):
            raw.FPDFAnnot_GetAttachmentPoints(annotation, index, corners := raw.FS_QUADPOINTSF())
            xs, level = (corners.x1, corners.x2, corners.x3, corners.x4), -(corners.y1 + corners.y3) / 2
            found.strikes.append(Area(min(xs), level, max(xs), level))


def _is_signature(widget: Any, form: Any) -> bool:
    return bool(raw.FPDFAnnot_GetFormFieldType(form, widget) == raw.FPDF_FORMFIELD_SIGNATURE)


def _is_button(widget: Any, form: Any) -> bool:
    return bool(raw.FPDFAnnot_GetFormFieldType(form, widget) == raw.FPDF_FORMFIELD_PUSHBUTTON)


def _field_value(widget: Any, form: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    state = _string(raw.FPDFAnnot_GetStringValue, widget, b"AS")
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON) or (kind < 0 and state):
        ticked = state != "Off" if state else raw.FPDFAnnot_IsChecked(form, widget)
        return marks.TICKED if ticked else marks.UNTICKED
    if kind < 0:  # merging PDFs often keeps the fields and loses the form that lists them
        return _string(raw.FPDFAnnot_GetStringValue, widget, b"V")
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if chosen := [index for index in options if raw.FPDFAnnot_IsOptionSelected(form, widget, index)]:
            return ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, index) for index in chosen)
    elif raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD_FIELD:
        return ""
    return _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)


def _string(get: Callable[..., int], *arguments: Any) -> str:
    """pdfium is asked twice: for the length, then for the text."""
    buffer = ctypes.create_string_buffer(max(size := get(*arguments, None, 0), 2))
    get(*arguments, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())
