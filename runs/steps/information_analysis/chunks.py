"""Cut documents into parts that a model can read in one request."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from designer.errors import UserError
from designer.formats.documents import Document
from designer.formats.documents.document import natural_cut
from designer.llm.tokens import estimate_tokens
from designer.llm.types import Model
from runs.steps.cited_answer import prompt_tokens, unnumbered
from runs.steps.information_analysis import prompts
from runs.steps.sources import Source

# A model with a huge context still overlooks more of a long text than of a short one.
_LARGEST, _LARGEST_FOR_A_SMALL_MODEL, _SMALLEST = 12_000, 700, 100
_SCHEMA_AND_HEADINGS = 250


@dataclass(frozen=True)
class Chunk:
    source: Source
    part: Document  # its pages keep their numbers; the first and the last may be partial

    @property
    def pages(self) -> list[int]:
        return [page.number for page in self.part.pages]

    @property
    def prompt(self) -> str:
        text = "\n".join(filter(None, [self.part.pages[0].heading, self.part.text.strip()]))
        return f"From {self.source.name}:\n\n{unnumbered(text)}"

    def halves(self) -> list["Chunk"]:
        size = len(self.part.text)
        middle = natural_cut(self.part.text, size // 3, size * 2 // 3)
        return list(_between(self.source, self.part, [middle, size]))


def instruction_tokens(model: Model) -> int:
    return min(400, model.context_tokens // 20)


def chunk_tokens(model: Model, intent: str) -> int:
    """The same for every run with this intent, so that the cuts fall in the same places and saved notes fit."""
    taken = estimate_tokens(prompts.READ + intent) + instruction_tokens(model) + _SCHEMA_AND_HEADINGS
    if (room := prompt_tokens(model) - taken) < _SMALLEST:
        raise UserError(
            f"The intent leaves no room for any text in {model.name}'s context of {model.context_tokens:,} tokens. "
            "Shorten it, move long material into the text or the documents, or use a model with a larger context."
        )
    return min(room, _LARGEST_FOR_A_SMALL_MODEL if model.small else _LARGEST)


def cut(source: Source, tokens: int) -> list[Chunk]:
    text, start, ends = source.document.text, 0, []
    while start < len(text):
        size = tokens * 4
        while (needed := estimate_tokens(text[start : start + size])) > tokens:
            size = min(size, len(text) - start) * tokens // needed
        start = len(text) if start + size >= len(text) else natural_cut(text, start + size * 3 // 4, start + size)
        ends.append(start)
    return list(_between(source, source.document, ends))


def _between(source: Source, document: Document, ends: list[int]) -> Iterator[Chunk]:
    """`ends` are positions in the document's text."""
    pages = [page for page in document.pages if page.text]
    starts = [0, *accumulate(len(page.text) + len(document.separator) for page in pages)]
    for start, end in zip([0, *ends], ends, strict=False):
        indexes = range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1))
        sliced = (replace(pages[i], text=pages[i].text[max(0, start - starts[i]) : end - starts[i]]) for i in indexes)
        if kept := [page for page in sliced if page.text.strip()]:
            yield Chunk(source, replace(document, pages=kept))
