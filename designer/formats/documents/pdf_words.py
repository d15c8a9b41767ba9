"""A PDF page's words, from pdfium's characters and their places. The caller holds the pdfium lock."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from designer.formats.documents import marks
from designer.formats.documents.boxes import Area, Box
from designer.formats.documents.layout import RIGHT_TO_LEFT

LINE_END_HYPHEN = "\x02"  # pdfium's mark, which it writes without the line break
_GONE = "\uffff"  # holds the place of a character that has joined another, so that pdfium's indexes stay right
_WORD = re.compile(r"[^\s\x02\uffff][^\s\x02]*\x02?|\x02")
_ACCENTS = dict(
    zip(
        "`´ˆ^˜~¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{re.escape(''.join(_ACCENTS))}]")
_LONGEST_SHIFTED_WORD = 8
_WIDEST_LETTER_GAP = 0.6  # of a line's height


@dataclass
class Words:
    by_direction: dict[int, list[Box]]  # by quarter turns; each box is placed as if its words stood upright
    # The layout assumes lines that run left to right. For other writing, pdfium's own order is the better one.
    in_own_order: str = ""


@dataclass(slots=True)
class _Word:
    box: Box
    baseline: float
    turns: int
    ends_shifted: bool  # pdfium then starts a new word, even for a comma


def page_words(characters: pdfium.PdfTextPage, *, exact: bool) -> Words:
    """`exact` is False for the text that a scanner has laid over its picture, whose sizes and places are rough."""
    handle = characters.raw
    # One by one, because the text that pdfium gives in bulk may leave some out, and then the indexes are off.
    codes = (raw.FPDFText_GetUnicode(handle, index) for index in range(characters.count_chars()))
    drawn = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    drawn = re.sub("[\uf020-\uf0ff]", lambda sign: _symbol(handle, sign), _with_accents_joined(handle, drawn))
    words, upright_columns = [], 0
    for word, turns in _words(handle, drawn):
        first, last = (_place(handle, index, turns) for index in (word.start(), word.end() - 1))
        text, main, left, right = word[0], word.start(), min(first.left, last.left), max(first.right, last.right)
        if abs(last.top - first.top) > 2 * first.size[1]:
            upright_columns += len(text)
        elif exact and len(text) > 1 and (abs(last.bottom - first.bottom) > 0.5 or re.search(r"\d", text)):
            text, main = _with_shifts(handle, word, turns)
            first = _place(handle, main, turns)
        box = Box(text.replace(_GONE, ""), left, first.top, right, first.bottom)
        words.append(_Word(box, _baseline(handle, main, turns), turns, ends_shifted=text[-1] != word[0][-1]))
    by_direction: dict[int, list[Box]] = {}
    for each in _with_shifted_words(words) if exact else words:
        by_direction.setdefault(each.turns, []).append(each.box)
    if upright_columns + len(RIGHT_TO_LEFT.findall(drawn)) > len(drawn) / 5:
        return Words(by_direction, drawn.replace(_GONE, "").replace("\r\n", "\n").replace(LINE_END_HYPHEN, "-\n"))
    return Words(by_direction)


def _words(handle: Any, drawn: str) -> Iterator[tuple[re.Match[str], int]]:
    """pdfium puts no space between cells of one digit each, however far apart: 0, 0 and 5 would be 005."""
    for word in _WORD.finditer(drawn):
        turns, edges = _turns(handle, word.start()), list(word.span())
        if len(word[0]) > 1 and _GONE not in word[0] and (len(word[0]) < 5 or re.search(r"\d", word[0])):
            places = pairwise(_place(handle, index, turns) for index in range(*word.span()))
            edges[1:1] = [
                index
                for index, (before, place) in enumerate(places, word.start() + 1)
                if place.left - before.right > place.size[1] * _WIDEST_LETTER_GAP
            ]
        for start, end in pairwise(edges):
            if part := _WORD.match(drawn, start, end):
                yield part, turns


def _turns(handle: Any, index: int) -> int:
    return int(round(raw.FPDFText_GetCharAngle(handle, index) / (math.pi / 2)) % 4)


def _place(handle: Any, index: int, turns: int) -> Area:
    """With the page turned so that this character stands upright."""
    edges = raw.FS_RECTF()
    raw.FPDFText_GetLooseCharBox(handle, index, ctypes.byref(edges))
    area = Area(edges.left, -edges.top, edges.right, -edges.bottom)
    area = area.turned(turns) if turns else area
    return area if area.bottom >= area.top + 1 else area._replace(bottom=area.top + 1)


def _baseline(handle: Any, index: int, turns: int) -> float:
    x, y = ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetCharOrigin(handle, index, x, y)
    return (-y.value, -x.value, y.value, x.value)[turns]


def _symbol(handle: Any, sign: re.Match[str]) -> str:
    name = ctypes.create_string_buffer(256)
    raw.FPDFText_GetFontInfo(handle, sign.start(), name, len(name), None)
    font = re.search(r"(?i)(symbol|w[ie][nb]g?dings)[ -]?([23]?)", name.value.decode("latin-1"))
    return marks.symbols(" ".join(font.groups()).strip(), sign[0]) if font else sign[0]


def _with_accents_joined(handle: Any, drawn: str) -> str:
    """Typesetters draw “ê” as an e with a circumflex placed over it, before or after."""
    letters = list(drawn)
    for accent in _ACCENT.finditer(drawn):
        at = accent.start()
        turns = _turns(handle, at)
        mark = _place(handle, at, turns)
        for index in (at - 1, at + 1, at - 2, at + 2, at - 3, at + 3):
            if 0 <= index < len(letters) and letters[index].isalpha() and letters[index] not in _ACCENTS:
                base = _place(handle, index, turns)
                joined = unicodedata.normalize("NFC", letters[index].replace("ı", "i") + _ACCENTS[accent[0]])
                if base.left < (mark.left + mark.right) / 2 < base.right and base.touches(mark, 0) and len(joined) == 1:
                    letters[index], letters[at] = joined, _GONE
                    _close_up(handle, letters, min(at, index), max(at, index), turns)
                    break
    return "".join(letters)


def _close_up(handle: Any, letters: list[str], first: int, last: int, turns: int) -> None:
    """Takes out the spaces that pdfium has guessed from the jumps to an accent and back."""
    for index in range(max(first - 2, 1), min(last + 3, len(letters) - 1)):
        if letters[index].isspace() and raw.FPDFText_IsGenerated(handle, index) == 1:
            sides = (range(index - 1, max(index - 6, -1), -1), range(index + 1, min(index + 6, len(letters))))
            near = [next((each for each in side if letters[each].strip(f" \r\n{_GONE}")), index) for side in sides]
            before, after = (_place(handle, each, turns) for each in near)
            if abs(after.left - before.right) < before.size[1] * 0.1:
                letters[index] = _GONE


def _shift(rise: float, height: float, beside: float) -> Callable[[str], str] | None:
    """`rise` is how far some text stands above the baseline of its neighbour, whose height is `beside`."""
    if 0.4 < height / beside < 1.05 and 0.15 < rise / beside < 0.65:
        return marks.raised
    if 0.4 < height / beside < 0.9 and 0.06 < -rise / beside < 0.4:
        return marks.lowered
    return None


def _with_shifts(handle: Any, word: re.Match[str], turns: int) -> tuple[str, int]:
    """The word with its superscripts and subscripts, and the index of a character that stands on the line."""
    indexes = [index for index in range(*word.span()) if word.string[index] != _GONE]
    levels = {index: _baseline(handle, index, turns) for index in indexes}
    if max(levels.values()) - min(levels.values()) < 0.5:
        return word[0], word.start()
    parts = [list(part) for _, part in groupby(indexes, lambda index: round(levels[index], 1))]
    heights = {part[0]: _place(handle, part[0], turns).size[1] for part in parts}
    worded = {part[0]: any(word.string[index].isalnum() for index in part) for part in parts}
    main = max(heights, key=lambda index: (worded[index], round(heights[index]), levels[index]))
    text = ""
    for part in parts:
        shift = _shift(levels[main] - levels[part[0]], heights[part[0]], heights[main]) or str
        text += shift("".join(word.string[index] for index in part))
    return text, main


def _with_shifted_words(words: list[_Word]) -> list[_Word]:
    """Superscripts and subscripts that pdfium has made words of their own."""
    kept: list[_Word] = []
    after_shift = False
    for word, following in zip(words, [*words[1:], None], strict=False):
        box, last, shifted = word.box, kept[-1] if kept else None, False
        for other in (last, following) if len(box.text) <= _LONGEST_SHIFTED_WORD else ():
            if other and other.turns == word.turns and box.height < other.box.height * 0.9:
                gap = box.left - other.box.right if other is last else other.box.left - box.right
                shift = _shift(other.baseline - word.baseline, box.height, other.box.height)
                if shift and -0.3 < gap / other.box.height < 0.5:
                    box.text, box.top, box.bottom = shift(box.text), other.box.top, other.box.bottom
                    word.baseline, shifted = other.baseline, True
                    break
        touches = last and last.box.level_with(box) and abs(box.left - last.box.right) < box.height * 0.15
        ends_fraction = last and re.match(r"[⁰¹²³⁴-⁹][/⁄]\d", last.box.text[-1:] + box.text)
        if last and (ends_fraction or (touches and (shifted or after_shift))):
            last.box.text += box.text
            last.box.right = box.right
            after_shift = shifted or word.ends_shifted
        else:
            kept.append(word)
            after_shift = word.ends_shifted
    return kept
