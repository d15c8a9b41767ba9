"""Shorten notes, round after round, until they fit. Each keeps the numbers of the checked notes behind it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from designer.formats.citations import replace_note_numbers
from designer.llm.tokens import estimate_tokens
from designer.llm.types import Request, RequestFailed
from designer.wording import counted
from runs.steps.asking import sized
from runs.steps.cited_answer import Evidence, messages, numbers_in, one_line, reply_tokens
from runs.steps.contract.context import StepContext
from runs.steps.information_analysis import prompts
from runs.steps.information_analysis.chunks import chunk_tokens

_MOST_ROUNDS, _TRIES = 8, 3
_LEAST_PROGRESS = 0.9  # a round that leaves more than this share is the last
_SEVERAL = "several documents"


@dataclass(frozen=True)
class Line:
    text: str  # with its numbers
    numbers: tuple[int, ...]
    origin: str  # the document's name


@dataclass(frozen=True)
class Combined:
    lines: list[Line]
    rounds: int
    merged_away: int  # notes that the model left out while shortening
    dropped: int  # notes that had to go because the rest would not shrink

    @property
    def numbers(self) -> set[int]:
        return _numbers(self.lines)


def written(lines: list[Line]) -> str:
    groups = groupby(lines, lambda line: line.origin)
    return "\n\n".join("\n".join([f"From {origin}:", *(line.text for line in group)]) for origin, group in groups)


async def combine(ctx: StepContext, intent: str, notes: Mapping[int, Evidence], tokens: int) -> Combined:
    lines = [Line(f"{note.text} [{n}]", (n,), one_line(note.source.name)) for n, note in notes.items()]
    size, rounds = _size(lines), 0
    model = await ctx.model()
    # A group is no longer than a reply, so that even one that comes back unshortened isn't cut off.
    group_tokens = min(chunk_tokens(model, intent), reply_tokens(model) * 4 // 5)
    while size > tokens and rounds < _MOST_ROUNDS:
        rounds += 1
        share = max(25, min(70, 80 * tokens // size // 5 * 5))
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(_shorten(ctx, intent, part, share)) for part in _groups(lines, group_tokens)]
        lines = [line for task in tasks for line in task.result()]
        before, size = size, _size(lines)
        ctx.note(f"Round {rounds}: {counted(len(tasks), 'group')} of notes, from {before:,} to {size:,} tokens.")
        if size > before * _LEAST_PROGRESS:
            break
    kept = lines if size <= tokens else fair_share(lines, tokens)
    surviving = len(_numbers(lines))
    return Combined(kept, rounds, len(notes) - surviving, surviving - len(_numbers(kept)))


def fair_share(lines: list[Line], tokens: int) -> list[Line]:
    """As many as fit, in order. Documents take turns, and each one's lines come from all through it."""
    indexes_by_origin = defaultdict(list)
    for index, line in enumerate(lines):
        indexes_by_origin[line.origin].append(index)
    turn: dict[int, int] = {}
    for indexes in indexes_by_origin.values():
        # Sorting by reversed binary digits spreads the picks evenly: 0, 4, 2, 6, 1, 5, 3, 7.
        spread = sorted(range(len(indexes)), key=lambda place: f"{place:032b}"[::-1])
        turn |= {indexes[place]: number for number, place in enumerate(spread)}
    kept, origins = set(), set()
    for index in sorted(turn, key=lambda index: (turn[index], index)):
        line = lines[index]
        cost = estimate_tokens(line.text + "\n") + (line.origin not in origins) * estimate_tokens(
            f"\nFrom {line.origin}:\n"
        )
        if cost <= tokens:
            tokens -= cost
            kept.add(index)
            origins.add(line.origin)
    return [line for index, line in enumerate(lines) if index in kept]


def _numbers(lines: list[Line]) -> set[int]:
    return {number for line in lines for number in line.numbers}


def _size(lines: list[Line]) -> int:
    return estimate_tokens(written(lines))


def _groups(lines: list[Line], tokens: int) -> Iterator[list[Line]]:
    group: list[Line] = []
    used = 0
    for line in lines:
        cost = estimate_tokens(line.text) + 1
        if group and used + cost > tokens:
            yield group
            group, used = [], 0
        used += cost + (estimate_tokens(line.origin) + 3 if not group or group[-1].origin != line.origin else 0)
        group.append(line)
    yield group


async def _shorten(ctx: StepContext, intent: str, lines: list[Line], share: int) -> list[Line]:
    """The lines as they were, if the model gives nothing shorter."""
    system, prompt = f"{prompts.COMBINE.format(share=share)}\n\nThe request: {intent}", written(lines)
    key = await ctx.answer_key("combined notes", system, prompt)
    if saved := (await ctx.saved_answers([key])).get(key):
        return min(lines, _read_lines(saved.value, lines), key=_size)
    # Not in the key, so that notes which were combined without this advice are still found.
    request = Request(messages(f"{system}\n\n{prompts.COMBINE_ACROSS}", prompt), thinking="off")
    request = sized(request, 200 + estimate_tokens(prompt) * 5 // 4, reply_tokens(await ctx.model()))
    for _ in range(_TRIES):
        exchange = await ctx.exchange(request)
        if isinstance(reply := exchange.outcome, RequestFailed):
            break
        if reply.finish == "stop" and (shorter := _read_lines(reply.text, lines)):
            ctx.save_answer(key, reply.text, exchange.id)
            return min(lines, shorter, key=_size)
    return lines


def _read_lines(reply: str, given: list[Line]) -> list[Line]:
    """Only numbers that the model was given count, and a line with none rests on nothing."""
    origins = {number: line.origin for line in given for number in line.numbers}
    lines = []
    for text in reply.splitlines():
        text = replace_note_numbers(text.strip(), lambda numbers: "".join(f"[{n}]" for n in numbers if n in origins))
        if numbers := tuple(number for number in dict.fromkeys(numbers_in(text)) if number in origins):
            origin, *others = {origins[number] for number in numbers}
            lines.append(Line(text, numbers, _SEVERAL if others else origin))
    return lines
