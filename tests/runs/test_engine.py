import os
import threading
import time
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db import connections
from django.utils.timezone import now

from designer.definition.parsing import Invalid
from designer.errors import Conflict
from designer.files.store import blob_name
from designer.models import Agent, StoredFile
from runs.engine import sweeper
from runs.engine.control import delete_run, resume_run, stop_run
from runs.engine.execute import execute
from runs.engine.leases import claim
from runs.engine.start import inputs_of, start_run
from runs.models import Event, ModelRequest, PromptPart, Run, SavedAnswer
from tests.support.engine import (
    events,
    finish,
    queue_agent,
    resume,
    rows_of,
    run_agent,
    tickets_csv,
    triage,
    upload,
)

pytestmark = pytest.mark.django_db(transaction=True)


def tickets(user, count):
    return {"tickets": upload(user, "tickets.csv", tickets_csv(count))}


def references(run):
    return [row[-1] for row in rows_of(run.outputs[0]["files"][0])[1:]]


def markers(count):
    return [f"K{100000 + n}" for n in range(count)]


@pytest.fixture
def woken(monkeypatch):
    calls = []
    for module in ("queue", "sweeper"):
        monkeypatch.setattr(f"runs.engine.{module}.wake_worker", lambda *call: calls.append(call))
    return calls


def in_thread(run):
    def work():
        execute(run.pk, run.attempt)
        connections.close_all()

    thread = threading.Thread(target=work)
    thread.start()
    return thread


def wait_for_rows(run):
    deadline = time.monotonic() + 60
    while not run.rows.exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_run_records_its_events_without_gaps_and_each_request_with_its_usage(user, simulator):
    model = simulator()
    run = run_agent(user, triage(), tickets(user, 60))
    trace, stats = events(run), model.stats()
    assert run.status == "completed"
    assert [event["seq"] for event in trace] == list(range(1, len(trace) + 1))
    assert (trace[0]["type"], trace[-1]["type"]) == ("run.started", "run.finished")
    assert (run.request_count, run.prompt_tokens) == (stats["requests"], stats["prompt_tokens"])
    assert run.cost is None
    sent = sorted(str(request["messages"]) for request in model.requests())
    assert sorted(str(record.as_sent()["messages"]) for record in run.requests.all()) == sent
    assert "sk-test-key" not in str(trace)


def test_instructions_are_stored_once_however_many_requests_repeat_them(user, simulator):
    simulator()
    document = triage(rows_per_request=1)
    run = run_agent(user, document, tickets(user, 20))
    task = document["steps"][0]["task"]
    assert run.request_count == 20
    assert sum(task in str(part.content) for part in PromptPart.objects.all()) == 1
    assert not any(task in str(request.prompt) for request in ModelRequest.objects.all())
    assert str(events(run)).count(task) == 1


def test_only_one_claim_wins(user, simulator):
    model = simulator()
    run = queue_agent(user, triage(), tickets(user, 3))
    assert not claim(run.pk, run.attempt + 1)
    assert claim(run.pk, run.attempt)
    assert finish(run).status == "running"
    assert model.stats()["requests"] == 0


def test_a_replaced_attempt_writes_nothing_more(user, simulator):
    simulator(latency=0.1, rpm=300)
    run = queue_agent(user, triage(rows_per_request=1), tickets(user, 400))
    thread = in_thread(run)
    wait_for_rows(run)
    Run.objects.filter(pk=run.pk).update(attempt=2, status="queued")
    written = Event.objects.count(), run.rows.count()
    thread.join()
    run.refresh_from_db()
    assert (Event.objects.count(), run.rows.count()) == written
    assert run.status == "queued"


def test_stop_keeps_the_replies_in_flight_and_resume_pays_for_no_row_twice(user, simulator):
    model = simulator(latency=0.3, rpm=600)
    run = queue_agent(user, triage(rows_per_request=1), tickets(user, 150))
    thread = in_thread(run)
    wait_for_rows(run)
    stop_run(run)
    thread.join()
    run.refresh_from_db()
    assert (run.status, run.steps) == ("stopped", {"triage": "stopped"})
    assert 0 < SavedAnswer.objects.count() == model.stats()["markers"] < 150

    assert references(resume(run)) == markers(150)
    assert model.stats()["markers_repeated"] == 0
    assert [event["data"]["status"] for event in events(run, "run.finished")] == ["stopped", "completed"]


def test_a_budget_is_never_exceeded_and_a_higher_one_goes_on(user, simulator):
    model = simulator()
    run = run_agent(user, triage(rows_per_request=5), tickets(user, 300), max_tokens=9_000)
    stats = model.stats()
    assert run.status == "stopped"
    assert "budget of 9,000 tokens" in run.error
    assert 0 < stats["prompt_tokens"] + stats["completion_tokens"] <= 9_000

    assert references(resume(run, max_tokens=1_000_000)) == markers(300)
    assert model.stats()["markers_repeated"] == 0


def test_a_budget_reserves_the_room_that_a_reasoning_model_is_given_to_think(user, simulator):
    model = simulator(dialect="reasoning")
    run = run_agent(user, triage(thinking="low"), tickets(user, 2), max_tokens=2_000)
    assert (run.status, model.stats().get("answered", 0)) == ("stopped", 0)
    resume(run, max_tokens=20_000)
    assert model.requests()[-1]["max_completion_tokens"] > 2_000


def test_the_agents_own_budget_applies_unless_the_run_sets_one(user, simulator):
    model = simulator()
    document = triage() | {"budget": {"max_tokens": 10}}
    assert run_agent(user, document, tickets(user, 2)).status == "stopped"
    assert model.stats()["requests"] == 0
    assert run_agent(user, document, tickets(user, 2), max_tokens=100_000).status == "completed"


def test_a_cost_budget_needs_a_known_price(user, simulator):
    simulator()
    with pytest.raises(Invalid, match="needs the price of sim"):
        queue_agent(user, triage(), tickets(user, 2), max_cost=1)


def test_answers_are_reused_by_their_owner_only_and_not_by_a_fresh_run(user, stranger, simulator):
    simulator()
    assert run_agent(user, triage(), tickets(user, 5)).request_count == 1
    assert run_agent(user, triage(), tickets(user, 5)).request_count == 0
    assert run_agent(user, triage(), tickets(user, 5), fresh=True).request_count == 1
    assert run_agent(user, triage(task="Something else."), tickets(user, 5)).request_count == 1
    assert run_agent(user, triage(model="other"), tickets(user, 5)).request_count == 1
    assert run_agent(stranger, triage(), tickets(stranger, 5)).request_count == 1


def test_an_endpoint_that_is_not_there_fails_the_run_and_a_resume_goes_on(user, simulator, monkeypatch, free_port):
    model = simulator()
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{free_port}/v1")
    run = run_agent(user, triage(), tickets(user, 5))
    assert (run.status, run.steps) == ("failed", {"triage": "failed"})
    assert str(free_port) in run.error
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    assert (resume(run).status, run.error) == ("completed", None)


@pytest.mark.skipif("TEST_BRANCHLINE_STORAGE_URL" in os.environ, reason="The files are not on a disk.")
def test_a_full_disk_fails_the_run_clearly_and_loses_no_answer(user, simulator, monkeypatch):
    model = simulator()
    run = queue_agent(user, triage(), tickets(user, 37))

    def half_a_copy(source, target):
        target.write(source.read(10))
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("designer.files.storage.shutil.copyfileobj", half_a_copy)
        finish(run)
    assert (run.status, run.outputs) == ("failed", [])
    assert "disk is full" in run.error
    assert references(resume(run)) == markers(37)
    assert model.stats()["markers_repeated"] == 0


def lapse(run, **fields):
    lapsed = {"status": "running", "holder": "elsewhere:1", "lease_until": now() - timedelta(seconds=1)}
    Run.objects.filter(pk=run.pk).update(**lapsed | fields)
    sweeper.recover_runs()
    run.refresh_from_db()


def test_a_lapsed_run_is_queued_again_a_few_times_and_then_fails(user, simulator, woken):
    simulator()
    run = queue_agent(user, triage(), tickets(user, 1))
    for attempt in range(2, sweeper.MOST_RECOVERIES + 2):
        lapse(run, on_worker=True)
        assert (run.status, woken[-1]) == ("queued", (run.pk, attempt))
    lapse(run)
    assert run.status == "failed"
    assert events(run)[-1]["type"] == "run.finished"


def test_a_commands_lapsed_run_is_stopped_and_never_queued(user, simulator, woken):
    simulator()
    lapse(run := queue_agent(user, triage(), tickets(user, 1)))
    assert (run.status, woken) == ("stopped", [])


def test_a_run_with_a_live_lease_is_left_alone_and_cannot_be_resumed(user, simulator, woken):
    simulator()
    lapse(run := queue_agent(user, triage(), tickets(user, 1)), lease_until=now() + timedelta(seconds=60))
    assert (run.status, woken) == ("running", [])
    with pytest.raises(Conflict, match="still going"):
        resume_run(run, user)


def test_a_queued_run_whose_message_was_lost_is_announced_again_once(user, simulator, woken):
    simulator()
    lapse(run := queue_agent(user, triage(), tickets(user, 1)), status="queued", on_worker=True)
    sweeper.recover_runs()
    assert woken == [(run.pk, 1)]


def test_going_again_from_a_step_reuses_the_steps_before_it(user, simulator):
    model = simulator()
    document = triage()
    document["steps"].append({"id": "first", "type": "table", "source": "{{triage}}", "operations": [{"op": "top"}]})
    document["edges"] = [{"from": "triage", "to": "first"}]
    document["outputs"] = [{"name": "First", "format": "table", "from": "first"}]
    earlier = run_agent(user, document, tickets(user, 20), fresh=True)

    document["steps"][1]["operations"] = [{"op": "top", "count": 2}]
    revision = earlier.agent.snapshot(document, user)
    again = start_run(revision, user, inputs_of(earlier), origin="debug", on_worker=False, earlier=(earlier, "first"))
    assert references(finish(again)) == markers(2)
    assert [event["data"]["reused"] for event in events(again, "step.finished")] == [True, False]
    assert model.stats()["requests"] == 1


def test_a_run_keeps_its_own_revision_when_the_agent_is_edited(user, simulator):
    simulator()
    run = queue_agent(user, triage(), tickets(user, 2))
    Agent.objects.get().publish(triage(columns=[{"name": "other"}]), user)
    assert rows_of(finish(run).outputs[0]["files"][0])[0] == ["id", "message", "category", "ref"]


def test_deleting_a_run_removes_its_data_but_not_a_file_that_another_run_uses(user, simulator):
    simulator()
    given = tickets(user, 41)
    first, second = run_agent(user, triage(), given), run_agent(user, triage(task="Other."), given)
    delete_run(first)
    assert default_storage.exists(blob_name(given["tickets"].sha256))
    assert references(second) == markers(41)
    delete_run(second)
    assert not default_storage.exists(blob_name(given["tickets"].sha256))
    assert [model.objects.count() for model in (StoredFile, Event, SavedAnswer, ModelRequest)] == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("kind", "given", "value"),
    [("number", "12", 12), ("number", " 1.5 ", 1.5), ("boolean", "No", False), ("text", "{{x}}", "{{x}}")],
)
def test_inputs_are_read_by_their_type(user, simulator, kind, given, value):
    simulator()
    document = triage()
    document["inputs"].append({"name": "extra", "type": kind})
    assert inputs_of(queue_agent(user, document, tickets(user, 1) | {"extra": given}))["extra"] == value


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "“extra” is missing"),
        ({"extra": "1,5"}, "“1,5” is not a number"),
        ({"extra": "nan"}, "not a number"),
        ({"extra": ["1", "2"]}, "takes one number, but was given 2"),
        ({"extra": 1, "other": 1}, "no input “other”. Its inputs are: tickets, extra"),
        ({"extra": 1, "tickets": "tickets.csv"}, "no file with the id"),
    ],
)
def test_bad_inputs_are_refused_before_anything_starts(user, simulator, given, message):
    simulator()
    document = triage()
    document["inputs"].append({"name": "extra", "type": "number"})
    with pytest.raises(Invalid, match=message):
        queue_agent(user, document, tickets(user, 1) | given)
    assert not Run.objects.exists()


def test_another_users_file_is_no_input(user, stranger, simulator):
    simulator()
    with pytest.raises(Invalid, match="no file with the id"):
        queue_agent(stranger, triage(), {"tickets": tickets(user, 1)["tickets"].id})
