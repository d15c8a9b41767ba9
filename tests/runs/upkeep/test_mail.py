import email
import email.policy
import socket
import threading

import pytest
from django.contrib.auth.models import User
from django.utils.timezone import now

from designer.models import Agent
from runs.engine.control import answer_question
from runs.engine.start import start_run
from runs.models import Mail, Run
from runs.steps.contract.questions import Question
from runs.upkeep.chores import Chore
from runs.upkeep.mail import MOST_TRIES, send_due_mail
from tests.support.agents import agent, question, writer
from tests.support.engine import example, finish, upload
from tests.support.run_page import tickets
from tests.support.server import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def set_up(settings, user, monkeypatch):
    settings.EMAIL_HOST, settings.PUBLIC_URL = "127.0.0.1", "https://agents.example.com"
    monkeypatch.setattr("runs.engine.queue.wake_worker", lambda *arguments: None)
    user.email = "admin@example.com"
    user.save()
    User.objects.create_user("approver", "approver@example.com")


def run_of(user, document, origin="web", **inputs):
    return finish(start_run(Agent.objects.create_from(document, user).revision, user, inputs, origin=origin))


def test_each_question_goes_to_its_assignee_once(user, mailoutbox):
    run = run_of(user, agent(question("theirs", prompt="Pay it?", assignee="approver"), question("mine"), edges=[]))
    send_due_mail()
    sent = {mail.to[0]: mail for mail in mailoutbox}
    assert set(sent) == {"admin@example.com", "approver@example.com"}
    assert sent["approver@example.com"].subject == "Test needs your answer"
    assert f"Pay it?\n\nhttps://agents.example.com/runs/{run.pk}" in sent["approver@example.com"].body

    answer_question(run, user, "mine", "Yes")
    assert finish(run).status == "waiting"
    answer_question(run, user, "theirs", "Yes")
    assert finish(run).status == "completed"
    send_due_mail()
    assert len(mailoutbox) == 2


def test_a_failure_and_warnings_go_to_whoever_started_the_run(user, simulator, mailoutbox):
    simulator(poison="POISON")
    for poisoned in ([1], [1, 2]):
        run_of(user, example("triage"), "schedule", tickets=upload(user, "a.csv", tickets(2, poisoned)))
    send_due_mail()
    assert [mail.subject for mail in mailoutbox] == ["Ticket triage completed with warnings", "Ticket triage failed"]
    assert all(mail.to == [user.email] for mail in mailoutbox)


@pytest.mark.parametrize("origin", ["debug", "evaluation", "command"])
def test_some_runs_send_nothing(user, origin):
    assert run_of(user, agent(question(assignee="approver")), origin).status == "waiting"
    assert not Mail.objects.exists()


def test_an_answered_question_is_not_sent_late(user, mailoutbox):
    answer_question(run_of(user, agent(question())), user, "ask", "Yes")
    send_due_mail()
    assert not mailoutbox and Mail.objects.get().due_at is None


def test_a_name_stays_text_in_the_subject(user, mailoutbox):
    run_of(user, agent(question(prompt="a\0b")) | {"name": "é\r\nBcc: x@example.com\u2028=?utf-8?q?a=0Ab?="})
    send_due_mail()
    read = email.message_from_bytes(mailoutbox[0].message().as_bytes(), policy=email.policy.default)
    assert read["Subject"].strip() == "é  Bcc: x@example.com = ?utf-8?q?a=0Ab?= needs your answer"
    assert read["Bcc"] is None and mailoutbox[0].recipients() == [user.email]


def test_a_server_that_is_down_or_silent_costs_the_run_nothing_and_is_tried_again(
    user, settings, free_port, mailoutbox
):
    in_memory, settings.EMAIL_BACKEND = settings.EMAIL_BACKEND, "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_TIMEOUT = 0.2
    assert run_of(user, agent(question())).status == "waiting"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for tries, settings.EMAIL_PORT in enumerate([free_port, silent.getsockname()[1]], 1):
            send_due_mail()
            send_due_mail()
            assert Mail.objects.get(due_at__gt=now()).tries == tries
            Mail.objects.update(due_at=now())
    settings.EMAIL_PORT = free_port
    Mail.objects.update(tries=MOST_TRIES - 1)
    send_due_mail()
    assert Mail.objects.get().due_at is None

    settings.EMAIL_BACKEND = in_memory
    Mail.objects.update(tries=3, due_at=now())
    send_due_mail()
    assert len(mailoutbox) == 1


def test_a_slow_chore_holds_up_no_sweep_and_never_overlaps_itself(monkeypatch):
    calls, release = [], threading.Event()
    monkeypatch.setattr("runs.upkeep.mail.send_due_mail", lambda: calls.append(1) or release.wait(30))
    chore = Chore("runs.upkeep.mail.send_due_mail", every_seconds=0)
    wait_until(lambda: chore() or calls)
    chore()
    assert calls == [1]
    release.set()
    wait_until(lambda: chore() or calls[1:])


def test_a_question_is_mailed_while_other_steps_are_still_at_work(user, simulator, mailoutbox):
    simulator()
    saved = Agent.objects.create_from(agent(writer(), question(assignee="approver"), edges=[]), user)
    run = start_run(saved.revision, user, {}, origin="web")
    Run.objects.update(status="running", questions=[Question("Well?", "text", assignee="approver").to_json("ask", "k")])
    for _ in range(2):
        send_due_mail()
    assert [(mail.to, mail.subject) for mail in mailoutbox] == [(["approver@example.com"], "Test needs your answer")]
    assert run.mails.get().occasion == "k"
