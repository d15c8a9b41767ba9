"""Tick boxes that are drawn as shapes, as they are once a form has been printed to PDF."""

from designer.formats.documents import marks
from designer.formats.documents.boxes import Area, Box
from designer.formats.documents.pdf_graphics import Shape

_SMALLEST_SIDE = 7  # points; anything smaller is a bullet
_MOST_SHAPES = 600  # more is a drawing


def drawn_ticks(shapes: list[Shape], words: list[Box], fields: list[Area]) -> list[tuple[str, Area]]:
    """The sign for each box that has a label, and its place. A box under one of `fields` is read from the field."""
    frames = [shape for shape in shapes if _is_frame(shape)] if len(shapes) <= _MOST_SHAPES else []
    contents: dict[Area, list[Shape]] = {}
    for frame in frames:
        others = [shape for shape in shapes if shape.area.touches(frame.area, 1)]
        is_inner = any(_is_frame(each) and each.area.size[0] > frame.area.size[0] * 1.2 for each in others)
        is_in_grid = any(_is_frame(each) and not _is_centred(each.area, frame.area) for each in others)
        is_taken = any(area.touches(frame.area, -1) for area in (*contents, *fields))
        if is_inner or is_in_grid or is_taken or not _has_label(frame.area, words):
            continue
        layers = [each for each in others if _is_frame(each) and each.area.size[0] > frame.area.size[0] * 0.85]
        inside = [each for each in others if each not in layers and _is_centred(each.area, frame.area, 0.4)]
        is_hollow = any(each.stroked for each in layers) and not any(each.coloured for each in layers)
        if is_hollow or _is_tick(inside):  # otherwise it is a bullet, an icon or a chart's key
            contents[frame.area] = inside
    empty = [area.size[0] for area, inside in contents.items() if not inside]
    return [
        (marks.TICKED if inside else marks.UNTICKED, area)
        for area, inside in contents.items()
        # A dot or a scribble counts as a tick only where other boxes like this one are empty.
        if _is_tick(inside) or any(abs(side - area.size[0]) < 1 for side in empty)
    ]


def _is_frame(shape: Shape) -> bool:
    width, height = shape.area.size
    return min(width, height) >= _SMALLEST_SIDE and 0.85 < width / height < 1.18 and len(shape.outlines[0]) > 3


def _is_centred(inner: Area, outer: Area, tolerance: float = 0.15) -> bool:
    across, down = (inner[side] + inner[side + 2] - outer[side] - outer[side + 2] for side in (0, 1))
    return max(abs(across), abs(down)) / 2 < outer.size[0] * tolerance


def _has_label(area: Area, words: list[Box]) -> bool:
    """A word beside it, and none inside."""
    level = [word for word in words if area.top - 2 < word.middle < area.bottom + 2]
    return bool(level) and not any(area.holds(word) and word.text.strip("_.") for word in level)


def _is_tick(shapes: list[Shape]) -> bool:
    """Two strokes that cross, or one that goes down and then further up."""
    strokes = [points for shape in shapes if shape.stroked for points in shape.outlines]
    if len(strokes) == 1 and len(strokes[0]) == 3:
        (_, start), (_, turn), (_, end) = sorted(strokes[0])
        return end + 0.5 < start < turn
    return len(strokes) == 2 and all(
        len(points) == 2 and min(abs(one - other) for one, other in zip(*points, strict=True)) > 1 for points in strokes
    )
