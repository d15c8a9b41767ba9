"""What keeps one run's trouble, or the database's, from costing the others."""

import shutil
import sqlite3
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

import psutil
import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils.timezone import now

from designer.models import StoredFile
from designer.operations.databases import allow_shrinking
from designer.operations.right_of_way import handicap
from runs.engine import leases, purging, sweeper
from runs.engine.control import delete_run, stop_run
from runs.engine.execute import execute_once
from runs.engine.gate import STOPPED
from runs.engine.privacy import take_files
from runs.engine.recorder import Recorder
from runs.journal import writer
from runs.models import RowRecord, Run
from tests.support.engine import events, finish, queue_agent, resume, run_agent, tickets_csv, triage, upload
from tests.support.server import wait_until
from tests.support.soak import READER, scan_of

pytestmark = pytest.mark.django_db(transaction=True)
on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="It is about SQLite.")


def run_tickets(user, rows, **options):
    return run_agent(user, triage(), {"tickets": upload(user, "t.csv", tickets_csv(rows))}, **options)


def tesseracts():
    return [each for each in psutil.Process().children(recursive=True) if each.name() == "tesseract"]


@pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed.")
def test_stop_ends_ocr_though_the_run_still_waits_for_a_reply(user, simulator):
    model = simulator(latency=600)
    document = READER | {"steps": [*READER["steps"], {"id": "write", "type": "agent", "prompt": "Write."}]}
    run = queue_agent(user, document, {"file": upload(user, "scan.pdf", scan_of(120))})
    thread = threading.Thread(target=finish, args=[Run.objects.get(pk=run.pk)], daemon=True)
    thread.start()
    wait_until(lambda: model.stats()["requests"])
    reader = wait_until(tesseracts)[0].parent()
    assert reader != psutil.Process()
    stop_run(run)
    wait_until(lambda: not reader.is_running(), timeout=10)
    assert thread.is_alive()
    stop_run(run, at_once=True)
    thread.join(30)
    assert Run.objects.get().steps == {"copy": "stopped", "write": "stopped"}


def test_a_file_that_takes_too_much_memory_fails_its_step_with_the_limit(user, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_TASK_MEGABYTES", "1")
    assert run_agent(user, READER, {"file": upload(user, "small.txt", "Words. ")}).status == "completed"
    run = run_agent(user, READER, {"file": upload(user, "large.txt", "Words. " * 200_000)})
    assert run.status == "failed" and "Reading large.txt is over the limit of 1 MB of memory" in run.error


def test_a_commit_whose_answer_was_lost_is_not_written_twice(user, simulator, monkeypatch):
    def twice(work):
        work()
        return work()

    simulator()
    monkeypatch.setattr(writer, "patiently", twice)
    run = run_tickets(user, 60)
    assert (run.status, len(events(run, "model.request")), len(events(run, "step.finished"))) == ("completed", 3, 1)


@on_sqlite
def test_a_lock_that_outlasts_sqlites_patience_fails_no_run(user, simulator, monkeypatch):
    model = simulator(latency=0.5)
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.2)
    run = queue_agent(user, triage(), {"tickets": upload(user, "t.csv", tickets_csv(50))})
    thread = threading.Thread(target=finish, args=[run], daemon=True)
    thread.start()
    wait_until(lambda: model.stats()["requests"])
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(OperationalError, match="locked"):
            Run.objects.update(recoveries=0)
        thread.join(2)
    thread.join(30)
    assert (run.status, model.stats()["markers_repeated"]) == ("completed", 0)


@pytest.mark.parametrize("renewed", [True, False])
def test_a_lease_that_ran_out_unseen_has_a_grace_in_which_to_be_renewed(
    user, simulator, monkeypatch, no_worker, renewed
):
    simulator()
    queue_agent(user, triage(), {"tickets": upload(user, "t.csv", tickets_csv(1))})
    Run.objects.update(status="running", on_worker=True, holder="elsewhere:1", lease_until=now() - timedelta(minutes=1))
    token = sweeper._watch.set(sweeper._Watch())
    for second in range(9):
        monkeypatch.setattr(sweeper, "now", lambda second=second: now() + timedelta(seconds=second))
        sweeper.recover_runs()
        if second == 3:
            assert Run.objects.get().attempt == 1
            Run.objects.update(**{"lease_until": now() + timedelta(minutes=1)} if renewed else {})
    sweeper._watch.reset(token)
    assert Run.objects.get().attempt == (1 if renewed else 2)


def test_reading_its_own_input_makes_a_run_wait_for_no_write_lock(user, simulator):
    simulator()
    run = run_tickets(user, 2)
    given = run.files.get(kind=StoredFile.Kind.INPUT).ref
    with CaptureQueriesContext(connection) as queries:
        assert take_files(run, given) == [given]
    assert {each["sql"].split()[0] for each in queries} == {"SELECT"}


def test_a_deleted_run_is_gone_at_once_and_its_rows_follow_in_short_transactions(
    signed_in, user, simulator, monkeypatch
):
    simulator()
    monkeypatch.setattr(purging, "_ROWS_A_TRANSACTION", 20)
    run = run_tickets(user, 100)
    assert delete_run(run, seconds=0) is False
    assert RowRecord.objects.exists() and signed_in.get(f"/runs/{run.pk}").status_code == 404
    with CaptureQueriesContext(connection) as queries:
        purging.finish_purging()
    assert sum(each["sql"].startswith('DELETE FROM "runs_rowrecord"') for each in queries) >= 5
    assert not (RowRecord.objects.exists() or Run._base_manager.exists() or StoredFile.objects.exists())


@on_sqlite
def test_the_database_file_shrinks_when_a_run_is_deleted(user, simulator):
    simulator()
    connection.ensure_connection()
    allow_shrinking()
    connection.cursor().execute("VACUUM")  # earlier tests left free pages, which the run would fill
    file = Path(connection.settings_dict["NAME"])
    connection.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
    empty, run = file.stat().st_size, run_tickets(user, 4_000)
    connection.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
    assert file.stat().st_size > empty + 2_000_000
    delete_run(run)
    assert file.stat().st_size < empty + 200_000


def test_a_dropped_request_is_possibly_billed_and_a_refused_one_is_not(user, simulator):
    simulator(faults=0.5, seed=1)
    run = run_tickets(user, 300)
    requests = [event["data"] for event in events(run, "model.request")]
    dropped = [each for each in requests if "dropped" in (each["error"] or "")]
    assert 0 < len(dropped) < sum(bool(each["error"]) for each in requests)
    assert [each for each in requests if each.get("possibly_billed")] == dropped
    assert run.possibly_billed["requests"] == len(dropped)


def test_what_was_possibly_billed_counts_against_the_budget(user, simulator):
    model = simulator()
    run = queue_agent(user, triage(), {"tickets": upload(user, "t.csv", tickets_csv(5))}, max_tokens=10_000)
    Run.objects.update(possibly_billed={"requests": 3, "tokens": 9_900, "cost": None})
    assert (finish(run).status, model.stats()["requests"]) == ("stopped", 0)
    assert "possibly billed counts too: up to about 9,900 tokens" in run.error
    assert resume(run, max_tokens=20_000).status == "completed"


def test_a_run_says_when_two_models_shared_a_step(user, simulator, monkeypatch):
    simulator()
    run = run_tickets(user, 200, max_tokens=5_000)
    assert 0 < run.rows.count() < 200
    monkeypatch.setenv("BRANCHLINE_MODEL", "newer")
    assert resume(run, max_tokens=100_000).status == "completed"
    assert any("was answered by sim, then by newer" in notice for notice in run.notices)


@on_sqlite
def test_a_large_run_that_has_the_turn_to_start_gives_way_to_no_writer(user, simulator):
    """Or every other start would wait with it, and its lease would be half gone by the time that it is saved."""
    simulator()
    run = queue_agent(user, triage(), {"tickets": upload(user, "tickets.csv", tickets_csv(20))})
    handicaps = {}

    def note(execute, sql, *arguments):
        if sql.startswith('UPDATE "runs_run"'):
            handicaps["claim" if "COALESCE" in sql else "later"] = handicap()
        return execute(sql, *arguments)

    with connection.execute_wrapper(note):
        finish(run)

    assert 0 == handicaps["claim"] < handicaps["later"]


def test_a_stop_that_comes_while_a_run_pauses_for_the_writer_lets_no_request_out(user, simulator, monkeypatch):
    simulator()
    before_send = Recorder.before_send

    async def stopped_during_the_pause(recorder, request):
        leases.halt_all(STOPPED)
        await before_send(recorder, request)

    monkeypatch.setattr(Recorder, "before_send", stopped_during_the_pause)
    run = run_agent(user, triage(), {"tickets": upload(user, "tickets.csv", tickets_csv(20))})

    assert (run.status, run.request_count) == ("stopped", 0)


def test_a_second_message_for_a_run_that_waits_to_start_holds_no_thread(monkeypatch):
    run_id, started = uuid4(), []

    def while_it_waits(*message):
        started.append(message)
        if len(started) == 1:
            execute_once(run_id, 1)
            execute_once(run_id, 2)

    monkeypatch.setattr("runs.engine.execute.execute", while_it_waits)
    execute_once(run_id, 1)
    execute_once(run_id, 1)

    assert started == [(run_id, 1), (run_id, 2), (run_id, 1)]


def test_a_stale_message_takes_no_turn_to_start(user, simulator, monkeypatch):
    simulator()
    turns = []
    monkeypatch.setattr("runs.engine.execute.let_others_work", lambda: turns.append("taken"))
    run = run_agent(user, triage(), {"tickets": upload(user, "tickets.csv", tickets_csv(2))})

    execute_once(run.pk, run.attempt)

    assert turns == ["taken"]
