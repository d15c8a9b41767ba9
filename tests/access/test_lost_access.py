"""Someone who is no longer shared with keeps what they ran, and can spend no more."""

import pytest
from django.urls import reverse

from runs.engine.control import stop_run
from tests.access.test_sharing import browser_of, run_as, shared
from tests.support.agents import agent, question

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]


@pytest.fixture
def waiting(user, stranger):
    run = run_as(stranger, shared(agent(question()), user))
    run.agent.shares.all().delete()
    return run


def test_they_cannot_resume_but_the_agents_editors_can(waiting, signed_in, stranger):
    stop_run(waiting)
    for url in (reverse("run-resume", args=[waiting.pk]), f"/api/v1/runs/{waiting.pk}/resume"):
        assert "not shared" in browser_of(stranger).post(url, {}, "application/json").text
    assert reverse("run-resume", args=[waiting.pk]) not in browser_of(stranger).get(waiting.get_absolute_url()).text
    waiting.refresh_from_db()
    assert waiting.status == "stopped"
    signed_in.post(reverse("run-resume", args=[waiting.pk]))
    waiting.refresh_from_db()
    assert waiting.status == "queued"


def test_they_cannot_set_it_going_with_an_answer_but_can_stop_and_delete_it(waiting, stranger):
    browser, answer = browser_of(stranger), {"step": "ask", "value": "Yes"}
    assert "not shared" in browser.post(f"/api/v1/runs/{waiting.pk}/answer", answer, "application/json").text
    assert not waiting.answers.exists()
    assert "Nothing needs an answer" in browser.get("/inbox").text
    assert browser.post(reverse("run-stop", args=[waiting.pk])).status_code == 302
    assert browser.post(reverse("run-delete", args=[waiting.pk])).status_code == 302
