import pytest

from runs.steps.batch_transform import census
from tests.support.batch import keyed, right_answer, table_of
from tests.support.engine import example, run_agent, tickets_csv, upload

REHEARSE = {"rehearse": True}


def spent(model):
    stats = model.stats()
    return stats["prompt_tokens"] + stats["completion_tokens"]


def uneven_csv(count, distinct):
    rows = (f"Order K{100000 + n % distinct} {'is late and ' * (n % distinct % 10) ** 2}lost\n" for n in range(count))
    return "message\n" + "".join(rows)


def test_the_sample_is_spread_over_the_file_and_reused(simulator, batch):
    model = simulator()
    run = batch(tickets_csv(1_000), REHEARSE)
    numbers = [int(row[0][2:]) for row in table_of(run)[1:]]
    assert [number // 10 for number in numbers] == list(range(100))
    assert [row[2:] for row in table_of(run)[1:]] == [right_answer(number) for number in numbers]
    assert (run.estimate["rows"], run.estimate["cost"]) == (1_000, None)
    again = batch(tickets_csv(1_000), REHEARSE)
    real = batch(tickets_csv(1_000))
    assert model.stats()["markers_repeated"] == 0
    assert run.estimate["tokens"] == pytest.approx(spent(model), rel=0.05)
    assert again.estimate["tokens"] == pytest.approx(real.prompt_tokens + real.completion_tokens, rel=0.05)
    assert batch(tickets_csv(1_000), REHEARSE).estimate["tokens"] == 0


@pytest.mark.parametrize(("distinct", "size"), [(1_500, "auto"), (400, "auto"), (150, 1)])
def test_the_quote_holds_for_uneven_and_repeated_rows(simulator, batch, distinct, size, monkeypatch):
    monkeypatch.setattr(census, "_MOST_KEYS", 800)
    model = simulator()
    quote = batch(uneven_csv(1_500, distinct), REHEARSE, rows_per_request=size).estimate
    batch(uneven_csv(1_500, distinct), rows_per_request=size)
    assert quote["tokens"] == pytest.approx(spent(model), rel=0.15)


@pytest.mark.parametrize(("distinct", "columns"), [(1_000, []), (250, []), (1_000, ["category"])])
def test_the_quote_covers_a_batch_that_is_fed_by_a_sample(simulator, user, transactional_db, distinct, columns):
    model = simulator()
    agent = example("triage")
    second = {"id": "again", "type": "batch_transform", "source": "{{triage}}", "task": "Score it."}
    agent["steps"].append(second | {"columns": [{"name": "score", "type": "integer"}], "use_columns": columns})
    agent["edges"] = [{"from": "triage", "to": "again"}]
    agent["outputs"][0]["from"] = "again"
    inputs = {"tickets": upload(user, "tickets.csv", uneven_csv(1_000, distinct))}
    quote = run_agent(user, agent, inputs, rehearse=True).estimate
    run_agent(user, agent, inputs)
    assert quote["tokens"] == pytest.approx(spent(model), rel=0.15)


def test_the_time_respects_a_rate_limit(simulator, batch):
    simulator(tpm=120_000)
    quote = batch(tickets_csv(5_000), REHEARSE).estimate
    assert quote["seconds"] == pytest.approx((quote["tokens"] - 20_000) / 2_000, rel=0.1)


def test_pack_sizes_are_compared_on_the_sample(simulator, batch):
    same, other = {"category": "billing", "ref": "A"}, {"category": "other", "ref": "a"}
    simulator(script=[keyed(same, same), keyed(same), keyed(same), keyed(same, other)])
    agreement = batch(tickets_csv(2), REHEARSE | {"compare_packs": True}).estimate["agreement"]
    assert (agreement["pack"], agreement["rows"], agreement["agreed"]) == (2, 2, 1)
    assert agreement["columns"] == [{"name": "category", "agreed": 1}, {"name": "ref", "agreed": 2}]
    assert agreement["differences"] == [{"row": 2, "column": "category", "alone": "billing", "packed": "other"}]
