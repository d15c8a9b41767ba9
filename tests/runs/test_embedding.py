import numpy as np
import pytest

from designer.llm.embeddings.sources import VARIABLE, NoEmbeddings
from designer.models import ConnectedModel, Connection
from runs.engine.context import RunContext
from runs.engine.control import mark_deleted
from runs.engine.embedding import embed_outside, source_for
from runs.upkeep.retention import tidy_up
from tests.support.engine import queue_agent, run_agent, tickets_csv, triage, upload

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


def test_people_share_no_vectors_and_they_go_with_the_last_run_that_used_them(
    embed_in_run, simulator, simulated_embeddings, stranger
):
    sim = simulator()
    first, second = (embed_in_run(["secret"])[0] for _ in range(2))
    embed_in_run(["secret"], owner=stranger)
    assert sim.stats()["embedded"] == 2
    mark_deleted(first)
    tidy_up()
    third, _ = embed_in_run(["secret"])
    assert sim.stats()["embedded"] == 2
    for run in (second, third):
        mark_deleted(run)
    tidy_up()
    embed_in_run(["secret"])
    assert sim.stats()["embedded"] == 3


def test_a_budget_stops_embedding_before_it_is_sent(embed_in_run, simulator, simulated_embeddings):
    sim = simulator()
    run, _ = embed_in_run(["word " * 700], max_tokens=500)
    assert run.status == "stopped" and "budget of 500 tokens" in run.error
    assert "embedded" not in sim.stats()


def test_embeddings_are_priced_and_a_money_budget_needs_their_price(embed_in_run, simulator, monkeypatch):
    sim = simulator()
    monkeypatch.setenv("BRANCHLINE_PRICES", "0,0")
    monkeypatch.setenv(VARIABLE, "office:embedder")
    office = Connection.objects.create(name="office", provider="other", base_url=sim.url)
    run, refusal = embed_in_run(["red apple"], max_cost=1)
    assert run.status == "completed" and "needs the price of embedder" in str(refusal)
    ConnectedModel.objects.create(connection=office, name="embedder", prompt_price=2, completion_price=0)
    run, _ = embed_in_run(["red apple"], max_cost=1)
    assert run.cost == pytest.approx(sim.stats()["embedding_tokens"] * 2e-6)


def test_a_hosted_model_gets_nothing_from_a_step_whose_model_is_nearby(user, simulator, monkeypatch):
    simulator()
    Connection.objects.create(name="cloud", provider="other", base_url="https://models.invalid/v1")
    monkeypatch.setenv(VARIABLE, "cloud:embedder")
    step = triage()["steps"][0]["id"]
    assert source_for(queue_agent(user, triage(), tickets(user)), step) == ""
    assert source_for(queue_agent(user, triage(model="cloud:chat"), tickets(user)), step).model.name == "embedder"
