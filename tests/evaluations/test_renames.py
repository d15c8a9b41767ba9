"""A set follows what was renamed in its agent, and nothing else."""

import pytest
from django.urls import reverse

from designer.definition.parsing import Invalid
from designer.editor.renaming import rename
from designer.models import Agent
from evaluations import terminal
from evaluations.models import EvaluationSet
from evaluations.pages.case_form import slot_name
from evaluations.running.start import start_evaluation
from tests.evaluations.test_editing_sets import as_drawn
from tests.support.agents import agent, branch, question, writer
from tests.support.engine import example, tickets_csv, upload
from tests.support.evaluations import EXACT, OUTPUT, expected_csv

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


def triage(*names):
    document = example("triage")
    category = document["steps"][0]["columns"][0]
    document["steps"][0] |= {"columns": [category | {"name": name} for name in names], "split_by": ""}
    return document


def labelled_set(user, evaluator, *, in_the_input=False):
    saved = Agent.objects.create_from(triage("category"), user)
    made = EvaluationSet.objects.create(owner=user, agent=saved, name="Labels", evaluators=[evaluator])
    tickets, expected = tickets_csv(3), {OUTPUT: upload(user, "expected.csv", expected_csv(3))}
    if in_the_input:
        lines = zip(tickets.splitlines(), expected_csv(3).splitlines(), strict=True)
        tickets, expected = "".join(f"{line},{answer.partition(',')[2]}\n" for line, answer in lines), {}
    made.cases.create(name="One", inputs={"tickets": upload(user, "tickets.csv", tickets)}, expected=expected)
    return made


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("columns", "in_the_input"), [(["category"], False), ([], False), (["category"], True)])
def test_an_evaluator_follows_a_column_and_its_expected_file_still_fits(user, simulator, columns, in_the_input):
    simulator()
    made = labelled_set(user, EXACT | {"columns": columns}, in_the_input=in_the_input)
    for name in ("kind", "topic"):
        made.agent.publish(triage(name), user)
    evaluation = start_evaluation(made, user, origin="command", on_worker=False)
    terminal.carry_out(evaluation)
    [result] = evaluation.results.all()
    assert ([column["name"] for column in result.columns], result.passed, result.total) == (["topic"], 3, 3)
    assert "category" not in made.agent.runs.get().events.get(type="batch.started").data["header"]


def test_an_evaluator_follows_a_column_back_and_keeps_its_names_when_edited(signed_in, user):
    made = labelled_set(user, EXACT)
    for name, formerly in (("kind", {"category": "kind"}), ("category", {"kind": "category"})):
        made.agent.publish(triage(name), user)
        [(evaluator_id, _)] = signed_in.get(made.get_absolute_url()).context["evaluators"]
        signed_in.post(reverse("evaluator", args=[made.pk, evaluator_id]), {"columns": [name], "name": name})
        [saved] = EvaluationSet.objects.get().evaluators
        assert (saved["name"], saved["columns"], saved["formerly"]) == (name, [name], formerly)


def test_a_column_that_is_gone_stops_the_evaluation_before_it_costs_anything(user):
    made, document = labelled_set(user, EXACT), triage("team", "topic")
    document["steps"][0]["columns"][0]["description"] = "Who takes it"
    made.agent.publish(document, user)
    with pytest.raises(Invalid, match="checks the column “category”, which “Triaged tickets” won't have"):
        start_evaluation(made, user, origin="command")


def test_an_evaluator_follows_a_field(signed_in, user):
    saved = Agent.objects.create_from(agent(writer(fields=[{"name": "due"}])), user)
    evaluators = [{"type": "text_contains", "field": "due"}]
    made = EvaluationSet.objects.create(owner=user, agent=saved, name="Dates", evaluators=evaluators)
    saved.publish(agent(writer(fields=[{"name": "deadline"}])), user)
    signed_in.get(made.get_absolute_url())
    assert EvaluationSet.objects.get().evaluators[0]["field"] == "deadline"
