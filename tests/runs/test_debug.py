import pytest
from django.urls import reverse

from runs.models import Run
from tests.support.agents import agent, writer
from tests.support.engine import finish, run_agent
from tests.support.run_page import parsed, words

pytestmark = pytest.mark.django_db(transaction=True)


def debugged(user, document, **options):
    run = run_agent(user, document, **options)
    Run.objects.filter(pk=run.pk).update(origin=Run.Origin.DEBUG)
    return run


def draft(run, document):
    run.agent.draft = document
    run.agent.save()


def again(client, run, step):
    client.post(reverse("debug-again", args=[run.agent_id, run.pk]), {"step": step})
    return Run.objects.exclude(pk=run.pk).get()


def last_run_tab(client, run, step):
    return words(parsed(client.get(reverse("debug-step", args=[run.agent_id]), {"step": step})))


@pytest.mark.parametrize(("typed", "holds"), [(50_000, 50_000), (None, 90_000)])
def test_running_again_keeps_a_typed_budget_and_else_takes_the_drafts(signed_in, user, simulator, typed, holds):
    simulator()
    run = debugged(user, agent(writer()) | {"budget": {"max_tokens": 70_000}}, max_tokens=typed)
    draft(run, agent(writer()) | {"budget": {"max_tokens": 90_000}})
    assert again(signed_in, run, "write").options["max_tokens"] == holds


def test_a_new_step_runs_on_the_results_of_the_last_run(signed_in, user, simulator):
    model = simulator()
    run = debugged(user, agent(writer()))
    outputs = [("write", "text"), ("shorten", "text")]
    draft(run, agent(writer(), writer("shorten", prompt="Shorten {{write}}"), outputs=outputs))
    assert "Run from this step" in last_run_tab(signed_in, run, "shorten")
    assert finish(again(signed_in, run, "shorten")).status == "completed"
    assert model.stats()["requests"] == 2


def test_the_last_run_says_when_its_step_has_changed_since(signed_in, user, simulator):
    simulator()
    run = debugged(user, agent(writer()))
    draft(run, agent(writer(name="Renamed")))
    assert "changed this step" not in last_run_tab(signed_in, run, "write")
    draft(run, agent(writer(prompt="Write more.")))
    assert "changed this step" in last_run_tab(signed_in, run, "write")
