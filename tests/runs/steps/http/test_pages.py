"""Sending again and really sending, from the pages and the API."""

import pytest
from django.urls import reverse

from designer.accounts.tokens import create_token
from designer.models import Agent
from runs.models import Run
from tests.support.agents import agent
from tests.support.engine import finish, run_agent
from tests.support.outside import http

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]


@pytest.mark.parametrize("way", ["page", "query", "body"])
def test_an_unknown_send_is_sent_again_only_when_asked(signed_in, user, desk, way):
    replies = [None, {}]
    server = desk(lambda seen: replies.pop(0))
    run = run_agent(user, agent(http(server.url, method="POST")))
    page = signed_in.get(run.get_absolute_url()).text
    assert "Send again" in page and "A new run sends them all again" in page

    def go_on(again):
        api, token = f"/api/v1/runs/{run.pk}/resume", {"Authorization": f"Bearer {create_token(user)}"}
        if way == "page":
            signed_in.post(reverse("run-resume", args=[run.pk]) + "?resend_unknown" * again)
        elif way == "query":
            signed_in.post(f"{api}?resend_unknown={again}", headers=token)
        else:
            signed_in.post(api, {"resend_unknown": again}, content_type="application/json", headers=token)
        return finish(Run.objects.get()).status, len(server.seen)

    assert go_on(again=False) == ("completed_with_warnings", 1)
    assert go_on(again=True) == ("completed", 2)
    assert "Send again" not in signed_in.get(run.get_absolute_url()).text


def test_debug_sends_only_for_the_run_that_was_ticked(signed_in, user, desk):
    server = desk()
    saved = Agent.objects.create_from(agent(http(server.url, method="POST")), user)
    form = reverse("run-form", args=[saved.pk])
    assert "A run really sends" in signed_in.get(form).text

    def sent_after(url, **fields):
        signed_in.post(url, fields)
        assert finish(Run.objects.get(status="queued")).status == "completed"
        return len(server.seen)

    assert sent_after(f"{form}?draft=1") == 0
    assert sent_after(f"{form}?draft=1", send="on") == 1
    shown = signed_in.get(f"{form}?draft=1", headers={"HX-Request": "true"})
    assert "Really send" in shown.text and not shown.context["form"]["send"].value()
    assert sent_after(reverse("run-again", args=[Run.objects.latest("created_at").pk])) == 1
