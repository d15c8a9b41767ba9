from tests.support.engine import events, rows_of, tickets_csv

CATEGORIES = ["billing", "delivery", "returns", "account", "other"]


def test_each_of_a_thousand_rows_holds_its_own_answer(simulator, batch):
    model = simulator()
    run = batch(tickets_csv(1000))
    assert (run.status, run.error) == ("completed", None)
    [output] = run.outputs
    assert output["text"] == "Wrote tickets-triage.csv: 1,000 rows."
    assert output["data"] == {"rows": 1000, "failed": 0}
    header, *rows = rows_of(output["files"][0])
    assert header == ["id", "message", "category", "ref"]
    assert [[row[0], *row[2:]] for row in rows] == [
        [f"T-{n}", CATEGORIES[n % 5], f"K{100000 + n}"] for n in range(1000)
    ]
    assert model.stats()["requests"] == 40
    assert run.rows.count() == 1000
    assert events(run, "progress")[-1]["data"]["done"] == 1000
