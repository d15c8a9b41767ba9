"""Have each chunk read, and keep the notes whose quotes are really in it."""

import asyncio
import re
from dataclasses import dataclass, field
from typing import Any

from designer.formats.documents import find_quote, page_ranges
from designer.formats.documents.document import paged
from designer.json_text import compact_json
from designer.llm.replies import read_json
from designer.llm.tokens import estimate_tokens
from designer.llm.types import Reply, Request, RequestFailed
from designer.wording import clipped, counted
from runs.steps.asking import sized
from runs.steps.cited_answer import Evidence, messages, one_line, reply_tokens
from runs.steps.contract.context import StepContext
from runs.steps.contract.results import Exchange
from runs.steps.information_analysis import prompts
from runs.steps.information_analysis.chunks import Chunk

_TRIES = 5
_SHORTEST_TO_HALVE = 600  # characters
_SENTENCES_OFFERED = 10
_HALVED = "halved"  # saved in place of notes, so that a resume goes straight to the halves
_MOST_CHARACTERS_SENT_BACK = 300  # of a quote or a note
_SENTENCE = re.compile(r"(?<!\w)\w(?:[^\n.!?。！？]|[.!?](?=\S)){20,300}(?:[.!?。！？]|\b)")


@dataclass
class Reading:
    notes: list[Evidence] = field(default_factory=list)
    failed: list[tuple[Chunk, str]] = field(default_factory=list)  # each with its reason
    lost: list[Chunk] = field(default_factory=list)  # the chunk of each note whose quote was twice not in it
    reused: int = 0  # chunks that an earlier run paid for

    @property
    def losses(self) -> list[str]:
        """For each document that lost notes, a warning that names it."""
        by_source: dict[int, list[Chunk]] = {}
        for chunk in self.lost:
            by_source.setdefault(id(chunk.source), []).append(chunk)
        return [
            f"Left out {counted(len(chunks), 'note')} on {page_ranges(page for each in chunks for page in each.pages)} "
            f"of {chunks[0].source.name}, because the model twice gave a quote that is not in the document. "
            "The result may miss something that is stated there."
            for chunks in by_source.values()
        ]

    @classmethod
    def joined(cls, parts: list["Reading"]) -> "Reading":
        return cls(
            [note for part in parts for note in part.notes],
            [failure for part in parts for failure in part.failed],
            [chunk for part in parts for chunk in part.lost],
            sum(part.reused for part in parts),
        )


@dataclass(frozen=True)
class Reader:
    ctx: StepContext
    intent: str
    instructions: str = ""

    async def read_all(self, chunks: list[Chunk], *, show_progress: bool = True) -> Reading:
        """All at once: the model's client decides how many are in flight."""
        # Not the instructions: they vary with the sample, and one more document must not make the others unread.
        keys = [await self.ctx.answer_key("notes", prompts.READ, self.intent, chunk.prompt) for chunk in chunks]
        saved, done = await self.ctx.saved_answers(keys), 0

        async def read(chunk: Chunk, key: str) -> Reading:
            nonlocal done
            answer = saved[key].value if key in saved else await self._ask(chunk, key)
            if answer == _HALVED:
                reading = await self.read_all(chunk.halves(), show_progress=False)
            elif isinstance(answer, str):
                reading = Reading(failed=[(chunk, answer)])
            else:
                reading = await self._checked(chunk, answer)
            reading.reused = int(key in saved and saved[key].earlier)
            done += 1
            if show_progress:
                self.ctx.progress(done, len(chunks), unit="chunks")
            return reading

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(read(chunk, key)) for chunk, key in zip(chunks, keys, strict=True)]
        return Reading.joined([task.result() for task in tasks])

    async def _ask(self, chunk: Chunk, key: str) -> list[list[str]] | str:
        """Pairs of quote and note, or _HALVED, or why the chunk could not be read."""
        fault = ""
        for _ in range(_TRIES):
            exchange = await self._exchange(chunk, fault and f"Your last reply was no use: {fault}.")
            outcome = exchange.outcome
            if _less_might_work(outcome) and len(chunk.part.text) >= _SHORTEST_TO_HALVE:
                self.ctx.save_answer(key, _HALVED, exchange.id)
                return _HALVED
            if isinstance(outcome, RequestFailed):
                return str(outcome).rstrip(".")
            try:
                pairs = _pairs(outcome)
            except ValueError as error:
                fault = str(error)
                continue
            self.ctx.save_answer(key, pairs, exchange.id)
            return pairs
        return fault

    async def _checked(self, chunk: Chunk, pairs: list[list[str]]) -> Reading:
        """The notes whose quotes are found, at once or when they are asked for again."""
        notes, missed = _sorted_out(chunk, pairs)
        # A note that only repeats the request, such as a follow-up's earlier answer, took nothing from this chunk.
        missed = [pair for pair in missed if not find_quote(paged("txt", [self.intent]), pair[0])]
        if not missed:
            return Reading(notes)
        again = f"Asked again for {counted(len(missed), 'quote')} not found in {chunk.source.name}."
        self.ctx.note(again, quotes=[quote for quote, _ in missed])
        key = await self.ctx.answer_key("quotes again", chunk.prompt, missed)
        if saved := (await self.ctx.saved_answers([key])).get(key):
            mended = _mended(chunk, notes, missed, saved.value)
        else:
            exchange = await self._exchange(chunk, _asking_again(missed))
            try:
                second = _pairs(exchange.outcome) if isinstance(exchange.outcome, Reply) else []
            except ValueError:
                second = []
            if mended := _mended(chunk, notes, missed, second):  # else not saved, so that a resume asks again
                self.ctx.save_answer(key, second, exchange.id)
        in_order = sorted([*notes, *mended], key=lambda note: note.page)
        return Reading(in_order, lost=[chunk] * (len(missed) - len(mended)))

    async def _exchange(self, chunk: Chunk, remark: str) -> Exchange:
        model = await self.ctx.model()
        system = "\n\n".join(filter(None, [prompts.READ, f"The request: {self.intent}", self.instructions]))
        # A small model can't copy a sentence, but it can be made to choose one.
        schema = prompts.notes_schema(_longest_sentences(chunk) if model.small else None)
        # Notes can be longer than the text, since each has a quote too.
        size = estimate_tokens(chunk.prompt)
        expected = 1_000 + size
        request = Request(
            messages(system, f"{chunk.prompt}\n\n{remark}" if remark else chunk.prompt), schema, thinking="off"
        )
        return await self.ctx.exchange(sized(request, expected, min(reply_tokens(model), 4 * expected)))


def _longest_sentences(chunk: Chunk) -> list[str]:
    """The short ones are mostly headings and small talk."""
    sentences = dict.fromkeys(found.strip() for found in _SENTENCE.findall(chunk.part.text))
    return sorted(sentences, key=len, reverse=True)[:_SENTENCES_OFFERED]


def _less_might_work(outcome: Reply | RequestFailed) -> bool:
    """Halving also narrows a content filter's refusal down to the page that trips it."""
    return outcome.kind != "unavailable" if isinstance(outcome, RequestFailed) else outcome.finish == "length"


def _pairs(reply: Reply) -> list[list[str]]:
    if reply.finish != "stop":
        raise ValueError("the reply was cut off" if reply.finish == "length" else "the model refused")
    try:
        value: Any = read_json(reply.text)
    except ValueError:
        raise ValueError("the reply was not JSON") from None
    notes = value.get("notes") if isinstance(value, dict) else value
    if not isinstance(notes, list) or not all(isinstance(note, dict) for note in notes):
        raise ValueError('the reply had no list of "notes", each with a "quote" and a "note"')
    return [[str(note.get("quote") or ""), str(note.get("note") or "")] for note in notes]


def _sorted_out(chunk: Chunk, pairs: list[list[str]]) -> tuple[list[Evidence], list[list[str]]]:
    """The notes whose quotes are in the chunk, and the other pairs."""
    notes, missed = [], []
    for quote, note in dict.fromkeys(map(tuple, pairs)):
        if found := find_quote(chunk.part, quote):
            notes.append(Evidence(one_line(note) or one_line(found.text), found.text, found.page, chunk.source))
        elif quote.strip() or note.strip():
            missed.append([quote, note])
    return notes, missed


def _asking_again(missed: list[list[str]]) -> str:
    shortened = ([clipped(text, _MOST_CHARACTERS_SENT_BACK) for text in pair] for pair in missed)
    listed = (compact_json({"quote": quote, "note": note}) for quote, note in shortened)
    return prompts.QUOTE_AGAIN.format(notes="\n".join(listed))


def _mended(chunk: Chunk, kept: list[Evidence], missed: list[list[str]], second: list[list[str]]) -> list[Evidence]:
    """The second reply's notes that stand for missed ones. One that repeats a kept note makes up for nothing."""
    wanted = {one_line(note) for _, note in missed}
    known = {text for note in kept for text in (note.quote, note.text)}
    found = [note for note in _sorted_out(chunk, second)[0] if note not in kept]
    same = {note.text: note for note in found if note.text in wanted}
    reworded = [note for note in found if note.text not in wanted and known.isdisjoint((note.quote, note.text))]
    return [*same.values(), *reworded][: len(missed)]
