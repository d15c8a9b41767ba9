"""Which embedding model gets a run's texts, and vectors for a page or a task outside the run."""

import asyncio
from collections.abc import Iterable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from designer.connections.embedding import find_embedding_model, vectors_folder
from designer.connections.finding import find_model
from designer.errors import UserError
from designer.heavy import Listener
from designer.llm.target import Target
from runs.models import Run

if TYPE_CHECKING:
    from designer.llm.embeddings.embedder import Embedder, Source
    from designer.llm.embeddings.vectors import Vectors


def source_for(run: Run, step_id: str) -> "Source":
    """A hosted model gets no texts from a step whose own model is on this machine or its network."""
    source = find_embedding_model()
    return "" if _is_hosted(source) and _keeps_to_itself(run, step_id) else source


def embedder_for(run: Run, source: "Source", stack: AsyncExitStack) -> "Embedder":
    from designer.llm.embeddings.embedder import Embedder

    return Embedder(source, vectors_folder() / str(run.owner_id), str(run.pk), stack)


def embed_outside(run: Run, texts: Iterable[str], result: Path, progress: Listener = lambda *_: None) -> "Vectors":
    """Like a step's `ctx.embed`, with the same kept vectors. It blocks, and `texts` is read in another thread.

    No budget or trace covers this, so a hosted model is never asked: the one on this machine takes its place.
    """
    from designer.llm.embeddings.embedder import Watchers

    source = find_embedding_model()

    async def embed() -> "Vectors":
        async with AsyncExitStack() as stack:
            embedder = embedder_for(run, "" if _is_hosted(source) else source, stack)
            return await embedder.embed(texts, result, Watchers(progress=progress))

    return asyncio.run(embed())


def _is_hosted(source: "Source") -> bool:
    return isinstance(source, Target) and not source.is_nearby


def _keeps_to_itself(run: Run, step_id: str) -> bool:
    steps = run.definition.steps_by_id
    step = steps[step_id]
    wanted = step.wanted_model or (steps[step.tool_of].wanted_model if step.tool_of else None)
    try:
        target = find_model(run.options.get("model") or wanted)
    except UserError:
        return True
    return target.is_local or target.is_nearby
