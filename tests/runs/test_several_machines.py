"""Two web processes and their workers, each with a data folder of its own, on PostgreSQL, Redis and S3."""

import csv
import json
import time
from types import SimpleNamespace

import pytest
from websockets.sync.client import connect

from tests.support.engine import example, tickets_csv
from tests.support.server import Server, prepare_home, wait_until
from tests.support.services import all_services
from tests.support.simulator import running_simulator

pytestmark = pytest.mark.services

ROWS = 80


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with all_services() as services, running_simulator(latency=0.1) as model:
        env = {name: service.url for name, service in services.items()} | model.env
        env |= {"BRANCHLINE_SECRET_KEY": "shared by every machine", "BRANCHLINE_REQUESTS_AT_ONCE": "4"}
        homes = [tmp_path_factory.mktemp("machine") for _ in range(2)]
        token = prepare_home(homes[0], env)
        servers = [Server(home, token, env) for home in homes]
        try:
            for server in servers:
                server.start()
            yield SimpleNamespace(services=services, model=model, servers=servers)
        finally:
            for server in servers:
                server.stop()
                print(server.log)


def two_batches():
    document = example("triage")
    document["steps"][0]["rows_per_request"] = 1
    second = {"source": "{{triage}}", "task": "Rate it.", "columns": [{"name": "score", "type": "integer"}]}
    document["steps"].append({"id": "rate", "type": "batch_transform", "rows_per_request": 1} | second)
    document["edges"], document["outputs"][0]["from"] = [{"from": "triage", "to": "rate"}], "rate"
    return document


def kill_the_workers(team):
    for worker in [child for server in team.servers for child in server.children()]:
        worker.kill()


def restart(variable):
    def fault(team):
        team.services[variable].stop()
        time.sleep(2)
        team.services[variable].start()

    return fault


FAULTS = {
    "nothing": lambda team: None,
    "killed workers": kill_the_workers,
    "Redis restarts": restart("BRANCHLINE_REDIS_URL"),
    "PostgreSQL restarts": restart("BRANCHLINE_DATABASE_URL"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_run_started_on_one_machine_is_followed_and_downloaded_on_another_through(team, fault):
    first, second = team.servers
    offset, before = 1_000 * list(FAULTS).index(fault), team.model.stats().get("answered", 0)
    run_id = first.start_run(first.create_agent(two_batches()), tickets=("tickets.csv", tickets_csv(ROWS, offset)))

    address = f"{second.url.replace('http', 'ws')}/ws/runs/{run_id}"
    with connect(
        address, additional_headers={"Authorization": f"Bearer {second.token}"}, proxy=None, max_queue=None
    ) as socket:
        wait_until(lambda: team.model.stats().get("answered", 0) > before + ROWS + 10)
        FAULTS[fault](team)
        trace = [json.loads(socket.recv(timeout=60))]
        while trace[-1]["type"] != "run.finished":
            trace.append(json.loads(socket.recv(timeout=60)))

    run = trace[-1]["data"]
    assert run["status"] == "completed", run["error"]
    assert [event["seq"] for event in trace] == list(range(1, len(trace) + 1))
    assert [event["step"] for event in trace if event["type"] == "step.finished"] == ["triage", "rate"]
    download = second.api("GET", f"/files/{run['outputs'][0]['files'][0]['id']}")
    rows = [(row["ref"], row["score"]) for row in csv.DictReader(download.text.splitlines())]
    assert rows == [(f"K{100000 + n}", str(n % 100)) for n in range(offset, offset + ROWS)]
    assert team.model.stats()["answered"] - before - 2 * ROWS <= (8 if fault == "killed workers" else 0)
    assert not any((server.home / name).exists() for server in team.servers for name in ("files", "branchline.sqlite3"))

    # Nothing is left broken for the next run.
    again = second.start_run(second.create_agent("triage"), tickets=("tickets.csv", tickets_csv(2, offset)))
    assert first.wait_for_run(again)["status"] == "completed"
