import time
from datetime import timedelta

import pytest
from django.utils.timezone import now

from evaluations.models import EvaluationRun, EvaluationSet
from evaluations.running import control
from runs.engine import leases
from runs.engine.sweeper import MOST_RECOVERIES


@pytest.fixture
def abandoned(user):
    """An evaluation run whose holder, on another machine, has let its lease run out."""

    def make(**fields):
        held = {"status": "running", "attempt": 1, "holder": "elsewhere:1", "lease_until": now() - timedelta(seconds=1)}
        evaluation_set = EvaluationSet.objects.create(owner=user, name="Tickets")
        return EvaluationRun.objects.create(set=evaluation_set, owner=user, **held | fields)

    return make


@pytest.mark.parametrize(
    ("fields", "status", "attempt", "wakes"),
    [
        ({}, "running", 2, 1),
        ({"holder": ""}, "running", 1, 1),
        ({"on_worker": False}, "stopped", 1, 0),
        ({"recoveries": MOST_RECOVERIES}, "failed", 1, 0),
    ],
)
def test_the_sweep_takes_up_an_abandoned_evaluation(abandoned, monkeypatch, fields, status, attempt, wakes):
    evaluation, woken = abandoned(**fields), []
    monkeypatch.setattr(control, "wake", woken.append)
    control.recover_evaluations()
    evaluation.refresh_from_db()
    assert (evaluation.status, evaluation.attempt, evaluation.holder, len(woken)) == (status, attempt, "", wakes)


@pytest.mark.django_db(transaction=True)
def test_only_the_lease_of_the_running_attempt_is_renewed(abandoned, monkeypatch):
    monkeypatch.setattr(leases, "_RENEW_SECONDS", 0)
    ours, taken_over = abandoned(), abandoned(attempt=2)
    renewed = EvaluationRun.objects.filter(lease_until__gt=now())
    with leases.renewing(EvaluationRun, taken_over.pk, 1), leases.renewing(EvaluationRun, ours.pk, 1):
        deadline = time.monotonic() + 10
        while not renewed.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
    assert list(renewed) == [ours]
