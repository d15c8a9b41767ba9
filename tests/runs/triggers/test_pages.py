import lxml.html
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils.timezone import now

from designer.models import Agent, StoredFile
from runs.engine.control import delete_run
from runs.engine.uploads import stage
from runs.models import Run, Schedule, Trigger, WatchedFile
from runs.triggers.starting import saved_inputs
from tests.access.test_sharing import browser_of
from tests.runs import test_schedule_changes as schedules
from tests.runs.test_schedule_changes import filled_in
from tests.support.triggers import add_trigger, publish

TYPED = {
    "webhook": {"input-region": "North"},
    "folder": {"trigger-path": "inbox", "trigger-pattern": "*.csv", "input-region": "North"},
    "callback": {"trigger-url": "https://receiver.example/in"},
}


def submit(browser, url, typed):
    return browser.post(url, filled_in(browser, url) | typed)


@pytest.mark.parametrize("kind", TYPED)
def test_a_form_adds_one_trigger_and_saving_it_unchanged_changes_nothing(kind, root, signed_in, saved):
    url = reverse("trigger-new", args=[saved.pk, kind])
    form = filled_in(signed_in, url) | TYPED[kind]
    first, again = signed_in.post(url, form), signed_in.post(url, form, follow=True)
    assert "no second one was added" in again.text
    assert kind == "folder" or ("not shown again" in first.text and "no-store" in first["Cache-Control"])
    before, edit = Trigger.objects.values().get(), reverse("trigger-edit", args=[form["id"]])
    stale = filled_in(signed_in, edit)
    assert signed_in.post(edit, stale).status_code == 302
    assert Trigger.objects.values().get() | {"edited_at": None} == before | {"edited_at": None}
    assert "another tab" in signed_in.post(edit, stale | {"trigger-name": "Late"}).text


def test_the_address_that_the_page_shows_works(signed_in, saved, client):
    page = lxml.html.fromstring(submit(signed_in, reverse("trigger-new", args=[saved.pk, "webhook"]), {}).text)
    url = page.get_element_by_id("secret").value
    assert f"curl {url} " in page.get_element_by_id("curl").text and "-F file=@" in page.get_element_by_id("curl").text
    assert client.post(url, {"file": SimpleUploadedFile("a.txt", b"a"), "region": "North"}).status_code == 202


def test_a_default_or_a_box_that_is_left_alone_is_not_fixed(signed_in, saved, user):
    publish(
        saved, user, inputs=[{"name": "region", "type": "text", "default": "North"}, {"name": "all", "type": "boolean"}]
    )
    submit(signed_in, reverse("trigger-new", args=[saved.pk, "webhook"]), {})
    assert saved_inputs(Trigger.objects.get()) == {}


def test_errors_show_beside_their_fields(root, signed_in, saved):
    url = reverse("trigger-new", args=[saved.pk, "folder"])
    assert 'id="run-input-region_error"' in submit(signed_in, url, {"trigger-path": "inbox"}).text
    page = submit(signed_in, url, TYPED["folder"] | {"trigger-path": "<b>"})
    assert page.status_code == 422 and "There is no folder “&lt;b&gt;”" in page.text


def test_an_edit_can_ask_for_the_files_that_were_left_alone(root, signed_in, saved):
    (root / "inbox" / "old.csv").write_text("a\n1\n")
    submit(signed_in, reverse("trigger-new", args=[saved.pk, "folder"]), TYPED["folder"])
    assert WatchedFile.objects.get().state == "passed"
    submit(signed_in, reverse("trigger-edit", args=[Trigger.objects.get().pk]), {"trigger-existing": "on"})
    assert WatchedFile.objects.get().state == "waiting"


def test_one_page_names_each_owner_and_another_editor_can_only_pause(saved, stranger, signed_in, django_user_model):
    schedules.add(signed_in, saved)
    made = add_trigger(browser_of(stranger), saved, "webhook")["id"]
    editor = browser_of(django_user_model.objects.create_user("editor"))
    edit, rotate, delete = (reverse(f"trigger-{what}", args=[made]) for what in ("edit", "rotate", "delete"))
    page = editor.get(reverse("agent-schedules", args=[saved.pk])).text
    assert "Runs as stranger" in page and "Runs as admin" in page and reverse("trigger-pause", args=[made]) in page
    assert not any(url in page for url in (edit, rotate, delete))
    assert "belongs to <strong>stranger" in signed_in.get(delete).text and Trigger.objects.exists()
    signed_in.post(delete)
    assert not Trigger.objects.exists()


def test_a_schedule_has_a_history_that_outlives_its_runs(saved, signed_in):
    schedules.add(signed_in, saved)
    schedules.start(schedule := Schedule.objects.get())
    Agent.objects.update(archived_at=now())
    schedules.start(schedule)
    url = reverse("schedule-history", args=[schedule.pk])
    page = signed_in.get(url).text
    assert Run.objects.get().get_absolute_url() in page and "The agent is archived" in page
    poll = lxml.html.fromstring(page).get_element_by_id("history").get("hx-get")
    assert signed_in.get(poll, headers={"HX-Request": "true"}).status_code == 204
    delete_run(Run.objects.get())
    assert "has been deleted" in signed_in.get(poll, headers={"HX-Request": "true"}).text


@pytest.mark.parametrize("through", ["page", "api"])
def test_a_deleted_trigger_takes_its_staged_files_along(through, signed_in, saved, user):
    file = stage(SimpleUploadedFile("rates.csv", b"a\n1\n"), user)
    made = add_trigger(signed_in, saved, "webhook", inputs={"file": str(file.pk)})["id"]
    assert Trigger.objects.get().files.get() == file
    if through == "page":
        signed_in.post(reverse("trigger-delete", args=[made]))
    else:
        signed_in.delete(f"/api/v1/triggers/{made}")
    assert not Trigger.objects.exists() and not StoredFile.objects.filter(pk=file.pk).exists()
