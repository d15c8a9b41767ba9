"""Have each chunk read, and keep the notes whose quotes are really in it."""

import asyncio
import re
from dataclasses import dataclass, field
from typing import Any

from designer.files.documents import find_quote
from designer.llm.replies import read_json
from designer.llm.tokens import estimate_tokens
from designer.llm.types import Reply, Request, RequestFailed
from runs.engine.context import StepContext
from runs.steps.asking import sized
from runs.steps.cited_answer import Evidence, messages, one_line, reply_tokens
from runs.steps.information_analysis import prompts
from runs.steps.information_analysis.chunks import Chunk

_TRIES = 5
_SHORTEST_TO_HALVE = 600  # characters
_SENTENCES_OFFERED = 10
_HALVED = "halved"  # saved in place of notes, so that a resume goes straight to the halves
_SENTENCE = re.compile(r"(?<!\w)\w(?:[^\n.!?。！？]|[.!?](?=\S)){20,300}(?:[.!?。！？]|\b)")


@dataclass
class Reading:
    notes: list[Evidence] = field(default_factory=list)
    failed: list[tuple[Chunk, str]] = field(default_factory=list)  # each with its reason
    made_up: int = 0  # notes dropped because their quote is not in the chunk
    reused: int = 0  # chunks that an earlier run paid for

    @classmethod
    def joined(cls, parts: list["Reading"]) -> "Reading":
        return cls(
            [note for part in parts for note in part.notes],
            [failure for part in parts for failure in part.failed],
            sum(part.made_up for part in parts),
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
            else:
                reading = Reading(failed=[(chunk, answer)]) if isinstance(answer, str) else _checked(chunk, answer)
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
        model = await self.ctx.model()
        system = "\n\n".join(filter(None, [prompts.READ, f"The request: {self.intent}", self.instructions]))
        # A small model can't copy a sentence, but it can be made to choose one.
        schema = prompts.notes_schema(_longest_sentences(chunk) if model.small else None)
        # Notes can be longer than a short text, since each has a quote too. Of a long one they are a part.
        size = estimate_tokens(chunk.prompt)
        expected = min(1_000 + size, 2_000 + size // 3)
        fault, quoted_badly = "", False
        for _ in range(_TRIES):
            prompt = f"{chunk.prompt}\n\nYour last reply was no use: {fault}." if fault else chunk.prompt
            request = Request(messages(system, prompt), schema, thinking="off")
            exchange = await self.ctx.exchange(sized(request, expected, min(reply_tokens(model), 4 * expected)))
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
            if pairs and not any(find_quote(chunk.part, quote) for quote, _ in pairs):
                fault = "none of the reply's quotes is in the text, word for word"
                if not quoted_badly:
                    quoted_badly = True
                    continue
                return pairs  # not saved, so that a later run asks again
            self.ctx.save_answer(key, pairs, exchange.id)
            return pairs
        return fault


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


def _checked(chunk: Chunk, pairs: list[list[str]]) -> Reading:
    reading = Reading()
    for quote, note in dict.fromkeys(map(tuple, pairs)):
        if found := find_quote(chunk.part, quote):
            reading.notes.append(Evidence(one_line(note) or one_line(found.text), found.text, found.page, chunk.source))
        else:
            reading.made_up += 1
    return reading
