"""From a rehearsal to its whole job, and on from a budget that was reached."""

import math

import pytest
from django.urls import reverse

from designer.accounts.tokens import create_token
from runs.models import Run
from tests.support.agents import agent, question
from tests.support.engine import example, finish, resume, run_agent, upload
from tests.support.run_page import parsed, tickets, words

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]
HTMX = {"headers": {"HX-Request": "true"}}


@pytest.fixture
def triage(user, simulator):
    simulator()

    def run(rows=600, document=None, **options):
        inputs = {"tickets": upload(user, "t.csv", tickets(rows))}
        return run_agent(user, document or example("triage"), inputs, **options)

    return run


@pytest.fixture
def api(client, user):
    headers = {"Authorization": f"Bearer {create_token(user)}"}
    return lambda path, **body: client.post(f"/api/v1{path}", body, "application/json", headers=headers)


def page_of(client, run):
    return parsed(client.get(run.get_absolute_url()))


def test_run_with_changes_keeps_the_budget_and_ask_afresh(signed_in, triage):
    run = triage(5, fresh=True, max_tokens=90_000)
    page = parsed(signed_in.get(reverse("run-form", args=[run.agent_id]), {"from": run.pk}))
    assert page.get_element_by_id("run-max_tokens").value == "90000" and page.get_element_by_id("run-fresh").checked


def test_a_whole_job_starts_once_and_its_rehearsal_leads_to_it(signed_in, triage):
    rehearsal = triage(rehearse=True)
    first, second = (signed_in.post(f"/runs/{rehearsal.pk}/whole-job") for _ in range(2))
    whole = Run.objects.exclude(pk=rehearsal.pk).get()
    assert first.url == second.url == whole.get_absolute_url()
    page = page_of(signed_in, rehearsal)
    assert page.xpath("//*[@id='whole-job']//a/@href") == [first.url] and "Run the whole job" not in words(page)
    assert rehearsal.get_absolute_url() in page_of(signed_in, whole).xpath("//*[@id='byline']//a/@href")


def test_the_api_starts_a_whole_job_once(api, triage):
    rehearsal = triage(rehearse=True, max_tokens=9_000)
    first, second = (api(f"/runs/{rehearsal.pk}/whole-job", no_budget=True) for _ in range(2))
    assert (first.status_code, second.status_code, first.json()["run"]) == (202, 200, second.json()["run"])
    whole = finish(Run.objects.get(pk=first.json()["run"]))
    assert (whole.status, whole.rows.count()) == ("completed", 600)
    assert "no rehearsal" in api(f"/runs/{whole.pk}/whole-job").json()["detail"]


def test_a_rehearsal_has_no_quote_until_its_sample_has_run(signed_in, triage):
    document = agent(question(), *example("triage")["steps"], inputs={"tickets": "file"}, outputs=[("triage", "file")])
    rehearsal = triage(document=document, rehearse=True)
    assert (rehearsal.status, rehearsal.estimate) == ("waiting", None)
    assert words(page_of(signed_in, rehearsal).get_element_by_id("outcome")).startswith("There is no estimate yet")
    assert resume(rehearsal, answers={"ask": "Go"}).estimate["rows"] == 600


def test_the_resume_form_offers_the_quote_refuses_too_little_and_takes_no_limit(signed_in, triage):
    rehearsal = triage(rehearse=True)
    signed_in.post(f"/runs/{rehearsal.pk}/whole-job", {"max_tokens": 6_000})
    whole, quoted = finish(Run.objects.latest("created_at")), rehearsal.estimate["tokens"]
    page = page_of(signed_in, whole)
    assert page.get_element_by_id("id_max_tokens").value == str(math.ceil(quoted * 1.5))
    assert f"estimated {quoted:,} tokens" in words(page)

    refused = signed_in.post(f"/runs/{whole.pk}/resume", {"max_tokens": 100})
    assert f"has used {whole.prompt_tokens + whole.completion_tokens:,} tokens already" in refused.text
    signed_in.post(f"/runs/{whole.pk}/resume", {"max_tokens": ""})
    whole.refresh_from_db()
    assert (finish(whole).status, whole.options["max_tokens"]) == ("completed", None)


def test_a_whole_job_without_a_limit_is_not_given_the_agents_own(signed_in, triage):
    rehearsal = triage(document=example("triage") | {"budget": {"max_tokens": 9_000}}, rehearse=True)
    signed_in.post(f"/runs/{rehearsal.pk}/whole-job", {"max_tokens": ""})
    assert finish(Run.objects.latest("created_at")).status == "completed"


def test_a_rehearsal_stays_until_its_whole_job_no_longer_needs_it(signed_in, triage):
    rehearsal = triage(rehearse=True)
    signed_in.post(f"/runs/{rehearsal.pk}/whole-job")
    assert "still needs its sample" in signed_in.post(reverse("run-delete", args=[rehearsal.pk]), **HTMX).text
    whole = finish(Run.objects.latest("created_at"))
    signed_in.post(reverse("run-delete", args=[rehearsal.pk]))
    assert list(Run.objects.all()) == [whole] and "Completed" in words(page_of(signed_in, whole))
