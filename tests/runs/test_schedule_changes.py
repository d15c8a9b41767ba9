"""Editing and deleting schedules, and hearing when one can't start."""

from datetime import timedelta

import lxml.html
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils.timezone import now

from designer.models import Agent, StoredFile
from evaluations.models import EvaluationSet
from runs.models import Run, Schedule
from runs.triggers.schedules import fire, start_agent_run
from runs.upkeep.mail import send_due_mail
from tests.access.test_sharing import browser_of, shared
from tests.support.agents import agent, question

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]

DAILY = {"when-repeat": "daily", "when-time": "06:00", "when-zone": "Europe/Berlin"}


def add(browser, saved, **given):
    inputs = {"input-file": SimpleUploadedFile("old.txt", b"old"), "input-region": "North", "max_tokens": 900}
    return browser.post(reverse("agent-schedules", args=[saved.pk]), DAILY | inputs | given)


def filled_in(browser, url):
    form = lxml.html.fromstring(browser.get(url).text).xpath("//main//form")[0]
    return {name: value.removeprefix("\n") for name, value in form.form_values()}  # as a browser reads a textarea


def start(schedule):
    Schedule.objects.update(sent_at=now())
    fire(schedule.pk, start_agent_run)


@pytest.fixture
def saved(user):
    return shared(agent(question(), inputs={"file": "file", "region": "text"}), user, "edit")


@pytest.fixture
def schedule(saved, stranger):
    add(browser_of(stranger), saved)
    return Schedule.objects.get()


@pytest.mark.parametrize(
    "cron", ["", "5 * * * *", "30 6 * * *", "30 6 * * 1-5", "30 6 * * 0", "0 9 L * *", "0 9 31 * *", "*/5 8-18 * * *"]
)
def test_saving_the_edit_form_as_it_is_changes_nothing(schedule, stranger, cron):
    Schedule.objects.update(cron=cron, next_at=now().replace(second=0, microsecond=0) + timedelta(days=9))
    before, browser, url = Schedule.objects.get(), browser_of(stranger), reverse("schedule-edit", args=[schedule.pk])
    assert browser.post(url, filled_in(browser, url)).url == schedule.get_absolute_url()
    after = Schedule.objects.get()
    assert (str(after), after.cron, after.zone, after.arguments) == (str(before), cron, before.zone, before.arguments)


def test_an_edit_keeps_how_the_file_is_read(saved, signed_in):
    add(signed_in, saved, **{"input-file": SimpleUploadedFile("a.csv", b"a,b\n1,2\n"), "input-file.header_row": "0"})
    url = reverse("schedule-edit", args=[Schedule.objects.get().pk])
    assert filled_in(signed_in, url)["input-file.header_row"] == "0"


def test_an_evaluations_schedule_is_edited_whole_and_refused_for_an_archived_agent(saved, user, signed_in, stranger):
    its_set = EvaluationSet.objects.create(owner=user, agent=saved, name="Checks")
    adding = reverse("evaluation-schedule", args=[its_set.pk])
    for _ in ("sent", "and sent again"):
        signed_in.post(adding, DAILY | {"reuse": "on"})
    url = f"{adding}?edit={Schedule.objects.get().pk}"
    assert url in signed_in.get(its_set.get_absolute_url()).text and browser_of(stranger).get(url).status_code == 404
    shown = dict(lxml.html.fromstring(signed_in.get(url).text).form_values())
    assert shown.pop("reuse") == "on"
    assert signed_in.post(url, shown | {"when-time": "08:00"}).url == its_set.get_absolute_url()
    assert "another tab" in signed_in.post(url, shown).text
    assert (Schedule.objects.get().cron, Schedule.objects.get().arguments["reuse"]) == ("0 8 * * *", False)
    Agent.objects.update(archived_at=now())
    assert "archived" in signed_in.post(adding, DAILY).text and Schedule.objects.count() == 1


def test_a_form_that_is_sent_twice_adds_one_schedule(schedule, saved, stranger):
    same_file = {"input-file": schedule.files.get().pk}
    add(browser_of(stranger), saved, **same_file)
    assert Schedule.objects.count() == 1
    add(browser_of(stranger), saved, **same_file | {"input-region": "South"})
    assert Schedule.objects.count() == 2


def test_an_edit_changes_the_next_run_and_a_stale_tab_is_told(schedule, stranger):
    browser, url = browser_of(stranger), reverse("schedule-edit", args=[schedule.pk])
    form = filled_in(browser, url)
    browser.post(url, form | {"when-time": "07:15", "input-file": SimpleUploadedFile("new.txt", b"new")})
    assert "changed in another tab" in browser.post(url, form | {"input-region": "South"}).text
    start(schedule)
    assert (str(Schedule.objects.get()), Run.objects.get().inputs["region"]) == ("Every day at 07:15", "North")
    assert [file.name for file in StoredFile.objects.all()] == ["new.txt"]


def test_it_names_its_owner_and_another_editor_can_only_pause_it(schedule, signed_in, django_user_model):
    editor = browser_of(django_user_model.objects.create_user("editor"))
    edit, delete = (reverse(f"schedule-{what}", args=[schedule.pk]) for what in ("edit", "delete"))
    page = editor.get(schedule.get_absolute_url()).text
    assert "Runs as stranger" in page and "Pause" in page and edit not in page and delete not in page
    assert [editor.post(url).status_code for url in (edit, delete)] == [404, 404]
    assert "belongs to <strong>stranger" in signed_in.get(delete).text and Schedule.objects.exists()
    signed_in.post(delete)
    assert not Schedule.objects.exists()


def test_an_archived_agent_takes_no_schedule_and_says_that_its_own_start_nothing(schedule, saved, signed_in):
    archived = signed_in.post(reverse("agent-archive", args=[saved.pk]), follow=True).text
    assert "1 schedule, which will start nothing" in archived
    refused = add(signed_in, saved)
    assert (refused.status_code, Schedule.objects.count()) == (422, 1)
    assert "The agent is archived" in refused.text and "Next:" not in refused.text


def test_a_failure_to_start_is_mailed_once_for_each_reason(schedule, user, stranger, settings, mailoutbox):
    settings.EMAIL_HOST, settings.PUBLIC_URL = "127.0.0.1", "https://agents.example.com"
    for person in (user, stranger):
        person.email = f"{person}@example.com"
        person.save()
    Agent.objects.update(archived_at=now())
    for _ in range(2):
        start(schedule)
        send_due_mail()
    assert [(mail.to, mail.subject) for mail in mailoutbox] == [
        ([stranger.email], "A schedule of “Test” could not start")
    ]
    assert "archived" in mailoutbox[0].body and schedule.get_absolute_url() in mailoutbox[0].body

    stranger.is_active = False
    stranger.save()
    start(schedule)
    send_due_mail()
    assert [mail.to for mail in mailoutbox[1:]] == [[user.email]]
