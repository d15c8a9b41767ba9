"""Find a quote in a document. Typography may differ; words and numbers may not."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from designer.formats.documents.document import Document, Page
from designer.formats.documents.folding import fold
from designer.formats.documents.tidying import FOOTNOTE_MARK, LEADER, RAISED_DIGITS, STRUCK

_ELLIPSIS = re.compile(r"\[?(?:…|\. ?\. ?\.)\]?")
_NUMBER = re.compile(r"(?:(?<![\w%)])[-−–])?\d+")
_DECIMALS = re.compile(r"(?<=\d\.)\d+")
# Normalising would run these into the digit before them: 10⁶ is not 106, and 1½ is not 11/2.
_SET_APART = re.compile(rf"(?<=\d)(?=[{RAISED_DIGITS}⁺⁻₀-₉¼-¾⅐-⅞])|(?<=[{RAISED_DIGITS}₀-₉])(?=\d)")
_LONG_QUOTE = 60
_SHORTEST_PART = 8  # of a quote in several parts; a shorter one could be found anywhere
_LONGEST_GAP = 600  # what an ellipsis, or a page's footer and the next one's header, may hide
_FIRST_UNSPACED_SCRIPT = 0x0E00  # from Thai on, a word's edge can't be told from its neighbours

Range = tuple[int, int]


class Span(NamedTuple):
    page: int
    start: int
    end: int
    place: int  # of the page in the document's list


@dataclass(frozen=True)
class Found:
    text: str  # the document's own words, on one line
    page: int  # where they start
    spans: tuple[Span, ...] = field(default=(), compare=False)


def find_quote(document: Document, quote: str) -> Found | None:
    for search in (find_all, _shortened, _tidied, _rejoined):
        for wording in _wordings(quote):
            if found := next(search(document, wording), None):
                return _with_its_strike(document, found)
    return None


def _with_its_strike(document: Document, found: Found) -> Found:
    """Words that are struck out must not be shown as a quote that still holds."""
    first, last = found.spans[0], found.spans[-1]
    start, end = first.start, last.end
    for struck in STRUCK.finditer(document.pages[first.place].text):
        start = struck.start() if struck.start() < start < struck.end() else start
    for struck in STRUCK.finditer(document.pages[last.place].text):
        end = struck.end() if struck.start() < end < struck.end() else end
    if (start, end) == (first.start, last.end):
        return found
    return _whole(document, _spans(document, first.place, start, last.place, end))


def find_all(document: Document, words: str) -> Iterator[Found]:
    """Every place that has these very words, in order."""
    wanted, numbers = fold(words), _numbers(words)
    for start in _occurrences(document.folded.text, wanted) if wanted else ():
        if found := _own_words(document, [(start, start + len(wanted))], numbers):
            yield found


def _wordings(quote: str) -> list[str]:
    """A quote that stops in mid-sentence is often given a full stop."""
    wordings = dict.fromkeys((quote.strip(), quote.strip().strip("\"'“”‘’«» ").strip(".,;:…。 ")))
    return [wording for wording in wordings if any(map(str.isalnum, wording)) and fold(wording)]


def _shortened(document: Document, quote: str) -> Iterator[Found]:
    """With an ellipsis for some words, or without what stands between two pages."""
    for ranges in _with_gaps(document, quote):
        if found := _own_words(document, ranges, _numbers(quote)):
            yield found


def _tidied(document: Document, quote: str) -> Iterator[Found]:
    """Without footnote marks, dot leaders or interjections. What is found has them, as the document does."""
    quote = LEADER.sub(" ", quote)
    wanted = fold(quote)
    for start in _occurrences(document.folded.text, wanted[:2]) if wanted else ():
        for ranges in _skipping(document, wanted, start):
            if found := _own_words(document, ranges, _numbers(quote)):
                first, last = found.spans[0], found.spans[-1]
                yield _whole(document, _spans(document, first.place, first.start, last.place, last.end))


def _skipping(document: Document, wanted: str, start: int) -> Iterator[list[Range]]:
    """The ways to read `wanted` from `start` on, passing over optional parts."""
    text, optional = document.folded.text, document.folded.optional_parts
    ways: list[tuple[int, int, list[Range]]] = [(start, 0, [])]
    tried = set()
    while ways:
        position, done, ranges = ways.pop()
        reach = position + Prefix.similarity(wanted[done:], text[position : position + len(wanted) - done])
        if done + reach - position == len(wanted):
            yield [*ranges, (position, reach)]
            continue
        for begin, end in optional[bisect_left(optional, (position, 0)) : bisect_left(optional, (reach + 1, 0))]:
            if (state := (end, done + begin - position)) not in tried and state[1]:
                tried.add(state)
                ways.append((*state, [*ranges, (position, begin)] if begin > position else ranges))


def _rejoined(document: Document, quote: str) -> Iterator[Found]:
    """A table's row in which what ran on to the next line is back in its cell."""
    wanted = fold(quote)
    for index, row in document.folded.wrapped_rows:
        if not all(fold(cell).strip(".") in wanted for cell in row.overflow):
            continue
        rest = quote
        for cell in row.overflow:
            places = (found for wording in _wordings(cell) for found in find_all(_alone(rest), wording))
            if not (span := next((found.spans[0] for found in places if found.spans[0].start), None)):
                break
            rest = f"{rest[: span.start]} {rest[span.end :]}"
        else:
            in_line = (found for wording in _wordings(rest) for found in _tidied(_alone(row.line), wording))
            if found := next(in_line, None):
                yield _whole(document, _spans(document, index, row.start + found.spans[0].start, index, row.end))


def _alone(text: str) -> Document:
    return Document("txt", [Page(1, text)])


def _whole(document: Document, spans: list[Span]) -> Found:
    return Found(_text_of(document, spans), spans[0].page, tuple(spans))


def _with_gaps(document: Document, quote: str) -> Iterator[list[Range]]:
    text, wanted = document.folded.text, fold(quote)
    parts = [folded for part in _ELLIPSIS.split(quote) if (folded := fold(part))]
    if len(parts) > 1 and min(map(len, parts)) >= _SHORTEST_PART:
        for start in _occurrences(text, parts[0]):
            if ranges := _in_order(text, parts, start):
                yield ranges
    if len(wanted) >= 2 * _SHORTEST_PART:
        yield from _around_page_breaks(document, wanted)


def _occurrences(text: str, wanted: str) -> Iterator[int]:
    start = -1
    while (start := text.find(wanted, start + 1)) >= 0:
        yield start


def _in_order(text: str, parts: list[str], position: int) -> list[Range]:
    ranges = []
    for part in parts:
        start = text.find(part, position, position + _LONGEST_GAP + len(part))
        if start < 0:
            return []
        position = start + len(part)
        ranges.append((start, position))
    return ranges


def _around_page_breaks(document: Document, wanted: str) -> Iterator[list[Range]]:
    """A sentence that runs on to the next page, quoted without the footer and header in between."""
    text = document.folded.text
    for edge in document.folded.page_ends[:-1] if document.own_pages else ():
        start = text.rfind(wanted[:_SHORTEST_PART], max(0, edge - _LONGEST_GAP - len(wanted)), edge)
        if start < 0:
            continue
        shared = Prefix.similarity(wanted[:-_SHORTEST_PART], text[start:edge])
        # The footer may begin with the very letters that the sentence goes on with.
        for length in range(shared, max(_SHORTEST_PART, shared - 4) - 1, -1):
            rest = text.find(wanted[length:], edge, edge + _LONGEST_GAP + len(wanted))
            if rest >= 0:
                yield [(start, start + length), (rest, rest + len(wanted) - length)]


def _own_words(document: Document, ranges: list[Range], numbers: list[str]) -> Found | None:
    """None unless the place holds the quote's whole words and numbers: "able to pay" is not in "unable to pay"."""
    parts, exact = [], []
    for start, end in ranges:
        (first, begin), (last, stop) = document.folded.place(start), document.folded.place(end - 1)
        opening, closing, stop = document.pages[first].text, document.pages[last].text, stop + 1
        if begin and opening[begin].isdigit() and _NUMBER.match(opening, begin - 1):
            begin -= 1  # a minus sign belongs to its number
        exact.append(_text_of(document, _spans(document, first, begin, last, stop)))
        if decimals := _DECIMALS.match(closing, stop):  # the copyist took a decimal point for a full stop
            stop = decimals.end()
        if end - start >= _LONG_QUOTE:  # too long to match by chance, so a clipped word is made whole
            while _inside_word(opening, begin) and opening[begin].isalpha():
                begin -= 1
            while _inside_word(closing, stop) and closing[stop].isalpha():
                stop += 1
        if _inside_word(opening, begin) or _inside_word(closing, stop):
            return None
        parts.append(_spans(document, first, begin, last, stop))
    if _numbers(" ".join(exact)) != numbers:
        return None
    spans = tuple(span for part in parts for span in part)
    return Found(" … ".join(_text_of(document, part) for part in parts), spans[0].page, spans)


def _spans(document: Document, first: int, begin: int, last: int, stop: int) -> list[Span]:
    return [
        Span(page.number, begin if index == first else 0, stop if index == last else len(page.text), index)
        for index, page in enumerate(document.pages[first : last + 1], first)
    ]


def _text_of(document: Document, spans: list[Span]) -> str:
    text = document.separator.join(document.pages[span.place].text[span.start : span.end] for span in spans)
    return " ".join(text.split())


def _inside_word(text: str, position: int) -> bool:
    if not 0 < position < len(text):
        return False
    if re.search(r"\d[.,]\d", text[max(0, position - 2) : position + 2]):
        return True
    before, after = text[position - 1], text[position]
    if after in RAISED_DIGITS and FOOTNOTE_MARK.match(text, position):
        return False
    if before.isdigit() or after.isdigit():  # a footnote's number may touch a word
        return before.isdigit() and after.isdigit()
    return all(letter.isalpha() and ord(letter) < _FIRST_UNSPACED_SCRIPT for letter in (before, after))


def _numbers(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", _SET_APART.sub(" ", text))
    return [re.sub("[−–]", "-", number) for number in _NUMBER.findall(plain)]
