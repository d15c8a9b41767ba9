"""What a careful copyist leaves out of a quote, or puts back in order, without changing what it says."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex

RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
LEADER = re.compile(r"(?:[.·…_] ?){2,}|…")
STRUCK = re.compile(r"\[struck out: [^\]]*\]")
FOOTNOTE_MARK = regex.compile(
    rf"""
    # A raised number after a short word or number is a power (m², 10⁶). After a word, a price or a year it is a mark.
    (?<= \p{{L}}{{3}} | \p{{Lu}}{{2}} | \p{{L}}{{2}}\) | [.,;:!?%”’"\]] | \w[ ] | [$€£]\d+ | \d{{3}} | \d[.,]\d\d )
    [{RAISED_DIGITS}]{{1,3}} (?: ,[ ]?[{RAISED_DIGITS}]{{1,3}} )* (?! [\w{RAISED_DIGITS}] )
    | \[\^\w{{1,12}}\] | (?<= \p{{L}}{{3}} | [.,;][ ]? ) \[\d{{1,3}}\] | [†‡]
    # In plain text, a mark is an ordinary number stuck to a word's comma or full stop.
    | (?<= \p{{Ll}}{{4}}[.,;] ) \d{{1,3}} (?= \s+\D | \s*$ )
    """,
    regex.VERBOSE,
)
_SPEAKER = re.compile(r"^(?:[\[(]?[\d:.]{4,12}[\])]? )?([^\W\d][^\n:|]{0,39}?)(?: [\[(][\d:.]{4,12}[\])])?: ", re.M)
_MOST_INTERJECTIONS, _MOST_WORDS_INTERJECTED = 4, 10
_CELL_GAP = re.compile(r" \| |\t| {3,}|(?:\. ?){3,}")
_MOST_WRAPPED_LINES = 2


class WrappedRow(NamedTuple):
    """A table's row, some of whose cells run on in the lines below it."""

    start: int
    line: str
    overflow: list[str]
    end: int


def optional_parts(text: str) -> Iterator[tuple[int, int]]:
    """Where the footnote marks, struck-out words, dot leaders and other speakers' interjections are."""
    for mark in (*FOOTNOTE_MARK.finditer(text), *STRUCK.finditer(text)):
        yield mark.span()
    for leader in LEADER.finditer(text):
        yield leader.span()
        yield leader.start() + 1, leader.end()  # its first dot may be a full stop
    yield from _interjections(text)


def _interjections(text: str) -> Iterator[tuple[int, int]]:
    """From the end of a turn to where the same speaker goes on, if the others said only a few words."""
    turns = list(_SPEAKER.finditer(text))
    for index, turn in enumerate(turns):
        following = turns[index + 1 : index + 2 + _MOST_INTERJECTIONS]
        for other, after in pairwise([*following, None]):
            if other and other[1] == turn[1]:
                yield following[0].start(), other.end()
                break
            if not (other and after) or len(text[other.end() : after.start()].split()) > _MOST_WORDS_INTERJECTED:
                break


def wrapped_rows(text: str) -> Iterator[WrappedRow]:
    lines = list(re.finditer(r"^.*$", text, re.M))
    cells = [_CELL_GAP.split(line[0].strip()) for line in lines]
    for index, line in enumerate(lines):
        overflow: list[str] = []
        for below in range(index + 1, min(index + 1 + _MOST_WRAPPED_LINES, len(lines))):
            if len(cells[below]) >= len(cells[index]) or not any(cells[below]):
                break
            overflow = [*overflow, *filter(None, cells[below])]
            yield WrappedRow(line.start(), line[0], overflow, lines[below].end())
