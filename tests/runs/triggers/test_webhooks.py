import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.forms import model_to_dict
from django.test import Client
from django.utils.timezone import now

from designer.errors import UserError
from designer.files.store import store
from designer.models import Agent, StoredFile
from designer.operations.logs import JsonLine, TextLine
from runs.engine.privacy import take_files
from runs.engine.start import inputs_of
from runs.models import Firing, Mail, Run, Trigger
from runs.triggers import history, webhooks
from runs.upkeep.mail import send_due_mail
from tests.access.test_sharing import browser_of, shared
from tests.support.agents import agent, question, writer
from tests.support.triggers import add_trigger, ask_for, publish


def call(url, fields=None, **options):
    """As a sender, which has no session and no CSRF token."""
    fields = {"file": SimpleUploadedFile("a.csv", b"a\n1\n"), "region": "North"} if fields is None else fields
    return Client(enforce_csrf_checks=True).post(url, fields, **options)


@pytest.fixture
def hook(signed_in, saved):
    return add_trigger(signed_in, saved, "webhook")


def test_a_request_starts_a_run_as_the_owner_and_learns_only_its_id(hook, user):
    response, run = call(hook["url"]), Run.objects.get()
    assert (response.status_code, response.json()) == (202, {"run": str(run.pk)})
    assert (run.owner, run.origin, run.inputs["region"], run.files.get().name) == (user, "webhook", "North", "a.csv")
    assert Firing.objects.get().run == run


def test_json_cannot_change_a_fixed_input_and_what_is_ignored_is_named(signed_in, user):
    saved = shared(agent(question(), inputs={"region": "text", "count": "number"}), user, "edit")
    url = add_trigger(signed_in, saved, "webhook", inputs={"region": "North"}, max_tokens=900)["url"]
    response = call(url, {"count": 7, "region": "South", "sender": {"id": 1}}, content_type="application/json")
    run = Run.objects.get()
    assert (run.inputs, run.options["max_tokens"]) == ({"region": "North", "count": 7}, 900)
    assert response.json()["ignored"] == ["region", "sender"] and "sender" in Firing.objects.get().note


def test_the_whole_body_can_be_a_file_or_a_text(signed_in, saved, user):
    as_file = add_trigger(signed_in, saved, "webhook", input="file", inputs={"region": "North"})
    first = call(as_file["url"], b"a\n1\n", content_type="text/csv").json()
    assert inputs_of(Run.objects.get(pk=first["run"]))["file"].name == "file.csv"
    document = store(b"Text", "a.txt", owner=user, kind="document")
    as_text = add_trigger(signed_in, saved, "webhook", input="region", inputs={"file": str(document.pk)})
    second = call(as_text["url"], '[{"é": 1}]', content_type="application/json").json()
    assert Run.objects.get(pk=second["run"]).inputs["region"] == '[{"é": 1}]'


@pytest.mark.parametrize("header", ["Idempotency-Key", "webhook-id"])
def test_the_same_key_starts_no_second_run_but_another_hooks_does(hook, signed_in, saved, header):
    first, again = (call(hook["url"], headers={header: "job-1"}) for _ in range(2))
    assert (again.status_code, again.json()) == (202, first.json())
    assert (Run.objects.count(), StoredFile.objects.count()) == (1, 1)
    other = add_trigger(signed_in, saved, "webhook")
    assert call(other["url"], headers={header: "job-1"}).json() != first.json()


@pytest.mark.django_db(transaction=True)
def test_requests_that_race_with_one_key_start_one_run(hook):
    def send(_):
        try:
            return call(hook["url"], headers={"Idempotency-Key": "job-1"}).json()
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(send, range(4))) == [{"run": str(Run.objects.get().pk)}] * 4


def test_a_bad_request_is_told_why_and_leaves_no_file(hook):
    missing = call(hook["url"], {"file": SimpleUploadedFile("a.csv", b"a\n1\n")})
    assert (missing.status_code, missing.json()["problems"][0]["where"]) == (422, "inputs.region")
    assert "“region” is missing" in Trigger.objects.get().last_error and not StoredFile.objects.exists()
    assert call(hook["url"], "[1", content_type="application/json").status_code == 400
    assert call(hook["url"], b"1" * (17 * 2**20), content_type="application/json").status_code == 413
    assert call(hook["url"]).status_code == 202 and Trigger.objects.get().last_error is None


def test_a_sender_cannot_name_one_of_the_owners_files(hook, user, stranger):
    private = str(store(b"Private", "pay.txt", owner=user, kind="document").pk)
    refused = call(hook["url"], {"file": private, "region": "North"})
    assert refused.status_code == 422 and "pay.txt" not in refused.text
    call(hook["url"], {"file": SimpleUploadedFile("a.csv", b"a\n1\n"), "region": private})
    with pytest.raises(UserError, match="is private"):
        take_files(Run.objects.get(), private)


def test_the_secret_is_given_once_and_kept_nowhere(hook, signed_in, saved):
    secret, trigger = hook["url"].rpartition("/")[2], Trigger.objects.get()
    pages = [signed_in.get(url).text for url in (f"/api/v1/agents/{saved.pk}/triggers", trigger.get_absolute_url())]
    for path in (f"/hooks/{secret}", f"/hook/{secret}/"):
        record = logging.LogRecord("django", logging.ERROR, "", 0, "Error: %s", (path,), None)
        pages += [TextLine().format(record), JsonLine().format(record)]
    assert all(secret[8:] not in text for text in [*pages, str(model_to_dict(trigger))])


def test_a_new_address_ends_the_old_one_and_keeps_the_keys(hook, signed_in):
    first = call(hook["url"], headers={"webhook-id": "1"})
    url = signed_in.post(f"/api/v1/triggers/{hook['id']}/rotate").json()["url"]
    assert call(hook["url"]).status_code == 404
    assert call(url, headers={"webhook-id": "1"}).json() == first.json()


def test_requests_over_the_limit_are_told_when_to_come_back(hook, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_HOOK_CALLS", "2")
    moment = now().replace(second=45)
    monkeypatch.setattr(webhooks, "now", lambda: moment)
    replies = [call(hook["url"]) for _ in range(5)]
    assert [reply.status_code for reply in replies] == [202, 202, 429, 429, 429]
    assert (replies[-1]["Retry-After"], Firing.objects.exclude(error=None).count()) == ("15", 1)
    moment += timedelta(seconds=15)
    assert call(hook["url"]).status_code == 202


@pytest.mark.parametrize("change", ["unshared", "archived", "deactivated", "searches", "paused"])
def test_it_starts_nothing_once_its_owner_may_not(saved, user, stranger, change):
    hook = add_trigger(browser_of(stranger), saved, "webhook")
    searching = [writer(), {"id": "find", "type": "rag_search", "tool_of": "write"}]
    act, reason = {
        "unshared": (saved.shares.all().delete, "may no longer run"),
        "archived": (lambda: Agent.objects.update(archived_at=now()), "archived"),
        "deactivated": (lambda: type(user).objects.filter(pk=stranger.pk).update(is_active=False), "no longer active"),
        "searches": (lambda: publish(saved, user, steps=searching), "may search all your Documents"),
        "paused": (lambda: browser_of(user).post(f"/api/v1/triggers/{hook['id']}/pause"), "paused"),
    }[change]
    act()
    response, line = call(hook["url"]), Firing.objects.get()
    assert (response.status_code, Run.objects.count()) == (409, 0) and reason in (line.error or line.note)
    assert change == "paused" or reason not in response.text


def test_an_archived_agent_takes_no_trigger_and_says_that_its_own_start_nothing(hook, signed_in, saved):
    archived = signed_in.post(f"/agents/{saved.pk}/archive", follow=True).text
    assert "1 trigger, which will start nothing" in archived
    assert "archived" in ask_for(signed_in, saved, "webhook").json()["detail"]


def test_failures_are_mailed_at_once_and_then_spaced_out(hook, mail_on, mailoutbox):
    for fields in ({}, {}, {"region": "North"}, {"file": SimpleUploadedFile("a.csv", b"a\n1\n")}):
        call(hook["url"], fields)
        send_due_mail()
    assert [mail.subject for mail in mailoutbox] == ["A webhook of “Test” could not start a run"]
    assert Mail.objects.exclude(due_at=None).update(due_at=now()) == 1
    send_due_mail()
    assert "“region” is missing" in mailoutbox[1].body and "“file”" not in mailoutbox[1].body


def test_the_history_keeps_its_newest_lines(hook, signed_in, monkeypatch):
    monkeypatch.setattr(history, "MOST_LINES", 2)
    for number in range(4):
        call(hook["url"], headers={"webhook-id": str(number)})
    lines = signed_in.get(f"/api/v1/triggers/{hook['id']}/history").json()
    assert [line["what"] for line in lines] == ["Request 3", "Request 2"] and all(line["run"] for line in lines)
