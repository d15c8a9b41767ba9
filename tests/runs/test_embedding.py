import numpy as np
import pytest

from designer.llm.embeddings.sources import NoEmbeddings
from runs.engine.context import RunContext
from runs.engine.embedding import embed_outside
from tests.support.engine import run_agent, tickets_csv, triage, upload

pytestmark = pytest.mark.django_db(transaction=True)


def tickets(user):
    return {"tickets": upload(user, "tickets.csv", tickets_csv(1))}


@pytest.fixture
def embed_in_run(user, monkeypatch):
    """Runs an agent whose step embeds these texts first. Gives the run, and the vectors or the error."""

    def embed(texts, owner=user, **options):
        outcome, model = [], RunContext.model

        async def embed_first(ctx):
            if not outcome:
                outcome.append(None)
                try:
                    outcome[0] = (await ctx.embed(iter(texts)))[:]
                except NoEmbeddings as error:
                    outcome[0] = error
            return await model(ctx)

        with monkeypatch.context() as patch:
            patch.setattr(RunContext, "model", embed_first)
            return run_agent(owner, triage(), tickets(owner), **options), outcome[0]

    return embed


def test_a_text_is_embedded_once_and_its_request_is_counted(embed_in_run, simulator, simulated_embeddings, tmp_path):
    sim = simulator()
    run, vectors = embed_in_run(["red apple", "blue sky", "red apple", ""])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert vectors[0] @ vectors[2] > 0.999 > 0.1 > vectors[0] @ vectors[1]
    stats = sim.stats()
    assert stats["embedded"] == 3
    assert run.request_count == stats["requests"] + 1
    assert run.prompt_tokens == stats["prompt_tokens"] + stats["embedding_tokens"]

    outside = embed_outside(run, ["blue sky", "green"], tmp_path / "vectors")
    assert (outside[[0]] == vectors[1]).all()
    assert sim.stats()["embedded"] == 4


@pytest.mark.local_model
def test_the_real_model_puts_like_meanings_together(embed_in_run, simulator, embedding_model):
    simulator()
    filler = [f"Invoice {number} is overdue" + " and more" * number for number in range(40)]
    _, vectors = embed_in_run(["Are pets allowed?", *filler, "Dogs are welcome in every room."])
    assert (vectors[1:] @ vectors[0]).argmax() == 40
