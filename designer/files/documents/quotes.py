"""Find a quote in a document. Typography may differ; words and numbers may not."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from designer.files.documents.document import Document
from designer.files.documents.folding import fold

_ELLIPSIS = re.compile(r"\[?(?:…|\. ?\. ?\.)\]?")
_NUMBER = re.compile(r"(?:(?<![\w%)])[-−–])?\d+")
_DECIMALS = re.compile(r"(?<=\d\.)\d+")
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
    quote = quote.strip()
    # A quote that stops in mid-sentence is often given a full stop.
    for wording in dict.fromkeys((quote, quote.strip("\"'“”‘’«» ").strip(".,;:…。 "))):
        if not any(character.isalnum() for character in wording):
            return None
        for ranges in _candidates(document, wording):
            if found := _own_words(document, ranges, _numbers(wording)):
                return found
    return None


def _candidates(document: Document, quote: str) -> Iterator[list[Range]]:
    text, wanted = document.folded.text, fold(quote)
    if not wanted:
        return
    for start in _occurrences(text, wanted):
        yield [(start, start + len(wanted))]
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
    if before.isdigit() or after.isdigit():  # a footnote's number may touch a word
        return before.isdigit() and after.isdigit()
    return all(letter.isalpha() and ord(letter) < _FIRST_UNSPACED_SCRIPT for letter in (before, after))


def _numbers(text: str) -> list[str]:
    return [re.sub("[−–]", "-", number) for number in _NUMBER.findall(unicodedata.normalize("NFKC", text))]
