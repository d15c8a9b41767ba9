import pytest
from django.urls import reverse

from designer.models import Agent
from runs.engine.control import delete_run
from runs.models import Run
from tests.support.agents import says
from tests.support.engine import example, finish, run_agent, tickets_csv, triage, upload

pytestmark = pytest.mark.django_db(transaction=True)


def analysis(quote, answer):
    return [says("Look."), says({"notes": [{"quote": quote, "note": answer}]}), says(f"{answer} [1].")]


@pytest.fixture
def model(simulator):
    return simulator(script=[*analysis("Sales rose.", "Sales are up"), *analysis("Prices fell.", "Lower prices")])


@pytest.fixture
def first(model, user):
    agent = example("analysis")
    agent["steps"][0]["model"] = "sim"
    documents = [upload(user, "a.txt", "Sales rose. Prices fell.")]
    return run_agent(user, agent, {"documents": documents, "goal": "Brief me."}, max_tokens=90_000)


@pytest.fixture
def ask(signed_in):
    return lambda run, question: signed_in.post(
        reverse("run-follow-up", args=[run.pk]), {"question": question}, headers={"HX-Request": "true"}
    )


def run_of(reply):
    return Run.objects.get(pk=reply["HX-Redirect"].rpartition("/")[2])


def test_a_follow_up_is_a_run_that_cites_the_same_documents(first, ask, model, signed_in):
    assert "Ask about this run" in signed_in.get(first.get_absolute_url()).text
    second = finish(run_of(ask(first, "Why, {{documents}}?")))
    data = second.outputs[0]["data"]
    assert (second.status, data["evidence"]) == ("completed", [{"rank": 1, "quote": "Prices fell.", "page": 1}])
    assert data["sources"] == first.outputs[0]["data"]["sources"]
    assert (second.options["max_tokens"], second.definition.steps[0].model) == (90_000, "sim")
    asked = model.requests()[-1]["messages"][-1]["content"]
    assert "Why, {{documents}}?" in asked and "Sales are up." in asked
    assert second.get_absolute_url() in signed_in.get(first.get_absolute_url()).text
    assert first.get_absolute_url() in signed_in.get(second.get_absolute_url()).text
    assert Agent.objects.listed().count() == 1


def test_the_same_question_twice_starts_one_run(first, ask):
    assert run_of(ask(first, "Why?")) == run_of(ask(first, " Why? ")) != run_of(ask(first, "When?"))


def test_a_follow_up_outlives_its_run_and_can_be_followed_up(first, ask, signed_in):
    second = finish(run_of(ask(first, "Why?")))
    delete_run(first)
    assert "no longer available" in signed_in.get(second.get_absolute_url()).text
    third = run_of(ask(second, "By how much?"))
    assert (third.agent, third.inputs["earlier_answer"]) == (second.agent, "Asked: Why?\nLower prices.")


def test_a_blank_question_and_a_run_with_no_analysis_are_refused(first, ask, user, simulator, signed_in):
    assert "Type a question first." in ask(first, " ").text
    simulator()
    batch = run_agent(user, triage(), {"tickets": upload(user, "t.csv", tickets_csv(1))})
    assert "Ask about this run" not in signed_in.get(batch.get_absolute_url()).text
    assert "no finished analysis" in ask(batch, "Why?").text
