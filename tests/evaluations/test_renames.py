"""A set follows what was renamed in its agent, and nothing else."""

import pytest
from django.urls import reverse

from designer.editor.renaming import rename
from designer.models import Agent
from evaluations.models import EvaluationSet
from evaluations.pages.case_form import slot_name
from tests.evaluations.test_editing_sets import as_drawn
from tests.support.agents import agent, branch, question, writer

pytestmark = pytest.mark.django_db


def memo(output="memo"):
    steps = [question("brief", name="Brief"), branch("route", ("long", "It is long"), "short"), writer("memo")]
    edges = [("brief", "route"), ("route", "memo", "long")]
    document = agent(*steps, edges=edges, inputs={"topic": "text"})
    document["outputs"][0]["name"] = output
    return document


@pytest.fixture
def case(user):
    evaluators = [{"type": "text_contains", "output": "memo"}, {"type": "branch_path", "step": "route"}]
    saved = Agent.objects.create_from(memo(), user)
    made = EvaluationSet.objects.create(owner=user, agent=saved, name="Checks", evaluators=evaluators)
    expected = {"memo": "Dear all", "route": "long"}
    return made.cases.create(name="One", inputs={"topic": "Pay"}, answers={"brief": ["Go"]}, expected=expected)


def after(document, case, browser):
    case.set.agent.publish(document, case.set.owner)
    browser.get(reverse("evaluation-set", args=[case.set_id]))
    case.refresh_from_db()
    return [each.get("output") or each["step"] for each in EvaluationSet.objects.get().evaluators]


def test_an_output_is_followed_though_a_step_has_its_old_name(signed_in, case):
    assert after(memo("Letter"), case, signed_in) == ["Letter", "route"]
    assert case.expected == {"Letter": "Dear all", "route": "long"}


def test_an_output_is_not_renamed_with_a_step_of_its_name(signed_in, case):
    assert after(rename(memo(), {"memo": "draft", "topic": "theme"}), case, signed_in) == ["memo", "route"]
    assert (case.inputs, case.expected) == ({"theme": "Pay"}, {"memo": "Dear all", "route": "long"})


def test_a_step_is_followed_when_its_title_changes_with_its_id(signed_in, case):
    document = rename(memo(), {"route": "length", "brief": "wishes"})
    document["steps"][0]["name"], document["steps"][1]["name"] = "Wishes", "Length"
    assert after(document, case, signed_in) == ["memo", "length"]
    assert (case.answers, case.expected["length"]) == ({"wishes": ["Go"]}, "long")


def test_saving_a_case_keeps_a_path_that_the_branch_has_lost(signed_in, case):
    document = memo()
    document["steps"][1]["paths"][0]["name"] = document["edges"][1]["path"] = "lengthy"
    after(document, case, signed_in)
    url, values = as_drawn(signed_in, case)
    assert '<option value="long" selected>' in signed_in.get(url).text
    assert values[slot_name("expected", "route")] == "long" and signed_in.post(url, values).status_code == 302
