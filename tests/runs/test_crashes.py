"""Kill the real worker at random moments: the run must end as an undisturbed one does."""

import random
import time

from tests.support.engine import example, tickets_csv
from tests.support.server import wait_until

ROWS = 120
KILLS = 5


def agent():
    document = example("triage")
    document["steps"][0]["rows_per_request"] = 1
    many = {"left": "{{triage.rows}}", "op": ">", "right": 100}
    second_batch = {"source": "{{triage}}", "task": "Rate it for {{team}}.", "rows_per_request": 1}
    document["steps"] += [
        {"id": "size", "type": "branch", "paths": [{"name": "many", "when": many}, {"name": "few"}]},
        {"id": "team", "type": "question", "prompt": "Which team?"},
        {"id": "rate", "type": "batch_transform", "columns": [{"name": "score", "type": "integer"}]} | second_batch,
        {"id": "note", "type": "agent", "prompt": "Say that there are few."},
    ]
    document["edges"] = [
        {"from": "triage", "to": "size"},
        {"from": "size", "to": "team", "path": "many"},
        {"from": "size", "to": "note", "path": "few"},
        {"from": "team", "to": "rate"},
    ]
    document["outputs"] = [
        {"name": "Rated", "format": "file", "from": "rate"},
        {"name": "Note", "format": "text", "from": "note"},
    ]
    return document


def follow(server, agent_id, disturb):
    """Run the agent afresh to its end, answering its question, and give its trace and its file."""
    tickets = {"tickets": ("tickets.csv", tickets_csv(ROWS))}
    run_id = server.api("POST", f"/agents/{agent_id}/runs?fresh=true", files=tickets).json()["run"]

    def ended():
        run = server.api("GET", f"/runs/{run_id}").json()
        if run["status"] == "waiting":
            assert server.api("POST", f"/runs/{run_id}/answer", json={"step": "team", "value": "Sales"}).ok
        disturb()
        return run["status"] not in ("queued", "running", "waiting") and run

    run = wait_until(ended, timeout=240)
    assert (run["status"], run["steps"]["note"]) == ("completed", "skipped"), run
    content = server.api("GET", f"/files/{run['outputs'][0]['files'][0]['id']}").content
    return server.api("GET", f"/runs/{run_id}/events").json(), content


def test_a_run_whose_worker_is_killed_at_random_ends_like_an_undisturbed_one(simulator, serve):
    model = simulator(latency=0.05)
    server = serve(model.env | {"BRANCHLINE_REQUESTS_AT_ONCE": "4"})
    agent_id = server.create_agent(agent())
    _, expected = follow(server, agent_id, lambda: None)
    assert model.stats()["answered"] == 2 * ROWS

    dice = random.Random(7)
    moments = sorted(2 * ROWS + moment for moment in dice.sample(range(2 * ROWS - 30), KILLS))

    def kill_the_worker_when_due():
        if moments and model.stats()["answered"] >= moments[0]:
            del moments[0]
            time.sleep(dice.uniform(0, 0.05))
            for worker in server.children():
                worker.kill()
            wait_until(lambda: server.children() and server.http.get(f"{server.url}/healthz").ok)

    trace, content = follow(server, agent_id, kill_the_worker_when_due)
    assert content == expected
    assert [event["seq"] for event in trace] == list(range(1, len(trace) + 1))
    assert sum(event["type"] == "run.resumed" for event in trace) >= 3
    finished = [event["step"] for event in trace if event["type"] == "step.finished"]
    assert finished == ["triage", "size", "team", "rate"]
    # Each kill may cost the requests in flight, and the replies of the last commit group.
    assert model.stats()["answered"] - 4 * ROWS <= KILLS * 3 * model.stats()["peak_concurrency"]
