"""Chooses the examples that go with each row: the checked rows that are most like it."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Self

import numpy as np

from designer.definition.columns import Column
from designer.definition.steps.batch_transform import BatchTransform
from designer.definition.values import fingerprint
from designer.llm.embeddings.sources import NoEmbeddings
from designer.wording import clipped, counted
from runs.steps.batch_transform.checked import Checked
from runs.steps.batch_transform.items import Example, Item
from runs.steps.batch_transform.prompts import Prompts
from runs.steps.contract.context import StepContext
from runs.steps.likeness import WordSpace, gist, nearest, spelling, wording

_ALONE, _IN_A_PACK = 5, 3  # examples a row. In a pack it also sees those of the other rows
_CANDIDATES = 50
_MOST_TOKENS = 1_000  # of one row's examples
_SHOWN_CHARACTERS = 800  # of an example's cells
_FEW_FOR_A_PACK = 20  # a full pack would bring about all of these anyway
# A small model is offered the choices that are near enough to include the right one this often, among the examples.
_COVERAGE = 0.9
_LEAST_TO_JUDGE_BY, _MOST_TO_JUDGE_BY = 20, 1_000
_FEW_CHOICES = 5
_RARE = 3  # examples that may share a cell


@dataclass
class _Narrowing:
    """How one column's choices are cut down for a row."""

    column: Column
    labels: Sequence[object]  # of each example
    margin: float  # how much less alike than the nearest example another may be, and still offer its choice
    unseen: set[str]  # choices that no example has, so nothing can be said against them

    def offered(self, places: Sequence[int], likeness: np.ndarray) -> list[str]:
        near = [self.labels[at] for at in places if likeness[at] >= likeness[places[0]] - self.margin]
        kept = {*list(dict.fromkeys(near))[:_FEW_CHOICES], *self.unseen}
        return [choice for choice in self.column.choices if choice in kept]


@dataclass
class ExampleBook:
    examples: list[Example]
    each: int
    context_tokens: int
    hides_own: bool
    identity: list[object]
    spellings: set[frozenset[str]] = field(default_factory=set)  # of the examples, for a batch that learns
    vectors: np.ndarray | None = None  # None if every request shows them all
    words: WordSpace | None = None  # in place of the embedding model
    narrowings: list[_Narrowing] = field(default_factory=list)

    @classmethod
    async def open(
        cls,
        step: BatchTransform,
        checked: list[Checked],
        rows: Iterable[list[str]],
        prompts: Prompts,
        size: int,
        ctx: StepContext,
    ) -> Self:
        """`rows` are the cells to be sent, `size` to a request. Tells `prompts` of examples that go with every one."""
        model = await ctx.model()
        written = [_written(each, prompts) for each in checked]
        room = _room(model.context_tokens)
        if long := sum(example.tokens > room for example in written):
            ctx.notice(
                f"“{step.label}” left out {counted(long, 'example')}, too long to go with a row for {model.name}."
            )
        checked = [each for each, example in zip(checked, written, strict=True) if example.tokens <= room]
        examples = _marked([example for example in written if example.tokens <= room], checked)
        identity: list[object] = [fingerprint([(each.cells, each.lines) for each in checked]), ctx.is_evaluation]
        book = cls(examples, _ALONE if size == 1 else _IN_A_PACK, model.context_tokens, ctx.is_evaluation, identity)
        if ctx.is_evaluation:
            ctx.notice(f"This is an evaluation, so “{step.label}” showed no row its own answer among the examples.")
        elif step.learn:
            book.spellings = {spelling(each.cells) for each in checked}
        few = min(_FEW_FOR_A_PACK, max(_ALONE, size))
        if len(examples) <= few and sum(example.tokens for example in examples) <= room:
            prompts.show_always(examples)
            ctx.note(f"Every request shows {counted(len(examples), 'example')}.", examples=len(examples))
        else:
            await book._place([gist(each.cells) for each in checked], () if ctx.options.rehearse else rows, step, ctx)
        return book

    async def _place(self, texts: list[str], rows: Iterable[list[str]], step: BatchTransform, ctx: StepContext) -> None:
        # A run that began by words goes on that way, so that all its rows are treated alike.
        if not (why_words := await ctx.recall("examples by words")):
            try:
                # The rows too, in one go and with progress. Each chunk of them then finds its vectors kept.
                embedded = await ctx.embed(chain(texts, map(gist, rows)))
                self.vectors = await asyncio.to_thread(lambda: embedded[: len(texts)])
                self.identity.append(embedded.space)
            except NoEmbeddings as reason:
                ctx.remember(why_words := str(reason), "examples by words")
        if why_words:
            ctx.notice(
                f"“{step.label}” chose each row's examples by shared words, so it can miss one that says the same in "
                f"other words. {why_words}"
            )
            self.words = await asyncio.to_thread(WordSpace, texts)
            self.vectors = await asyncio.to_thread(self.words.vectors, texts)
        model = await ctx.model()
        by = "shared words" if self.words else "meaning"
        ctx.note(
            f"Each row goes with the nearest {self.each} of {len(texts):,} examples, by {by}.", examples=len(texts)
        )
        if model.small and self.each == _ALONE and step.rows == "one":
            long = [column for column in step.columns if column.type == "choice" and column.choices[_FEW_CHOICES:]]
            self.narrowings = list(filter(None, [await asyncio.to_thread(self._narrowing, each) for each in long]))
        for narrowing in self.narrowings:
            ctx.notice(
                f"{model.name} is small, so for “{narrowing.column.name}” it was offered only the choices of each "
                "row's nearest examples, which is often just one."
            )

    def _narrowing(self, column: Column) -> _Narrowing | None:
        """Each example is looked up among the others, to see how far away its own choice first appears."""
        assert self.vectors is not None
        labels = [example.values.get(column.name) for example in self.examples]
        codes = np.unique([repr(label) for label in labels], return_inverse=True)[1]
        gaps = []
        for at in range(0, len(labels), 1 + len(labels) // _MOST_TO_JUDGE_BY):
            likeness = self.vectors @ self.vectors[at]
            likeness[likeness > 0.999] = likeness[at] = -np.inf  # itself, and its copies
            if (own := likeness[codes == codes[at]].max()) > -np.inf:
                gaps.append(likeness.max() - own)
        if len(gaps) < _LEAST_TO_JUDGE_BY:
            return None
        return _Narrowing(column, labels, float(np.quantile(gaps, _COVERAGE)), set(column.choices) - set(labels))

    def includes(self, cells: list[str]) -> bool:
        return bool(self.spellings) and spelling(cells) in self.spellings

    async def attach(self, items: list[Item], ctx: StepContext) -> None:
        for item in items if self.hides_own else ():
            item.spelling = spelling(item.cells)
        if self.vectors is None or not items:
            return
        texts = [gist(item.cells) for item in items]
        if self.words:
            vectors = await asyncio.to_thread(self.words.vectors, texts)
        else:
            embedded = await ctx.embed(texts, quietly=True)
            vectors = embedded[:]
            embedded.path.unlink()
        await asyncio.to_thread(self._choose, items, vectors)

    def _choose(self, items: list[Item], vectors: np.ndarray) -> None:
        assert self.vectors is not None
        matrix = vectors @ self.vectors.T
        for item, likeness, candidates in zip(items, matrix, nearest(matrix, _CANDIDATES).tolist(), strict=True):
            places = [at for at in candidates if not self.examples[at].answers(item)]
            # A row that is like no example has no nearest choices.
            for narrowing in self.narrowings if places and likeness[places[0]] > 0 else ():
                if offered := narrowing.offered(places, likeness):
                    item.offered[narrowing.column.name] = offered
                    places = [at for at in places if narrowing.labels[at] in (*offered, None)]
            # A long row keeps its room, and does with fewer examples.
            room = min(_room(self.context_tokens), (self.context_tokens - sum(map(len, item.cells))) // 4)
            for at in places[: self.each]:
                if (room := room - self.examples[at].tokens) >= 0:
                    item.examples.append(self.examples[at])


def _room(context_tokens: int) -> int:
    return min(_MOST_TOKENS, context_tokens // 8)


def _marked(examples: list[Example], checked: list[Checked]) -> list[Example]:
    """With the cells by which each can be known again."""
    spellings = [(wording(each.cells), spelling(each.cells)) for each in checked]
    in_words = Counter(cell for words in {words for words, _ in spellings} for cell in words)
    in_ids = Counter(cell for words, every in spellings for cell in every - words)
    return [
        replace(
            example,
            wording=words,
            rare_words=frozenset(cell for cell in words if in_words[cell] <= _RARE),
            rare_ids=frozenset(cell for cell in every - words if in_ids[cell] <= _RARE),
        )
        for example, (words, every) in zip(examples, spellings, strict=True)
    ]


def _written(checked: Checked, prompts: Prompts) -> Example:
    share = _SHOWN_CHARACTERS // max(1, sum(len(cell) > 80 for cell in checked.cells))
    cells = [clipped(cell, max(80, share)) for cell in checked.cells]
    return prompts.example(cells, checked.lines)
