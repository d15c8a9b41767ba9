"""Ask for an answer that cites numbered evidence, and turn the numbers into checked citations."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from designer.errors import UserError
from designer.formats.citations import Checked, cite_notes, replace_note_numbers, split_citations, without_citations
from designer.llm.tokens import estimate_tokens
from designer.llm.types import Json, Model, Reply, Request
from designer.wording import counted
from runs.steps.asking import prompt_room, sized
from runs.steps.contract.context import StepContext
from runs.steps.contract.results import StepResult
from runs.steps.sources import Source
from runs.steps.terms import COMMON_WORDS, terms

_TRIES = 3
# Token counts are estimates, so a prompt is never planned to fill the context.
_USABLE_SHARE = 0.85
_CUT_OFF = "Your last answer was cut off. Write a shorter one."
_UNCITED = "Your last answer cited nothing. End each statement with the bracketed number that it rests on."
_EMPTY = "Your last answer was empty."
_SMALL_MODELS_ANSWER_TOKENS = 600  # beyond this, such a model is only repeating itself


@dataclass(frozen=True)
class Evidence:
    """Something that a model may cite: what it says, and the document's own words behind that."""

    text: str
    quote: str
    page: int
    source: Source


def reply_tokens(model: Model) -> int:
    return model.context_tokens - prompt_room(model)


def prompt_tokens(model: Model) -> int:
    return int(prompt_room(model) * _USABLE_SHARE)


def messages(system: str, user: str) -> list[Json]:
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def unnumbered(text: str) -> str:
    """A document's own `[12]` must not pass for the number of a piece of evidence."""
    return re.sub(r"[\[【［]((?:\^|[Nn]otes? )?\d[\d ,;，、–-]*)[\]】］]", r"(\1)", text)


def one_line(text: str) -> str:
    return unnumbered(" ".join(without_citations(text).split()))


def numbers_in(text: str) -> list[int]:
    found: list[int] = []

    def collect(numbers: list[int]) -> str:
        found.extend(numbers)
        return ""

    replace_note_numbers(text, collect)
    return found


async def write_answer(
    ctx: StepContext, system: str, prompt: str, evidence: Mapping[int, Evidence], *, must_cite: bool
) -> Checked:
    targets = {number: item.source.citation for number, item in evidence.items()}
    key = await ctx.answer_key("cited answer", system, prompt)
    if saved := (await ctx.saved_answers([key])).get(key):
        ctx.note("The same answer was written before, and is reused.")
        return cite_notes(saved.value, targets)
    model = await ctx.model()
    limit = min(reply_tokens(model), _SMALL_MODELS_ANSWER_TOKENS) if model.small else reply_tokens(model)
    best: Reply | None = None
    fault = ""
    for _ in range(_TRIES):
        request = Request(messages(system, f"{prompt}\n\n{fault}".strip()), stream=True)
        reply = await ctx.ask(sized(request, 2_000 + min(estimate_tokens(prompt) // 2, 4_000), limit))
        checked, told = cite_notes(reply.text.strip(), targets), fault
        if reply.finish == "refusal" or not checked.text.strip():
            fault = _EMPTY
            continue
        if best is None or reply.finish == "stop" or best.finish != "stop":
            best = reply
        fault = _CUT_OFF if reply.finish == "length" else _UNCITED if must_cite and not checked.notes else ""
        if not fault:
            ctx.save_answer(key, reply.text.strip())
        if not fault or told == fault == _UNCITED:
            break
    if best is None:
        raise UserError(f"{model.name} wrote no answer in {_TRIES} tries. Resume to ask again, or use another model.")
    checked = cite_notes(best.text.strip(), targets)
    if best.finish == "length":
        ctx.warn(f"The answer is cut off at the limit of {limit:,} tokens. Ask for a shorter one.")
    if must_cite and not checked.notes:
        ctx.warn("The answer cites nothing, so none of it has been checked against the documents.")
    if checked.dropped:
        ctx.note(f"Dropped {counted(checked.dropped, 'citation')} that the model made up.", dropped=checked.dropped)
    return checked


def _note_loose_citations(ctx: StepContext, answer: Checked, evidence: Mapping[int, Evidence]) -> None:
    """Only a note, since a paraphrase or a translation may rightly share no word with its source."""
    common, behind = set(terms(COMMON_WORDS)), iter(answer.notes)
    statement, loose = "", []
    for part in split_citations(answer.text):
        if isinstance(part, str):
            # Tags that stand side by side belong to the same statement.
            statement = next((line for line in reversed(part.splitlines()) if terms(line)), statement)
            continue
        cited = " ".join(f"{evidence[number].text} {evidence[number].quote}" for number in next(behind, []))
        if (said := set(terms(statement)) - common) and said.isdisjoint(terms(cited)):
            loose.append(f"{statement.strip().lstrip('.,; ')} [{part.rank}]")
    if loose:
        message = f"Check {counted(len(loose), 'citation')} whose statement shares no word with what it cites"
        ctx.note(f"{message}, such as “{loose[0][-200:]}”.", statements=loose)


def cited_result(
    ctx: StepContext,
    answer: Checked,
    sources: list[Source],
    evidence: Mapping[int, Evidence],
    more: dict[str, Any],
    *,
    unfinished: bool = False,
) -> StepResult:
    """`quotes_by_citation` has, for each tag in the text, the places in `evidence` of the quotes behind it."""
    _note_loose_citations(ctx, answer, evidence)
    cited = sorted({number for numbers in answer.notes for number in numbers})
    places = {number: place for place, number in enumerate(cited)}
    quotes = [
        {"rank": item.source.citation.rank, "quote": item.quote, "page": item.page}
        for item in map(evidence.__getitem__, cited)
        if item.source.citation
    ]
    used = {quote["rank"] for quote in quotes}
    data: dict[str, Any] = {
        "response": answer.text,
        "sources": [
            {
                "rank": source.citation.rank,
                "id": source.citation.id,
                "name": source.name,
                "file_type": source.document.file_type,
                "used_in_response": source.citation.rank in used,
            }
            for source in sources
            if source.citation
        ],
        "sources_used": sorted(used),
        "execution_id": str(uuid.uuid5(uuid.UUID(ctx.run_id), ctx.key)),
        "evidence": quotes,
        "quotes_by_citation": [[places[number] for number in numbers] for numbers in answer.notes],
    }
    return StepResult(text=answer.text, data=data | more, unfinished=unfinished)
