"""One PDF page's own text: its words, tables, form fields and comments. The caller holds the pdfium lock."""

import re
from bisect import bisect_left, bisect_right
from contextlib import closing
from dataclasses import dataclass

import pypdfium2 as pdfium

from designer.formats.documents import marks
from designer.formats.documents.aligned_tables import Continuity
from designer.formats.documents.boxes import Area, Box, around
from designer.formats.documents.document import Omission
from designer.formats.documents.embedded import is_small
from designer.formats.documents.layout import reading_order
from designer.formats.documents.pdf_annotations import page_annotations
from designer.formats.documents.pdf_graphics import Graphics, page_graphics
from designer.formats.documents.pdf_ticks import drawn_ticks
from designer.formats.documents.pdf_words import LINE_END_HYPHEN, page_words
from designer.formats.documents.ruled_tables import with_ruled_tables

_ENTRY_HEIGHT = 11  # points, of a line typed into a field


@dataclass(frozen=True)
class OwnText:
    text: str
    omissions: list[Omission]
    graphics: Graphics
    characters_over: dict[Area, int]  # how much of the text lies over each picture


def own_text(page: pdfium.PdfPage, continuity: Continuity) -> OwnText:
    graphics, annotations = page_graphics(page), page_annotations(page)
    graphics.pictures += annotations.pictures
    with closing(page.get_textpage()) as characters:
        words = page_words(characters, exact=not graphics.has_invisible_text)
    directions = sorted(words.by_direction.items(), key=lambda each: len(each[1]), reverse=True) or [(0, [])]
    turns, main = directions[0]
    over = {area: _characters_in(area.turned(turns), main) for area in graphics.pictures}
    omissions = annotations.omissions + _drawings(graphics, main, turns)
    if words.in_own_order:
        texts = [words.in_own_order, *(text for text, _ in annotations.entries)]
    else:
        rules = [rule.turned(turns) for rule in graphics.rules]
        _mark_struck(main, [*rules, *(line.turned(turns) for line in annotations.strikes)])
        entries = [(text, area.turned(turns)) for text, area in annotations.entries]
        if not turns:
            entries += drawn_ticks(graphics.small, main, [area for _, area in entries])
        main = _with_entries(main, entries)
        for index, area in enumerate(graphics.pictures if main else ()):
            if not over[area] and not is_small(area.size):
                main.append(Box.block(picture_place(index), area.turned(turns)))
        width = max(page.get_width(), 1)
        texts = [reading_order(with_ruled_tables(main, rules, continuity), width, continuity)] if main else []
        texts += [reading_order(boxes, width, Continuity()) for _, boxes in directions[1:]]
    text = "\n\n".join([*texts, *(f"Comment: {comment}" for comment in annotations.comments)])
    text = text.replace(LINE_END_HYPHEN, "-").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return OwnText(text, omissions, graphics, over)


def picture_place(index: int) -> str:
    """Stands in the text where a picture does, until the picture's words take its place."""
    return f"\ufffc{index}\ufffc"


def without_places(text: str) -> str:
    return re.sub(r"\n*\ufffc\d+\ufffc", "", text).strip()


def _characters_in(area: Area, words: list[Box]) -> int:
    return sum(len(word.text) for word in words if area.holds(word))


def _drawings(graphics: Graphics, words: list[Box], turns: int) -> list[Omission]:
    """Charts and figures that are made of shapes. Their labels are text, and are read."""
    reason = "only its labels are text"
    if (bars := graphics.bars()) and not all(_characters_in(bar.turned(turns), words) for bar in bars):
        return [Omission("chart", reason, minor=is_small(around(bars).size))]
    if not graphics.curved:
        return []
    if is_small((sum(area.size[0] * area.size[1] for area in graphics.curved), 1)):
        return [Omission("small drawing", minor=True)]
    return [Omission("drawing", reason)]


def _mark_struck(words: list[Box], rules: list[Area]) -> None:
    """A line through the middle of some words that ends where they do."""
    ordered = sorted(words, key=lambda word: word.middle)
    middles = [word.middle for word in ordered]
    done: set[Box] = set()
    for rule in rules:
        level = (rule.top + rule.bottom) / 2
        near = ordered[bisect_left(middles, level - 8) : bisect_right(middles, level + 8)] if rule.size[1] < 2.5 else []
        struck = [
            word
            for word in near
            if -0.12 < (level - word.middle) / word.height < 0.2
            and min(rule.right, word.right) - max(rule.left, word.left) > (word.right - word.left) * 0.6
            and word not in done
        ]
        struck.sort(key=lambda word: word.left)
        if any(re.search(r"\w", word.text) for word in struck):
            first, last = struck[0], struck[-1]
            if first.left - rule.left < first.height * 0.6 > rule.right - last.right:
                opening, closing = marks.struck("\0").split("\0")
                first.text = opening + first.text
                last.text += closing
                done.update(struck)


def _with_entries(words: list[Box], entries: list[tuple[str, Area]]) -> list[Box]:
    """Each field's value follows the word to its left, in place of the line that was left for it."""
    for text, area in entries:
        top = area.top if area.size[1] > 3 * _ENTRY_HEIGHT else (area.top + area.bottom - _ENTRY_HEIGHT) / 2
        right = min(area.right, area.left + len(text) * _ENTRY_HEIGHT)
        entry = Box(text, area.left, top, right, top + _ENTRY_HEIGHT)
        words = [word for word in words if word.text.strip("_.") or not area.holds(word)]
        before = [word for word in words if word.left < entry.left and area.top - 2 < word.middle < area.bottom + 2]
        label = min(before, key=lambda word: (abs(word.middle - entry.middle) // 4, -word.left), default=None)
        if label:
            entry.top, entry.bottom = label.top, label.bottom
        words.insert(words.index(label) + 1 if label else len(words), entry)
    return words
