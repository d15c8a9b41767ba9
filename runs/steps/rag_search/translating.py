"""Has the model put a question into the documents' language, when it is asked in another."""

import asyncio

from designer.llm.types import Request, RequestFailed
from designer.wording import clipped
from runs.steps.cited_answer import messages
from runs.steps.contract.context import StepContext
from runs.steps.rag_search.languages import foreign_to
from runs.steps.sources import Source

_TRANSLATE = (
    "Translate the user's question into {language}. Keep names, numbers and codes as they are. "
    "Reply with the translation alone, and don't answer the question."
)
_MOST_LANGUAGES = 3
_MOST_CHARACTERS, _REPLY_TOKENS = 1_000, 400


async def translations(query: str, sources: list[Source], ctx: StepContext) -> list[str]:
    languages = await asyncio.to_thread(foreign_to, query, [source.document.text for source in sources])
    found = []
    for language in map(str.title, languages[:_MOST_LANGUAGES]):
        if translated := await _translate(query[:_MOST_CHARACTERS], language, ctx):
            ctx.note(f"Searched in {language} too: “{translated}”")
            found.append(translated)
        else:
            ctx.warn(
                f"“{clipped(query, 80)}” could not be put into {language}, so the search may have missed passages."
            )
    return found


async def _translate(query: str, language: str, ctx: StepContext) -> str:
    system = _TRANSLATE.format(language=language)
    key = await ctx.answer_key("translated question", system, query)
    if saved := (await ctx.saved_answers([key])).get(key):
        return str(saved.value)
    try:
        reply = await ctx.ask(Request(messages(system, query), max_tokens=_REPLY_TOKENS))
    except RequestFailed:
        return ""
    if translated := "" if reply.finish == "refusal" else " ".join(reply.text.split())[:_MOST_CHARACTERS]:
        ctx.save_answer(key, translated)
    return translated
