"""What a run sends to a hosted model, and what that does to its keys, its pace and its budget."""

import json
import re
from pathlib import Path

import pytest
from django.urls import reverse

import designer.examples
from designer.llm import habits, pacing
from designer.models import Agent
from runs.engine import start
from runs.engine.dating import words_about_the_date
from tests.support.agents import agent, says, writer
from tests.support.documents import report
from tests.support.engine import example, run_agent, tickets_csv, triage, upload

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def openai(simulator, monkeypatch):
    monkeypatch.setattr(habits, "_known", {})
    monkeypatch.setattr(pacing, "_pacers", {})

    def begin(name="gpt-6-luna", **options):
        model = simulator(**options)
        monkeypatch.setenv("BRANCHLINE_PROVIDER", "openai")
        monkeypatch.setenv("BRANCHLINE_MODEL", name)
        return model

    return begin


def analyse(user, files, **options):
    pages = [upload(user, f"page-{n}.txt", report(1_400, [n], seed=n)) for n in range(files)]
    return run_agent(user, example("analysis"), {"documents": pages, "goal": "List the sites."}, **options)


def test_twenty_short_files_ask_for_little_of_the_rate_limit(user, openai):
    model = openai()
    assert analyse(user, 20).status == "completed"
    caps = [request["max_completion_tokens"] for request in model.requests()]
    assert max(caps[:-1]) < 1_500
    assert sum(caps) < 200_000 / 60 * 15  # the first burst, and five seconds more


def test_a_small_job_fits_a_small_budget_and_has_a_price_with_no_set_up(user, openai):
    openai()
    run = analyse(user, 2, max_tokens=50_000, max_cost=0.05)
    assert run.status == "completed", run.error
    assert run.cost == pytest.approx((run.prompt_tokens * 0.1 + run.completion_tokens * 0.5) / 1e6)


def test_the_leads_example_starts_within_a_small_budget(user, openai):
    model = openai(script=[says("There is nothing to do.")])
    document = json.loads((Path(designer.examples.__file__).parent / "leads" / "agent.json").read_text())
    inputs = {document["inputs"][0]["name"]: upload(user, "leads.csv", tickets_csv(3))}
    for item in document["inputs"]:
        item.pop("sample", None)
    run = run_agent(user, document, inputs, max_tokens=50_000)
    assert run.status != "stopped" and model.requests()


def test_a_batch_does_not_think_until_told_to_and_only_a_changed_setting_pays_again(user, openai):
    model, inputs = openai(), {"tickets": upload(user, "tickets.csv", tickets_csv(3))}
    settings = [{}, {"thinking": "off"}, {"thinking": "high"}, {"thinking": "high"}, {"thinking": "low"}]
    assert [run_agent(user, triage(**each), inputs).request_count for each in settings] == [1, 0, 1, 0, 1]
    assert [request["reasoning_effort"] for request in model.requests()] == ["none", "high", "low"]


def go_to_another_day(monkeypatch):
    localdate = start.localdate
    monkeypatch.setattr(start, "localdate", lambda **zone: localdate(**zone).replace(year=2040))


@pytest.mark.parametrize(
    ("settings", "again"),
    [
        ({}, 0),
        ({"task": "Sort each ticket. It is {{today}}."}, 1),
        ({"task": "Say whether each ticket is overdue."}, 1),
        ({"columns": [{"name": "days_open", "type": "integer"}]}, 1),
    ],
)
def test_only_answers_that_depend_on_the_date_are_asked_again_on_another_day(
    user, simulator, monkeypatch, settings, again
):
    model, inputs = simulator(), {"tickets": upload(user, "tickets.csv", tickets_csv(3))}
    first = run_agent(user, triage(**settings), inputs)
    assert f"Today is {first.options['today']}." in model.requests()[0]["messages"][0]["content"]
    assert run_agent(user, triage(**settings), inputs).request_count == 0
    go_to_another_day(monkeypatch)
    assert run_agent(user, triage(**settings), inputs).request_count == again


def test_an_analysis_whose_typed_goal_depends_on_the_date_reads_again_on_another_day(user, simulator, monkeypatch):
    simulator()
    inputs = {"documents": [upload(user, "leases.txt", report(1_400, [300001]))], "goal": "Which leases have expired?"}
    first = run_agent(user, example("analysis"), inputs)
    go_to_another_day(monkeypatch)
    assert run_agent(user, example("analysis"), inputs).request_count == first.request_count == 3


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Is the invoice PAST\nDUE?", "PAST DUE"),
        ("Does it renew in the next 90 days?", "next 90 days"),
        ("Work out the patient's age.", "age"),
        ("Ist die Rechnung überfällig?", "überfällig"),
        ("Do they want it today?", ""),
        ("Whether sales should call this week", ""),
        ("The due date, the page and the language of the message", ""),
    ],
)
def test_words_about_the_date(text, words):
    assert words_about_the_date(text) == words


def test_an_agents_long_reply_arrives_whole(user, simulator):
    model = simulator(script=[says("word " * 6_000)])
    run = run_agent(user, agent(writer()))
    assert (run.status, len(run.outputs[0]["text"].split())) == ("completed", 6_000)
    assert [request["max_tokens"] > 7_500 for request in model.requests()] == [False, True]


def test_a_batchs_panel_offers_thinking(signed_in, user):
    address = reverse("agent-panel", args=[Agent.objects.create_from(triage(), user).pk])
    panel = signed_in.post(address, {"document": json.dumps(triage()), "subject": "triage"}).text
    control = panel.partition("Thinking")[2].partition("</select>")[0]
    assert re.findall(r"(selected)?\s*>(\w+)</option>", control) == [("selected", "Off"), ("", "Low"), ("", "High")]
