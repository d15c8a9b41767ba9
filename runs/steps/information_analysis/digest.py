"""One long document as checked notes, for a step that needs it to fit into a prompt of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from designer.errors import UserError
from designer.formats.citations import replace_note_numbers
from designer.formats.documents import Document
from designer.llm.tokens import estimate_tokens
from runs.steps.cited_answer import Evidence
from runs.steps.contract.context import StepContext
from runs.steps.information_analysis.chunks import chunk_tokens, cut
from runs.steps.information_analysis.combining import Line, combine, fair_share
from runs.steps.information_analysis.reading import Reader
from runs.steps.information_analysis.receipt import accounts
from runs.steps.sources import Source


@dataclass(frozen=True)
class Digest:
    notes: list[Evidence]
    dropped: int  # notes that did not fit
    losses: Sequence[str] = ()  # warnings of notes whose quotes were not found

    @property
    def text(self) -> str:
        return "\n".join(map(_written, self.notes))


async def digest(ctx: StepContext, document: Document, name: str, intent: str, tokens: int) -> Digest:
    """`text` fits in `tokens`. Raises UserError if the model could not read a part: asking again reads only that."""
    source = Source(name, document)
    chunks = cut(source, chunk_tokens(await ctx.model(), intent))
    reading = await Reader(ctx, intent).read_all(chunks, show_progress=False)
    if reading.failed:
        raise UserError(" ".join(accounts([source], reading)[0].failures))
    if estimate_tokens(Digest(reading.notes, 0).text) <= tokens:
        return Digest(reading.notes, 0, reading.losses)
    numbered = dict(enumerate(reading.notes, 1))
    combined = await combine(ctx, intent, numbered, tokens // 2)  # the other half is for the quotes
    notes = {}
    for line in combined.lines:
        first = numbered[line.numbers[0]]
        note = Evidence(replace_note_numbers(line.text, lambda _: ""), first.quote, first.page, source)
        notes[Line(_written(note), line.numbers, name)] = note
    kept = fair_share(list(notes), tokens)
    dropped = len(numbered) - combined.merged_away - len({number for line in kept for number in line.numbers})
    return Digest([notes[line] for line in kept], dropped, reading.losses)


def _written(note: Evidence) -> str:
    quoted = f"Page {note.page}: “{note.quote}”"
    return quoted if note.text == note.quote else f"{note.text} {quoted}"
