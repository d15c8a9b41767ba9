import asyncio
import sqlite3
import threading
from concurrent.futures import Future
from contextlib import closing

import pytest
from asgiref.sync import async_to_sync
from django.db import IntegrityError, OperationalError, connection

from runs.engine.leases import claim
from runs.journal import writer
from runs.journal.commits import Replaced, commit
from runs.journal.events import NewEvent
from runs.journal.groups import Group
from runs.journal.journal import Journal
from runs.models import SavedAnswer
from tests.support.engine import queue_agent, tickets_csv, triage, upload

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def claimed(user, simulator):
    simulator()

    def claim_one():
        run = queue_agent(user, triage(), {"tickets": upload(user, "tickets.csv", tickets_csv(1))})
        claim(run.pk, run.attempt)
        return run

    return claim_one


def note(message):
    return NewEvent("note", {"message": message})


def notes(run):
    return [(event.seq, event.data["message"]) for event in run.events.order_by("seq")]


def test_runs_that_share_a_commit_are_fenced_and_fail_each_by_itself(claimed):
    runs = [claimed() for _ in range(3)]
    good, stale, broken = outboxes = [writer.Outbox() for _ in runs]
    good.groups += [Group(runs[0].pk, 1, [note("a")]), Group(runs[0].pk, 1, [note("b")])]
    stale.groups.append(Group(runs[1].pk, 0, [note("a")]))
    broken.groups.append(Group(runs[2].pk, 1, [note("a")], run_fields={"recoveries": -1}))
    broken.waiters.append(waiter := Future())
    writer._empty(outboxes)
    assert [type(outbox.error) for outbox in outboxes] == [type(None), Replaced, IntegrityError]
    assert [notes(run) for run in runs] == [[(1, "a"), (2, "b")], [], []]
    assert waiter.done()

    broken.groups.append(Group(runs[2].pk, 1, [note("rests on what was lost")]))
    writer._empty(outboxes)
    assert notes(runs[2]) == []


def test_a_replaced_attempt_may_share_a_commit_with_its_successor(claimed):
    run = claimed()
    assert commit([Group(run.pk, 0, [note("old")]), Group(run.pk, 1, [note("new")])]) == [False, True]
    assert notes(run) == [(1, "new")]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite has one lock for all writers.")
def test_a_commit_waits_for_another_process_to_finish_writing_but_not_for_ever(claimed, monkeypatch):
    run = claimed()
    with closing(sqlite3.connect(connection.settings_dict["NAME"], check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        with monkeypatch.context() as patch, pytest.raises(OperationalError, match="locked"):
            patch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.05)
            commit([Group(run.pk, 1, [note("given up")])])
        threading.Timer(0.2, other.rollback).start()
        assert commit([Group(run.pk, 1, [note("waited")])]) == [True]
    assert notes(run) == [(1, "waited")]


def test_an_answer_is_found_while_its_commit_is_still_under_way(claimed, monkeypatch):
    run, may_commit = claimed(), threading.Event()
    monkeypatch.setattr(writer, "commit", lambda groups: may_commit.wait(20) and commit(groups))

    async def work(journal):
        async with journal.writing():
            journal.save_answer("handed over", 1, "")
            await asyncio.sleep(0.05)
            journal.save_answer("pending", 2, "")
            found = await journal.saved_answers(["handed over", "pending", "unknown"])
            may_commit.set()
        return {key: saved.value for key, saved in found.items()}

    assert async_to_sync(work)(Journal(run.pk, 1)) == {"handed over": 1, "pending": 2}
    assert SavedAnswer.objects.count() == 2


def test_paid_work_is_written_when_the_engine_itself_breaks(claimed):
    async def work(journal):
        async with journal.writing():
            journal.save_answer("paid for", 1, "")
            raise KeyError

    with pytest.raises(ExceptionGroup):
        async_to_sync(work)(Journal(claimed().pk, 1))
    assert SavedAnswer.objects.get().key == "paid for"


def test_a_refused_write_interrupts_the_run_without_a_flush(claimed):
    async def work(journal):
        async with journal.writing():
            journal.emit(note("late"))
            await asyncio.sleep(20)

    with pytest.raises(ExceptionGroup) as raised:
        async_to_sync(work)(Journal(claimed().pk, 0))
    assert raised.group_contains(Replaced)
