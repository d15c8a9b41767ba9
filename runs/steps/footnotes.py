"""The quotes behind each citation in a text that is about to be written to a file.

A tag names only a document. Its quotes are found by the statement before it, among those that the run's steps cited.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from designer.formats.citations import Citation, Footnote, Quoted, split_citations
from runs.steps.terms import COMMON_WORDS, terms

_LONGEST_WHOLE_QUOTE = 400  # characters; a search cites passages of up to 1,000
_NEARLY_AS_CLOSE, _MOST_CLOSEST = 0.7, 3
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\Wa-z\d])|(?<=[。！？])")


@dataclass(frozen=True)
class _Statement:
    line: str  # the words of its line, up to the tag
    own: str  # the text since the tag before


@dataclass(frozen=True)
class _Support:
    statement: _Statement
    quotes: tuple[Quoted, ...]

    @cached_property
    def words(self) -> set[str]:
        return _telling(" ".join([self.statement.own, *(quote.text for quote in self.quotes)]))


def footnotes_for(texts: Iterable[str], results: Iterable[Mapping[str, Any]]) -> list[Footnote]:
    """One for each tag in `texts`, in order. `results` are the named values of the steps that have finished."""
    supports: dict[str, list[_Support]] = defaultdict(list)
    for result in results:
        for document, support in _supports(result):
            if support not in supports[document]:
                supports[document].append(support)
    return [_footnote(statement, supports[cited.id]) for text in texts for cited, statement in _statements(text)]


def _statements(text: str) -> Iterator[tuple[Citation, _Statement]]:
    line = own = ""
    for part in split_citations(text):
        if isinstance(part, Citation):
            yield part, _Statement(" ".join(re.findall(r"\w+", line)), own)
        elif worded := [each for each in part.splitlines() if re.search(r"\w", each)]:
            own = worded[-1]
            line = f"{line} {own}" if part.splitlines()[0] == own else own
        elif "\n" in part:
            line = ""


def _supports(result: Mapping[str, Any]) -> Iterator[tuple[str, _Support]]:
    """By the document's id. An agent step may have a field named like these values, which holds none."""
    sources, evidence = (
        [item for item in listed if isinstance(item, dict)] if isinstance(listed := result.get(name), list) else []
        for name in ("sources", "evidence")
    )
    by_rank = {source["rank"]: source for source in sources}
    quotes = [
        Quoted(item["quote"], item["page"], "slide" if by_rank[item["rank"]]["file_type"] == "pptx" else "page")
        for item in evidence
    ]
    if evidence and "quotes_by_citation" in result:
        for (cited, statement), places in zip(
            _statements(result["response"]), result["quotes_by_citation"], strict=False
        ):
            yield cited.id, _Support(statement, tuple(quotes[place] for place in places))
    else:
        for item, quote in zip(evidence, quotes, strict=True):
            yield by_rank[item["rank"]]["id"], _Support(_Statement("", ""), (quote,))


def _footnote(statement: _Statement, supports: list[_Support]) -> Footnote:
    said = _telling(statement.own)
    if same := _unchanged(statement, supports):
        return Footnote(_quotes(same, said))
    if len(every := _quotes(supports, said)) <= 1:
        return Footnote(every)
    if closest := _closest(said, [support.words for support in supports]):
        return Footnote(_quotes([supports[index] for index in closest], said), "closest")
    return Footnote(every, "all")


def _unchanged(statement: _Statement, supports: list[_Support]) -> list[_Support]:
    """A template may have put words in front of a step's answer."""
    same = [
        each for each in supports if each.statement.line and f" {statement.line}".endswith(f" {each.statement.line}")
    ]
    longest = max((len(each.statement.line) for each in same), default=0)
    return [each for each in same if len(each.statement.line) == longest]


def _closest(said: set[str], candidates: list[set[str]]) -> list[int]:
    """The places of those that share most with `said`, in order. A word that few of them have counts for more."""
    holding = Counter(word for words in candidates for word in words & said)
    scores = [sum(math.log(1 + len(candidates) / holding[word]) for word in words & said) for words in candidates]
    best = sorted(range(len(scores)), key=lambda index: -scores[index])[:_MOST_CLOSEST]
    return sorted(index for index in best if scores[index] and scores[index] >= _NEARLY_AS_CLOSE * scores[best[0]])


def _quotes(supports: list[_Support], said: set[str]) -> tuple[Quoted, ...]:
    quotes = dict.fromkeys(quote for support in supports for quote in support.quotes)
    return tuple(replace(quote, text=_excerpt(quote.text, said)) for quote in sorted(quotes, key=lambda it: it.page))


def _excerpt(quote: str, said: set[str]) -> str:
    """Of a long passage, the sentences that bear on the statement."""
    quote = re.sub(r"\.{4,}", "...", quote)
    sentences = _SENTENCE_END.split(quote)
    if len(quote) <= _LONGEST_WHOLE_QUOTE or not (closest := _closest(said, list(map(_telling, sentences)))):
        return quote
    first, last = closest[0], closest[-1] + 1
    return "… " * (first > 0) + " ".join(sentences[first:last]) + " …" * (last < len(sentences))


def _telling(text: str) -> set[str]:
    return set(terms(text)) - set(terms(COMMON_WORDS))
