"""What a PDF page draws besides text: pictures, straight lines and drawings. The caller holds the pdfium lock."""

import ctypes
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from designer.formats.documents.boxes import Area, around, touching_groups
from designer.formats.documents.embedded import is_rule

_THICKEST_RULE, _SHORTEST_RULE, _BROADEST_PEN = 2.5, 3, 6
_DEEPEST_NESTING = 15
_MOST_PATHS, _MOST_SEGMENTS, _MOST_TILES = 20_000, 2_000, 500
_ROUNDED_BOX_POINTS = 16  # four corners; a path with more points off the straight is a drawing
_LARGEST_TICK_BOX = 18

Point = tuple[float, float]


class Shape(NamedTuple):
    area: Area
    outlines: list[list[Point]]
    stroked: bool
    coloured: bool  # filled, and not with white or a pale tint


@dataclass
class Graphics:
    pictures: list[Area] = field(default_factory=list)
    rules: list[Area] = field(default_factory=list)
    curved: list[Area] = field(default_factory=list)
    blocks: list[Area] = field(default_factory=list)  # filled rectangles
    small: list[Shape] = field(default_factory=list)  # those that may be a tick box or its tick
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
    slanted, matrix = 0, _matrix(path).multiply(outer)
    outlines = _outlines(path, count, matrix)
    if outlines and max((area := _spanning([*chain(*outlines)])).size) <= _LARGEST_TICK_BOX:
        found.small.append(Shape(area, outlines, bool(stroked.value), bool(filled.value) and not _is_pale(path)))
    for points in outlines:
        sides = [_spanning(pair) for pair in pairwise(points)]
        slanted += (off := sum(min(side.size) > 0.5 for side in sides))
        if stroked.value:
            found.rules += _stroked_rules(sides, path, matrix)
        if filled.value and not off:
            whole = _spanning(points)
            if min(whole.size) > _THICKEST_RULE:
                found.blocks.append(whole)
            elif max(whole.size) >= _SHORTEST_RULE:
                found.rules.append(whole)
    if slanted > _ROUNDED_BOX_POINTS or (slanted >= 3 and slanted >= count - 2):
        found.curved.append(_bounds(path, outer))


def _stroked_rules(sides: list[Area], path: Any, matrix: pdfium.PdfMatrix) -> list[Area]:
    raw.FPDFPageObj_GetStrokeWidth(path, width := ctypes.c_float())
    if (pen := width.value * abs(matrix.d)) <= _BROADEST_PEN:
        return [side for side in sides if min(side.size) <= 0.5 and max(side.size) >= _SHORTEST_RULE]
    # Some typesetters shade a cell with one stroke of a pen as high as the cell, and draw its walls with short ones.
    walls = (side for side in sides if side.size[1] < 0.01 < side.size[0] <= _THICKEST_RULE)
    return [Area(side.left, side.top - pen / 2, side.right, side.top + pen / 2) for side in walls]


def _is_pale(path: Any) -> bool:
    *colours, opacity = (ctypes.c_uint() for _ in range(4))
    raw.FPDFPageObj_GetFillColor(path, *colours, opacity)
    return not opacity.value or min(colour.value for colour in colours) > 215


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
