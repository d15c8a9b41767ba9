"""What some rows need before they can be asked: a document's text, or a web search."""

import asyncio
from typing import TYPE_CHECKING

from designer.llm.tokens import estimate_tokens
from designer.llm.types import Json, SearchHit
from runs.steps.batch_transform.items import Item
from runs.steps.batch_transform.job import Job, derived_key
from runs.steps.contract.context import StepContext
from runs.steps.page_pictures import PictureReader
from runs.steps.typed_values import describe

if TYPE_CHECKING:
    from designer.formats.documents import Document

_QUERY_CHARACTERS, _MOST_HITS, _HIT_CHARACTERS = 200, 5, 1_500
_MINOR_OMISSIONS = (
    "Minor things in some documents, such as logos or hidden text, were not read. Each file's preview names them."
)


async def prepare(job: Job, item: Item, room: int, ctx: StepContext) -> None:
    """Writes the item's entry, within `room` tokens if it can. Raises UserError if this row can't be asked."""
    extras: Json = {}
    if job.step.web_search:
        hits = _fitting(await _search(job, item, ctx), (room - item.tokens) // 2)
        item.addresses = list(dict.fromkeys(hit.url for hit in hits))
        extras["web results"] = [vars(hit) for hit in hits]
    if item.file:
        item.document = document = await PictureReader(ctx).read(item.file)
        item.warning = document.unread_warning(item.file.name)
        if minor := document.omission_sentences(item.file.name, minor=True):
            ctx.note(" ".join(minor))
            ctx.notice(_MINOR_OMISSIONS)
        for lookup in job.lookups:
            item.shortlists[lookup.name] = await asyncio.to_thread(lookup.master.mentioned_in, document.text)
        job.prompts.write_entry(item, extras | {"text": document.text})
        if item.tokens <= room:
            return
        job.prompts.write_entry(item, extras)
        # Written as JSON, with its line breaks and quotation marks escaped, the text grows a little.
        extras["notes from reading all of it"] = await _notes(job, item, document, (room - item.tokens) * 4 // 5, ctx)
    job.prompts.write_entry(item, extras)


async def _notes(job: Job, item: Item, document: "Document", room: int, ctx: StepContext) -> str:
    from runs.steps.information_analysis.digest import digest

    name = item.cells[0]
    intent = f"{job.task.strip()}\nFind all that bears on these:\n{describe(job.step.columns)}"
    with ctx.stage(f"Read {name}") as stage:
        notes = await digest(stage, document, name, intent, room)
    if notes.dropped:
        lost = (
            f"{notes.dropped:,} of the notes on {name} did not fit the model's context, so its row may miss something."
        )
        item.warning = f"{item.warning} {lost}".strip()
    item.warning = " ".join([item.warning, *notes.losses]).strip()
    return notes.text or "Nothing in it bears on the task."


async def _search(job: Job, item: Item, ctx: StepContext) -> list[SearchHit]:
    key = derived_key(item.key, "search")
    if saved := (await ctx.saved_answers([key])).get(key):
        return [SearchHit(**hit) for hit in saved.value]
    subject = " ".join(" ".join(item.cells).split())[:_QUERY_CHARACTERS]
    wanted = " ".join(column.name.replace("_", " ") for column in job.step.columns[:4])
    hits = (await ctx.search(f"{subject} {wanted}"))[:_MOST_HITS] if subject else []
    hits = [SearchHit(hit.title, hit.url, hit.text[:_HIT_CHARACTERS]) for hit in hits]
    ctx.save_answer(key, [vars(hit) for hit in hits])
    return hits


def _fitting(hits: list[SearchHit], room: int) -> list[SearchHit]:
    while hits and estimate_tokens(repr(hits)) > room:
        hits = hits[:-1]
    return hits
