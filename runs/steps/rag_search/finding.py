"""The passages that best fit a question, by its words and by its meaning."""

import asyncio

from designer.llm.embeddings.sources import VARIABLE, NoEmbeddings
from designer.wording import counted
from runs.steps.contract.context import StepContext
from runs.steps.rag_search.fusion import fused
from runs.steps.rag_search.languages import is_not_english, without_common_words
from runs.steps.rag_search.meaning import LANGUAGE_TEST, UNRELATED, knows_only_english, parts_of
from runs.steps.rag_search.ranking import Hit, best_first, score_by_words
from runs.steps.rag_search.translating import translations
from runs.steps.sources import Source


async def find(query: str, sources: list[Source], count: int, ctx: StepContext) -> tuple[list[Hit], bool]:
    """Best first, and whether meaning was compared."""
    translated = await translations(query, sources, ctx)
    # One language's "the" is a rare word in another, and would count for much.
    literal = " ".join([*translated, without_common_words(query)]) if translated else query
    passages, by_words = await asyncio.to_thread(score_by_words, literal, sources)
    try:
        parts = await asyncio.to_thread(parts_of, passages, await _unreadable(sources, ctx))
        vectors = await ctx.embed(parts.texts, passages=True)
        asked = await ctx.embed([query, *translated, *UNRELATED])
    except NoEmbeddings as reason:
        ctx.notice(f"Document search matched words only, so it can miss a passage in other words. {reason}")
        return [(float(by_words[place]), passages[place]) for place in best_first(by_words, count)], False
    near = await asyncio.to_thread(parts.nearness, vectors, asked[:])
    return await asyncio.to_thread(fused, query, passages, by_words, near, count), True


async def _unreadable(sources: list[Source], ctx: StepContext) -> list[Source]:
    """Those in a language that the embedding model doesn't know. Raises NoEmbeddings if that leaves no text."""
    foreign = await asyncio.to_thread(lambda: [each for each in sources if is_not_english(each.document.text)])
    if not foreign or not knows_only_english((test := await ctx.embed(LANGUAGE_TEST))[:]):
        return []
    reason = f"The embedding model {test.model} seems to know only English. Set {VARIABLE} to a multilingual one."
    if len(foreign) == sum(bool(each.document.text.strip()) for each in sources):
        raise NoEmbeddings(reason)
    ctx.notice(f"Document search matched words only in {counted(len(foreign), 'document')} not in English. {reason}")
    return foreign
