import pytest
from django.urls import reverse

from designer.definition.parsing import parse
from designer.editor.renaming import rename
from runs.engine.start import inputs_of
from runs.models import Run
from runs.pages.debug.tested import path_tests
from tests.support.agents import agent, branch, question, rule
from tests.support.engine import run_agent

pytestmark = pytest.mark.django_db(transaction=True)


def forked(path="big"):
    fork = branch("fork", (path, rule("{{size}}", ">", 5)), "small")
    edges, outputs = [("fork", "a", path), ("fork", "b", "small")], [("a", "text"), ("b", "text")]
    document = agent(fork, question("a"), question("b", prompt="Small?"), edges=edges, outputs=outputs)
    return document | {"inputs": [{"name": "size", "type": "number", "default": 1}]}


@pytest.fixture
def run(user):
    run = run_agent(user, forked(), {"size": 9}, {"a": "Yes"})
    Run.objects.update(origin=Run.Origin.DEBUG)
    return run


def draft(run, document):
    run.agent.refresh_from_db()
    run.agent.save_draft(document, run.agent.draft_version, run.owner)


def again(client, run):
    return client.post(reverse("debug-again", args=[run.agent_id, run.pk]), {"step": "fork"}, HTTP_HX_REQUEST="true")


def test_running_again_hands_a_value_to_its_renamed_input(signed_in, run):
    document = rename(forked(), {"size": "amount"})
    document["inputs"][0]["description"] = "In euros"
    draft(run, document)
    assert again(signed_in, run).status_code == 204
    assert inputs_of(Run.objects.latest("created_at")) == {"amount": 9}


def test_running_again_is_refused_where_an_input_may_or_may_not_be_the_old_one(signed_in, run):
    document = forked() | {"inputs": [{"name": "amount", "type": "number", "default": 2}]}
    document["steps"][0]["paths"][0]["when"] = rule(1, ">", 5)
    draft(run, document)
    assert "unclear whether that is now “amount”" in again(signed_in, run).text
    assert Run.objects.count() == 1


def test_new_titles_keep_what_was_tested_and_the_last_run(signed_in, run):
    document = rename(forked("large"), {"fork": "how_big", "a": "confirm", "size": "amount"})
    document["steps"][0]["name"] = "How big?"
    assert [path.verdict for path in path_tests(parse(document), Run.objects.all())] == ["tested", "untested"]
    draft(run, document)
    tab = signed_in.get(reverse("debug-step", args=[run.agent_id]), {"step": "how_big"}).text
    assert reverse("run-step", args=[run.pk, "fork"]) in tab


def test_the_debug_form_starts_from_the_last_runs_value_of_a_renamed_input(signed_in, run):
    draft(run, rename(forked(), {"size": "amount"}))
    assert 'value="9"' in signed_in.get(reverse("run-form", args=[run.agent_id]), {"draft": 1}).text
