"""A PDF page's text, from pdfium's characters and their places. The caller holds the pdfium lock."""

import ctypes
import math
import re

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from designer.files.documents.layout import RIGHT_TO_LEFT, Box, reading_order

_LINE_END_HYPHEN = "\x02"  # pdfium's mark, which it writes without the line break
_WORD = re.compile(r"[^\s\x02]+\x02?|\x02")


def page_text(characters: pdfium.PdfTextPage, width: float) -> str:
    handle = characters.raw
    # One by one, because the text that pdfium gives in bulk may leave some out, and then the indexes are off.
    codes = (raw.FPDFText_GetUnicode(handle, index) for index in range(characters.count_chars()))
    drawn = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
    by_direction: dict[int, list[Box]] = {}
    upright_columns = 0
    for word in _WORD.finditer(drawn):
        turns = round(raw.FPDFText_GetCharAngle(handle, word.start()) / (math.pi / 2)) % 4
        first, last = (_place(handle, index, turns) for index in (word.start(), word.end() - 1))
        box = Box(word[0], min(first[0], last[0]), first[1], max(first[2], last[2]), first[3])
        upright_columns += len(word[0]) * (abs(last[1] - first[1]) > 2 * box.height)
        by_direction.setdefault(turns, []).append(box)
    if upright_columns + len(RIGHT_TO_LEFT.findall(drawn)) > len(drawn) / 5:
        # The layout assumes lines that run left to right. For other writing, pdfium's own order is the better one.
        text = drawn.replace("\r\n", "\n").replace(_LINE_END_HYPHEN, "-\n")
    else:
        directions = sorted(by_direction.values(), key=len, reverse=True)
        text = "\n\n".join(reading_order(words, width) for words in directions).replace(_LINE_END_HYPHEN, "-")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _place(handle: object, index: int, turns: int) -> tuple[float, float, float, float]:
    """Left, top, right and bottom, with the page turned so that this character stands upright."""
    edges = raw.FS_RECTF()
    raw.FPDFText_GetLooseCharBox(handle, index, ctypes.byref(edges))
    left, top, right, bottom = edges.left, -edges.top, edges.right, -edges.bottom
    for _ in range(turns):
        left, top, right, bottom = top, -right, bottom, -left
    return left, top, right, max(bottom, top + 1)
