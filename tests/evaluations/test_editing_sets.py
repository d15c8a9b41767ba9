"""Editing a set loses nothing: after a rename, from a stale tab, or when a run becomes a case."""

import pytest
from django.urls import reverse

from designer.models import Agent
from evaluations.models import Case, EvaluationRun, EvaluationSet
from evaluations.pages.case_form import slot_name
from evaluations.sets.editing import evaluator_id
from tests.support.engine import example, run_agent, tickets_csv, upload
from tests.support.evaluations import EXACT, OUTPUT, expected_csv, run_eval, statuses, triage_set

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def case(tmp_path, user, simulator):
    simulator()
    run_eval(triage_set(tmp_path, tickets_csv(3), expected_csv(3, wrong=[1])))
    return Case.objects.get()


def as_drawn(client, case):
    """The case's address, and what its form would send."""
    url = reverse("evaluation-case", args=[case.set_id, case.pk])
    form = client.get(url).context["form"]
    values = {field.name: field.value() for field in form if field.value()}
    return url, values | {"seen": " ".join(form.own_keys), "version": form.version}


def publish(user, **output):
    document = example("triage")
    document["outputs"][0] |= output
    Agent.objects.get().publish(document, user)


def test_a_set_follows_a_renamed_output_and_input(signed_in, user, case):
    document = example("triage")
    document["outputs"][0]["name"], document["inputs"][0]["name"] = "Sorted", "mail"
    document["steps"][0]["source"] = "{{mail}}"
    Agent.objects.get().publish(document, user)
    assert signed_in.post(*as_drawn(signed_in, case)).status_code == 302
    assert statuses(run_eval(case.set_id)[1]) == ["passed", "failed", "passed"]
    assert signed_in.get(EvaluationRun.objects.first().get_absolute_url()).context["change"] == "as many as last time"
    assert statuses(run_eval(f"{case.set_id}@1")[1]) == ["passed", "failed", "passed"]


def test_a_form_opened_before_a_rename_deletes_nothing(signed_in, user, case):
    url, values = as_drawn(signed_in, case)
    publish(user, name="Sorted")
    refused = signed_in.post(url, values)
    assert refused.status_code == 422 and "expected.csv" in refused.text
    assert Case.objects.get().expected["Sorted"].name == "expected.csv"


def test_what_the_agent_no_longer_has_stays_until_it_is_cleared(signed_in, user, case):
    publish(user, name="Rows", format="table")
    url, values = as_drawn(signed_in, case)
    signed_in.post(url, values)
    assert Case.objects.get().expected[OUTPUT].name == "expected.csv"
    url, values = as_drawn(signed_in, case)
    values[slot_name("expected", "Rows")] = values.pop(slot_name("expected", OUTPUT))
    signed_in.post(url, values)
    assert list(Case.objects.get().expected) == ["Rows"]


def test_a_stale_tab_is_told_before_it_replaces_a_case(signed_in, case):
    url, values = as_drawn(signed_in, case)
    signed_in.post(url, values | {"name": "April"})
    assert "another tab" in signed_in.post(url, values).text
    assert Case.objects.get().name == "April"


def test_a_stale_tab_removes_the_evaluator_that_it_shows(signed_in, case):
    first, second, third = (EXACT | {"name": name} for name in "ABC")
    EvaluationSet.objects.update(evaluators=[first, second, third])
    codes = [
        signed_in.post(reverse("evaluator-delete", args=[case.set_id, evaluator_id(each)])).status_code
        for each in (first, second, first)
    ]
    assert (codes, EvaluationSet.objects.get().evaluators) == ([302, 302, 400], [third])


@pytest.fixture
def run(user, simulator):
    simulator()
    return run_agent(user, example("triage"), {"tickets": upload(user, "in.csv", tickets_csv(3))})


def make_case(client, run, target="new", **values):
    return client.post(reverse("run-make-case", args=[run.pk]), {"target": target} | values, follow=True)


def correct_ref(run, number):
    batch = run.rows.first().batch
    run.corrections.create(batch=batch, number=number, column=1, value="K9", author=run.owner, pending=True)


def test_a_corrected_text_column_is_checked(signed_in, run):
    correct_ref(run, 2)
    assert "with your corrections to ref" in signed_in.get(reverse("run-make-case", args=[run.pk])).text
    report = run_eval(make_case(signed_in, run).context["set"].pk)[1]
    assert [statuses(report, at) for at in (0, 1)] == [["passed"] * 3, ["passed", "failed", "passed"]]


def test_the_same_rows_update_their_case(signed_in, run):
    made = make_case(signed_in, run).context["set"]
    correct_ref(run, 3)
    assert "has the same inputs" in signed_in.get(reverse("run-make-case", args=[run.pk])).text
    make_case(signed_in, run, made.pk, judged="on")
    made.refresh_from_db()
    assert made.cases.count() == 1
    assert [(each["type"], each["columns"]) for each in made.evaluators] == [
        ("csv_exact_match", ["category"]),
        ("model_judge", ["ref"]),
    ]


def test_the_person_chooses_the_set(signed_in, run):
    older, newer = (EvaluationSet.objects.create(owner=run.owner, agent=run.agent, name=name) for name in "AB")
    assert signed_in.post(reverse("run-make-case", args=[run.pk])).status_code == 422
    make_case(signed_in, run, older.pk)
    assert (older.cases.count(), newer.cases.count()) == (1, 0)
