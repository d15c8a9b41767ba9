"""Write the readers' instructions, from the intent and a sample of the documents."""

from designer.formats.documents import Document, Page, find_quote
from designer.llm.types import Request, RequestFailed
from runs.steps.cited_answer import messages, reply_tokens, unnumbered
from runs.steps.contract.context import StepContext
from runs.steps.information_analysis import prompts
from runs.steps.information_analysis.chunks import chunk_tokens, instruction_tokens
from runs.steps.sources import Source

_SAMPLE_CHARACTERS, _DOCUMENTS_SAMPLED = 4_000, 5
_TRIES = 3
_SHORTEST_COPY = 12  # characters; a word or two may well stand in both


async def write_instructions(ctx: StepContext, intent: str, sources: list[Source]) -> str:
    """The usual ones if the model writes none, however often it is asked."""
    model = await ctx.model()
    if model.small:  # it would answer the request from the sample, and every reader would repeat that
        return ""
    sample = _sample(sources, min(_SAMPLE_CHARACTERS, chunk_tokens(model, intent)))
    prompt = f"Samples:\n\n{sample}\n\nRequest: {intent}"
    key = await ctx.answer_key("instructions", prompts.PLAN, prompt)
    if (saved := (await ctx.saved_answers([key])).get(key)) and saved.value:
        return str(saved.value)
    for attempt in range(_TRIES):
        asked = f"{prompt}\n\n{prompts.PLAN_AGAIN}" if attempt else prompt
        # A model that thinks first may have spent a short reply on that alone.
        cap = reply_tokens(model) if attempt else instruction_tokens(model)
        exchange = await ctx.exchange(Request(messages(prompts.PLAN, asked), max_tokens=cap, thinking="off"))
        if isinstance(reply := exchange.outcome, RequestFailed) or reply.finish == "refusal":
            break
        if any(map(str.isalpha, reply.text)):
            written = reply.text.strip()[: instruction_tokens(model) * 4]
            instructions = _without_copies(written, sample) or prompts.USUAL_INSTRUCTIONS
            ctx.save_answer(key, instructions, exchange.id)
            return instructions
    ctx.note("The model wrote no instructions, so the readers get the usual ones.")
    return prompts.USUAL_INSTRUCTIONS


def _without_copies(instructions: str, sample: str) -> str:
    """A fact copied from one document would reach the readers of all the others, and be noted as theirs."""
    samples = Document("txt", [Page(1, sample)])
    lines = instructions.splitlines()
    return "\n".join(line for line in lines if len(line) < _SHORTEST_COPY or not find_quote(samples, line)).strip()


def _sample(sources: list[Source], characters: int) -> str:
    """The start and the middle of a few documents."""
    readable = [source for source in sources if source.document.text]
    chosen = readable[:: -(-len(readable) // _DOCUMENTS_SAMPLED)]
    share = characters // len(chosen) // 2
    parts = []
    for source in chosen:
        text = source.document.text
        middle = max(share, len(text) // 2)
        parts.append(f"From {source.name}:\n{text[:share]}\n…\n{text[middle : middle + share]}".removesuffix("\n…\n"))
    return unnumbered("\n\n".join(parts))
