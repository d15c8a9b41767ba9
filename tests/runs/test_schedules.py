from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse
from django.utils.timezone import now

from designer.models import Agent
from runs.models import Run, Schedule
from runs.pages.schedules.forms import TimingForm
from runs.tasks import start_scheduled_run
from runs.timing import in_words, next_time
from runs.triggers import schedules as firing
from tests.support.engine import example, tickets_csv


def times(cron, start, count, zone="Europe/Berlin"):
    found = [datetime.fromisoformat(start).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)]
    for _ in range(count):
        found.append(next_time(cron, zone, found[-1]))
    return [f"{moment.astimezone(ZoneInfo(zone)):%d %H:%M %Z}" for moment in found[1:]]


def test_a_clock_change_neither_skips_nor_doubles_a_time():
    assert times("30 2 * * *", "2027-03-27", 3) == ["27 02:30 CET", "28 03:30 CEST", "29 02:30 CEST"]
    assert times("30 2 * * *", "2027-10-30", 3) == ["30 02:30 CEST", "31 02:30 CEST", "01 02:30 CET"]
    assert times("0 * * * *", "2027-03-28", 3) == ["28 01:00 CET", "28 03:00 CEST", "28 04:00 CEST"]
    in_repeated_hour = datetime(2027, 10, 31, 1, 10, tzinfo=UTC)
    assert next_time("30 2 * * *", "Europe/Berlin", in_repeated_hour).day == 1


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"repeat": "once", "date": "2999-01-02", "time": "07:05"}, "Once, on 2 Jan 2999 at 07:05"),
        ({"repeat": "hourly", "minute": "0", "time": "nonsense"}, "Every hour at :00"),
        ({"repeat": "weekdays", "time": "06:30"}, "Every weekday at 06:30"),
        ({"repeat": "weekly", "weekday": "0", "time": "06:30"}, "Every Sunday at 06:30"),
        ({"repeat": "monthly", "day": "L", "time": "23:00"}, "Every month on the last day at 23:00"),
        ({"repeat": "cron", "cron": "*/5  8-18 * * *"}, "Cron */5 8-18 * * *"),
        ({"repeat": "cron", "cron": "0 0 30 2 *"}, "names no time"),
        ({"repeat": "cron", "cron": "* * * * * *"}, "five fields"),
        ({"repeat": "once", "date": "2020-01-02", "time": "07:05"}, "still to come"),
        ({"repeat": "daily"}, "Fill this in"),
    ],
)
def test_the_form(given, words):
    form = TimingForm({f"when-{name}": value for name, value in (given | {"zone": "America/New_York"}).items()})
    assert words in (in_words(*form.timing.values()) if form.is_valid() else str(form.errors))


@pytest.fixture
def sent(monkeypatch):
    found = []
    monkeypatch.setattr(firing, "send_task", lambda task, schedule_id: found.append(schedule_id))
    return found


@pytest.fixture
def overdue(transactional_db, signed_in, user, simulator):
    """A daily schedule, after three days of downtime."""
    simulator()
    url = reverse("agent-schedules", args=[Agent.objects.create_from(example("triage"), user).pk])
    given = {"when-repeat": "daily", "when-time": "06:00", "when-zone": "Europe/Berlin"}
    assert signed_in.post(url, given).status_code == 422
    given["input-tickets"] = SimpleUploadedFile("in.csv", tickets_csv(2).encode())
    assert b"Every day at 06:00" in signed_in.post(url, given, follow=True).content
    Schedule.objects.update(next_at=now() - timedelta(days=3))
    return Schedule.objects.get()


def in_threads(work):
    def each(_):
        try:
            work()
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(each, range(4)))


def test_it_fires_once_with_several_workers_after_downtime(overdue, sent):
    in_threads(firing.send_due)
    assert sent == [str(overdue.pk)]
    in_threads(lambda: start_scheduled_run(sent[0]))
    firing.send_due()
    overdue.refresh_from_db()
    assert overdue.last_url == Run.objects.get(origin="schedule").get_absolute_url()
    assert len(sent) == 1 and now() < overdue.next_at <= now() + timedelta(hours=25)


def test_a_lost_message_is_sent_again(overdue, sent):
    firing.send_due()
    Schedule.objects.update(sent_at=now() - 2 * firing.RESEND_AFTER)
    firing.send_due()
    assert len(sent) == 2


def test_one_that_cannot_start_says_why(overdue, sent, signed_in, user):
    changed = example("triage")
    changed["inputs"].append({"name": "region"})
    overdue.agent.publish(changed, user)
    firing.send_due()
    start_scheduled_run(sent[0])
    assert "“region” is missing" in signed_in.get(reverse("agent-schedules", args=[overdue.agent_id])).text
    assert not Run.objects.exists()


def test_a_pause_is_not_made_up_and_is_not_a_strangers_to_make(overdue, sent, signed_in, stranger):
    url = reverse("schedule-pause", args=[overdue.pk])
    for data in ({}, {"resume": "1"}):
        signed_in.post(url, data)
        firing.send_due()
    assert not sent and not Schedule.objects.get().paused
    signed_in.force_login(stranger)
    assert signed_in.post(url).status_code == 404
    assert signed_in.post(reverse("schedule-delete", args=[overdue.pk])).status_code == 404


def test_a_search_of_all_documents_that_someone_else_added_is_not_run_unattended(overdue, sent, stranger):
    changed = example("triage")
    changed["steps"].append({"id": "look", "type": "rag_search", "query": "salaries"})
    overdue.agent.publish(changed, stranger)
    firing.send_due()
    start_scheduled_run(sent[0])
    assert "may search all your Documents" in Schedule.objects.get().last_error
    assert not Run.objects.exists()
