"""What a PDF page draws besides text: pictures, straight lines and drawings. The caller holds the pdfium lock."""

import ctypes
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from designer.formats.documents.boxes import Area, around, touching_groups
from designer.formats.documents.embedded import is_rule

_THICKEST_RULE, _SHORTEST_RULE = 2.5, 3
_DEEPEST_NESTING = 15
_MOST_PATHS, _MOST_SEGMENTS, _MOST_TILES = 20_000, 2_000, 500
_ROUNDED_BOX_POINTS = 16  # four corners; a path with more points off the straight is a drawing

Point = tuple[float, float]


@dataclass
class Graphics:
    pictures: list[Area] = field(default_factory=list)
    rules: list[Area] = field(default_factory=list)
    curved: list[Area] = field(default_factory=list)
    blocks: list[Area] = field(default_factory=list)  # filled rectangles
    paths: int = 0
    has_invisible_text: bool = False  # as a scanner's own OCR lays over its picture

    def bars(self) -> list[Area]:
        """Rectangles of one width and several lengths that stand apart on one line, as in a bar chart."""
        for quarters in (0, 3):
            standing: dict[tuple[int, int], list[Area]] = defaultdict(list)
            for block in self.blocks:
                turned = block.turned(quarters)
                standing[round(turned.bottom), round(turned.size[0])].append(block)
            for bars in standing.values():
                if (
                    len({round(bar.turned(quarters).top) for bar in bars}) >= 3
                    and len(touching_groups(bars[:50], -1)) >= 3
                ):
                    return bars
        return []


def page_graphics(page: pdfium.PdfPage) -> Graphics:
    found = Graphics()
    items = (raw.FPDFPage_GetObject(page.raw, index) for index in range(raw.FPDFPage_CountObjects(page.raw)))
    for item, kind, outer in _flattened(items, pdfium.PdfMatrix(), 0):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            found.has_invisible_text |= raw.FPDFTextObj_GetTextRenderMode(item) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            found.pictures.append(_bounds(item, outer))
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            found.paths += 1
            if found.paths <= _MOST_PATHS:
                _add_path(found, item, outer)
    # Printer drivers cut one picture into strips.
    tiles = touching_groups(found.pictures, 0.5) if len(found.pictures) <= _MOST_TILES else [found.pictures]
    found.pictures = [area for area in map(around, tiles) if not is_rule(area.size)]
    return found


def _flattened(
    items: Iterator[Any], outer: pdfium.PdfMatrix, depth: int
) -> Iterator[tuple[Any, int, pdfium.PdfMatrix]]:
    for item in items:
        if (kind := raw.FPDFPageObj_GetType(item)) != raw.FPDF_PAGEOBJ_FORM:
            yield item, kind, outer
        elif depth < _DEEPEST_NESTING:
            inner = (raw.FPDFFormObj_GetObject(item, index) for index in range(raw.FPDFFormObj_CountObjects(item)))
            yield from _flattened(inner, _matrix(item).multiply(outer), depth + 1)


def _matrix(item: Any) -> pdfium.PdfMatrix:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(item, matrix)
    return pdfium.PdfMatrix.from_raw(matrix)


def _bounds(item: Any, outer: pdfium.PdfMatrix) -> Area:
    edges = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(item, *edges)
    left, bottom, right, top = outer.on_rect(*(edge.value for edge in edges))
    return Area(left, -top, right, -bottom)


def _add_path(found: Graphics, path: Any, outer: pdfium.PdfMatrix) -> None:
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    if (count := raw.FPDFPath_CountSegments(path)) > _MOST_SEGMENTS:
        found.curved.append(_bounds(path, outer))
        return
    slanted = 0
    for points in _outlines(path, count, _matrix(path).multiply(outer)):
        sides = [_spanning(pair) for pair in pairwise(points)]
        slanted += (off := sum(min(side.size) > 0.5 for side in sides))
        if stroked.value:
            found.rules += [side for side in sides if min(side.size) <= 0.5 and max(side.size) >= _SHORTEST_RULE]
        if filled.value and not off:
            whole = _spanning(points)
            if min(whole.size) > _THICKEST_RULE:
                found.blocks.append(whole)
            elif max(whole.size) >= _SHORTEST_RULE:
                found.rules.append(whole)
    if slanted > _ROUNDED_BOX_POINTS or (slanted >= 3 and slanted >= count - 2):
        found.curved.append(_bounds(path, outer))


def _outlines(path: Any, count: int, matrix: pdfium.PdfMatrix) -> list[list[Point]]:
    outlines: list[list[Point]] = []
    x, y = ctypes.c_float(), ctypes.c_float()
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not outlines or raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO:
            outlines.append([])
        across, up = matrix.on_point(x.value, y.value)
        outlines[-1].append((across, -up))
    return outlines


def _spanning(points: tuple[Point, ...] | list[Point]) -> Area:
    xs, ys = zip(*points, strict=True)
    return Area(min(xs), min(ys), max(xs), max(ys))
