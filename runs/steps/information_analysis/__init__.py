"""Read every page of some documents for an intent, and answer with citations that code has checked."""

import asyncio
from collections.abc import Mapping

from designer.definition.steps.information_analysis import InformationAnalysis
from designer.errors import UserError
from designer.formats.citations import Checked, without_citations
from designer.formats.documents.document import unpaged
from designer.llm.tokens import estimate_tokens
from designer.wording import counted
from runs.steps.cited_answer import Evidence, cited_result, one_line, prompt_tokens, write_answer
from runs.steps.contract.context import StepContext
from runs.steps.contract.preflight import Ahead
from runs.steps.contract.results import StepResult
from runs.steps.contract.runner import Runner
from runs.steps.file_settings import file_value
from runs.steps.information_analysis import prompts
from runs.steps.information_analysis.chunks import Chunk, chunk_tokens, cut
from runs.steps.information_analysis.combining import Combined, combine, written
from runs.steps.information_analysis.forecast import forecast
from runs.steps.information_analysis.planning import write_instructions
from runs.steps.information_analysis.reading import Reader, Reading
from runs.steps.information_analysis.receipt import Account, accounts
from runs.steps.sources import Source, open_sources, require_text

_NO_INTENT = "The intent is empty. Say what to find out or write."
_NOTHING_TO_READ = "There is nothing to read. Give at least one document, or some text."
_NOTHING_FOUND = "Nothing that bears on the request was found in the pages that were read."
_NOTHING_CONFIRMED = "Nothing that bears on the request could be confirmed: no note's quote was in the documents."
_PROMPT_FRAME_TOKENS = 250  # with room to say what the notes lack
_MOST_NAMED = 5


def preflight(step: InformationAnalysis, ahead: Ahead) -> None:
    files = ahead.files.find_unzipped(ahead.value(step.document_ids))
    left_open = step.missing() if step.tool_of else []
    if "intent" not in left_open and ahead.knows(step.intent):
        if _is_blank(intent := ahead.value(step.intent)):
            raise UserError(_NO_INTENT)
        if not (target := ahead.target(step)).is_local:  # whose context is known only once it runs
            chunk_tokens(target.model, str(intent))
    all_known = all(map(ahead.knows, [step.text, *step.document_ids]))
    if "document_ids" not in left_open and all_known and not files and _is_blank(ahead.value(step.text)):
        raise UserError(_NOTHING_TO_READ)


def _is_blank(value: object) -> bool:
    return value in (None, []) or not str(value).strip()


async def run(step: InformationAnalysis, ctx: StepContext) -> StepResult:
    if not (intent := (await ctx.text(step.intent)).strip()):
        raise UserError(_NO_INTENT)
    sources = await _sources(step, ctx)
    size = chunk_tokens(await ctx.model(), intent)

    with ctx.stage("Write the readers' instructions") as stage:
        instructions = await write_instructions(stage, intent, sources)
        stage.note(instructions or "No instructions from this model: the readers go by the intent alone.")
    with ctx.stage("Cut into chunks") as stage:
        chunks = await asyncio.to_thread(lambda: [chunk for source in sources for chunk in cut(source, size)])
        pages = counted(sum(len(source.document.pages) for source in sources), "page")
        stage.note(f"{pages} in {counted(len(chunks), 'chunk')} of up to {size:,} tokens.", chunks=len(chunks))
    with ctx.stage("Summarise the chunks") as stage:
        reading = await Reader(stage, intent, instructions).read_all(chunks)
        read = accounts(sources, reading)
        _report_reading(stage, reading, chunks, read)
    notes = dict(enumerate(reading.notes, 1))
    with ctx.stage("Combine the notes") as stage:
        combined = await _combine(stage, intent, notes)
    with ctx.stage("Write the answer") as stage:
        answer = await _answer(stage, intent, notes, combined, _gaps(reading, read, combined), lost=bool(reading.lost))

    ranked = [(account, account.source.citation.rank) for account in read if account.source.citation]
    receipt = {
        "documents": [account.remarks(rank) for account, rank in ranked],
        "chunks": len(chunks),
        "chunks_reused": reading.reused,
        "notes": len(notes),
        "notes_merged_away": combined.merged_away,
        "notes_dropped": combined.dropped,
        "quotes_dropped": len(reading.lost),
        "citations_dropped": answer.dropped,
    }
    more = {"coverage": [account.coverage(rank) for account, rank in ranked], "receipt": receipt}
    unfinished = bool(reading.failed or reading.lost)
    return cited_result(ctx, answer, sources, notes, more, unfinished=unfinished)


async def _sources(step: InformationAnalysis, ctx: StepContext) -> list[Source]:
    sources = await open_sources(ctx, await ctx.unzipped_files(file_value(ctx, step.document_ids)), pictures=True)
    if text := without_citations(await ctx.text(step.text)).strip():
        sources.append(Source("the text", unpaged("txt", text)))
    if not sources:
        raise UserError(_NOTHING_TO_READ)
    require_text(sources)
    return sources


def _report_reading(ctx: StepContext, reading: Reading, chunks: list[Chunk], read: list[Account]) -> None:
    failures = [failure for account in read for failure in account.failures]
    if failures and not reading.notes and not any(account.pages_read for account in read):
        raise UserError(" ".join(["Nothing could be read.", *failures[:3]]))
    for failure in failures:
        ctx.warn(failure)
    if reading.reused:
        reused = f"{reading.reused:,} of {counted(len(chunks), 'chunk')}"
        ctx.note(f"Reused the notes on {reused} from an earlier run.", reused=reading.reused)
    ctx.note(f"Took {counted(len(reading.notes), 'note')}, each on a quote that was found in its document.")
    for loss in reading.losses:
        ctx.warn(loss)


def _gaps(reading: Reading, read: list[Account], combined: Combined) -> str:
    """What the writer must be told, or it takes a missing note for a fact that the documents leave out."""
    lacking = {id(chunk.source) for chunk in reading.lost}
    names = [
        one_line(account.source.name)
        for account in read
        if id(account.source) in lacking or account.failures or account.source.problem
    ]
    listed = ", ".join(names[:_MOST_NAMED]) + (" and others" if names[_MOST_NAMED:] else "")
    gaps = [names and f"some of {listed} is missing from them", combined.dropped and "some were cut to fit"]
    return prompts.GAPS.format(gaps=", and ".join(gap for gap in gaps if gap)) if any(gaps) else ""


async def _combine(ctx: StepContext, intent: str, notes: Mapping[int, Evidence]) -> Combined:
    room = prompt_tokens(await ctx.model()) - estimate_tokens(prompts.ANSWER + intent) - _PROMPT_FRAME_TOKENS
    combined = await combine(ctx, intent, notes, room)
    if not combined.rounds:
        ctx.note("The notes fit the model's context as they are.")
    if combined.merged_away:
        ctx.note(f"The model left out {counted(combined.merged_away, 'note')} while shortening.")
    if combined.dropped:
        ctx.warn(
            f"Dropped {combined.dropped:,} of {len(notes):,} notes, because they would not shrink to fit the model's "
            "context. Narrow the intent, or use a model with a larger context."
        )
    return combined


async def _answer(
    ctx: StepContext, intent: str, notes: Mapping[int, Evidence], combined: Combined, gaps: str, *, lost: bool
) -> Checked:
    if not combined.lines:
        ctx.note("There are no notes to answer from, so the model was not asked.")
        return Checked(_NOTHING_CONFIRMED if lost else _NOTHING_FOUND, 0)
    shown = {number: notes[number] for number in combined.numbers}
    prompt = "\n\n".join(filter(None, ["Notes:", written(combined.lines), gaps, f"Request: {intent}"]))
    must_cite = any(note.source.citation for note in shown.values())
    return await write_answer(ctx, prompts.ANSWER, prompt, shown, must_cite=must_cite)


RUNNER = Runner(InformationAnalysis, run, preflight=preflight, estimate=forecast)
