from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils.timezone import now

from designer.models import Agent
from designer.project.celery import app
from evaluations.models import EvaluationRun
from evaluations.running.advance import CASES_AT_ONCE, advance
from evaluations.running.control import recover_evaluations
from evaluations.running.leases import LetGo, claim, fence
from evaluations.running.start import start_evaluation
from evaluations.sets.importing import import_set
from runs.models import Run, Schedule
from runs.triggers.schedules import send_due
from tests.support.engine import example, tickets_csv
from tests.support.evaluations import EXACT, OUTPUT, expected_csv, statuses, write_set

pytestmark = pytest.mark.django_db(transaction=True)

FILES = {"in.csv": tickets_csv(2), "expected.csv": expected_csv(2, wrong=[1])}
CASE = {"inputs": {"tickets": "@in.csv"}, "expected": {OUTPUT: "@expected.csv"}}


@pytest.fixture
def six_cases(tmp_path, user, simulator):
    simulator()
    path = write_set(tmp_path, [CASE] * 6, [EXACT, EXACT | {"type": "model_judge", "rubric": "Right."}], files=FILES)
    return import_set(path, Agent.objects.create_from(example("triage"), user), user)


@pytest.fixture
def messages(monkeypatch):
    """The tasks that were sent, which the test carries out itself with `work`."""
    sent = []
    monkeypatch.setattr(app, "send_task", lambda name, args, **_: sent.append((name, args)))
    app.loader.import_default_modules()
    return sent


def work(messages, most=100):
    for _ in range(most):
        if messages:
            name, arguments = messages.pop(0)
            app.tasks[name].run(*arguments)


def test_through_the_api_with_a_stop_on_the_way(signed_in, six_cases, messages):
    started = signed_in.post(f"/api/v1/evaluation-sets/{six_cases.pk}/runs")
    assert (started.status_code, started.json()["status"], started.json()["results"]) == (202, "queued", [])
    url = f"/api/v1/evaluation-runs/{started.json()['eval_run']}"
    work(messages, 2)
    assert (Run.objects.count(), EvaluationRun.objects.get().holder) == (CASES_AT_ONCE, "")
    assert b"1 of 6 cases run" in signed_in.get(EvaluationRun.objects.get().get_absolute_url()).content
    assert signed_in.post(f"{url}/resume").status_code == 409
    assert signed_in.post(f"{url}/stop").json()["status"] == "stopped"
    work(messages)
    assert Run.objects.filter(request_count__gt=0).count() == 1

    signed_in.post(f"{url}/resume")
    work(messages)
    report = signed_in.get(url).json()
    assert (report["status"], report["model"], statuses(report)) == ("completed", "sim", ["passed", "failed"] * 6)
    assert report["results"][1]["total"] == 12
    assert list(Run.objects.values_list("request_count", flat=True)) == [1] * 7
    assert len(signed_in.get(url, {"offset": 11, "limit": 5}).json()["results"][0]["rows"]) == 1


def test_a_dead_holder_is_replaced_and_fenced_out(six_cases, user, messages):
    evaluation = start_evaluation(six_cases, user, origin=Run.Origin.WEB)
    dead = claim(evaluation.pk, on_worker=True)
    advance(evaluation.pk)
    assert not Run.objects.exists()
    messages.clear()
    EvaluationRun.objects.update(lease_until=now() - timedelta(seconds=1))
    recover_evaluations()
    work(messages, 1)
    with pytest.raises(LetGo), fence(dead):
        pass
    work(messages)
    assert EvaluationRun.objects.get().status == "completed"


def test_two_models_side_by_side(signed_in, six_cases, messages):
    page = signed_in.post(reverse("evaluation-start", args=[six_cases.pk]), {"model": "one", "rival": "two"}).url
    assert b"once both are scored" in signed_in.get(page).content
    work(messages)
    compared = signed_in.get(page).context
    assert [side.evaluation.model_name for _, side in compared["sides"]] == ["one", "two"]
    assert set(compared["comparison"].after.evaluation.trials.values_list("run__requests__model", flat=True)) == {"two"}


def test_a_scheduled_evaluation_starts_or_says_why_not(signed_in, six_cases, messages):
    timing = {"when-repeat": "daily", "when-time": "06:00", "when-zone": "Asia/Tokyo"}
    signed_in.post(reverse("evaluation-schedule", args=[six_cases.pk]), timing)
    Schedule.objects.update(next_at=now())
    send_due()
    work(messages, 1)
    assert Schedule.objects.get().last_url == EvaluationRun.objects.get(origin="schedule").get_absolute_url()
    messages.clear()
    six_cases.cases.all().delete()
    Schedule.objects.update(next_at=now())
    send_due()
    work(messages)
    assert b"The set has no case" in signed_in.get(six_cases.get_absolute_url()).content
