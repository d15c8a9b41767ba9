from datetime import timedelta

import pytest
from django.forms import model_to_dict
from django.urls import reverse
from django.utils.timezone import now
from standardwebhooks import Webhook, WebhookVerificationError

from runs.engine.control import answer_question
from runs.engine.start import start_run
from runs.models import Delivery, Firing, Trigger
from runs.steps.contract.results import RunOptions
from runs.triggers.callbacks import WAITS, send_due_callbacks
from runs.upkeep.mail import send_due_mail
from tests.access.test_sharing import browser_of, shared
from tests.support.agents import agent, question
from tests.support.engine import finish
from tests.support.triggers import add_trigger, ask_for
from tests.support.web_server import web_server

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def saved(user):
    return shared(agent(question()), user, "run")


@pytest.fixture
def receiver(monkeypatch):
    with web_server() as server:
        monkeypatch.setenv("BRANCHLINE_PRIVATE_HOSTS", server.host)
        yield server


@pytest.fixture
def callback(signed_in, saved, receiver):
    return add_trigger(signed_in, saved, "callback", url=f"{receiver.url}/T0KEN")


def waiting_run(saved, user, origin="web", **options):
    return finish(start_run(saved.revision, user, {}, origin=origin, options=RunOptions(**options), on_worker=False))


def send_now():
    Delivery.objects.exclude(due_at=None).update(due_at=now())
    send_due_callbacks()


def verified(seen, secret):
    return Webhook(secret).verify(seen.body, dict(seen.headers))


def test_a_run_that_waits_and_ends_sends_two_signed_messages(callback, receiver, saved, user):
    run = waiting_run(saved, user)
    send_now()
    answer_question(run, user, "ask", "Très bien")
    finish(run)
    send_now(), send_now()
    waits, ends = (verified(seen, callback["secret"]) for seen in receiver.seen)
    assert (waits["type"], waits["data"]["question"]["prompt"]) == ("run.waiting", "Well?")
    assert (ends["type"], ends["data"]["run"], ends["data"]["status"]) == ("run.finished", str(run.pk), "completed")
    assert ends["data"]["outputs"][0]["text"] == "Très bien"
    assert len({seen.headers["webhook-id"] for seen in receiver.seen}) == 2


def test_trials_and_events_that_were_not_chosen_send_nothing(callback, saved, user):
    waiting_run(saved, user, origin="debug"), waiting_run(saved, user, origin="evaluation")
    waiting_run(saved, user, rehearse=True)
    Trigger.objects.update(events=["run.finished"])
    waiting_run(saved, user)
    assert not Delivery.objects.exists()


def test_it_hears_only_of_runs_that_its_owner_may_still_see(receiver, saved, user, stranger):
    add_trigger(browser_of(stranger), saved, "callback", url=receiver.url)
    waiting_run(saved, user)
    own = waiting_run(saved, stranger)
    assert Delivery.objects.get().run == own
    saved.shares.all().delete()
    send_now()
    assert not receiver.seen and "may no longer see" in Trigger.objects.get().last_error


def test_a_failure_is_tried_again_under_the_same_id_and_as_late_as_asked(callback, receiver, saved, user):
    replies = iter([(429, {}, {"Retry-After": "900"}), None, (204, b"")])
    receiver.reply = lambda seen: next(replies)
    waiting_run(saved, user)
    send_due_callbacks(), send_due_callbacks()
    assert len(receiver.seen) == 1 and Delivery.objects.get().due_at > now() + timedelta(seconds=600)
    assert Trigger.objects.get().last_error == f"{receiver.host} answered 429."
    send_now(), send_now(), send_now()
    assert [(seen.headers["webhook-id"], seen.body) for seen in receiver.seen[1:]] == [
        (receiver.seen[0].headers["webhook-id"], receiver.seen[0].body)
    ] * 2
    assert (Trigger.objects.get().last_error, Firing.objects.get().note) == (None, "Accepted with 204.")


def test_it_gives_up_with_one_mail_and_can_be_sent_again(callback, receiver, signed_in, mail_on, mailoutbox):
    receiver.reply = lambda seen: (500, {})
    signed_in.post(reverse("trigger-test", args=[callback["id"]]))
    for _ in range(len(WAITS) + 3):
        send_now(), send_due_mail()
    assert len(receiver.seen) == len(WAITS) + 1
    assert [mail.subject for mail in mailoutbox] == ["A callback of “Test” could not deliver a message"]
    assert "Given up" in signed_in.get(reverse("trigger-history", args=[callback["id"]])).text
    receiver.reply = lambda seen: {}
    signed_in.post(reverse("trigger-retry", args=[callback["id"]]))
    send_due_callbacks()
    assert receiver.seen[-1].json["type"] == "test" and not Delivery.objects.exists()


def test_gone_pauses_it(callback, receiver, saved, user):
    receiver.reply = lambda seen: (410, {})
    for _ in range(2):
        waiting_run(saved, user), send_now()
    assert Trigger.objects.get().paused and len(receiver.seen) == 1


def test_the_address_guard_holds(callback, receiver, saved, user, monkeypatch):
    monkeypatch.delenv("BRANCHLINE_PRIVATE_HOSTS")
    waiting_run(saved, user), send_now()
    assert not receiver.seen and "not a public address" in Trigger.objects.get().last_error


def test_the_old_secret_signs_for_a_day_and_neither_is_stored_plainly(callback, receiver, signed_in, saved, user):
    old, new = callback["secret"], signed_in.post(f"/api/v1/triggers/{callback['id']}/rotate").json()["secret"]
    waiting_run(saved, user), send_now()
    Trigger.objects.update(rotated_at=now() - timedelta(hours=25))
    waiting_run(saved, user), send_now()
    assert verified(receiver.seen[0], old) == verified(receiver.seen[0], new) and verified(receiver.seen[1], new)
    with pytest.raises(WebhookVerificationError):
        verified(receiver.seen[1], old)
    kept = (
        str(model_to_dict(Trigger.objects.get())) + signed_in.get(reverse("trigger-edit", args=[callback["id"]])).text
    )
    assert not any(secret in kept for secret in (old, new, "T0KEN"))


def test_no_address_and_the_agents_own_webhook_are_refused(signed_in, saved):
    assert "no web address" in ask_for(signed_in, saved, "callback", url="example.com").text
    own = add_trigger(signed_in, saved, "webhook")["url"]
    assert "without end" in ask_for(signed_in, saved, "callback", url=own).text
