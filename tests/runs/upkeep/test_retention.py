import os
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils.timezone import now

from designer.files.store import blob_name, store
from designer.models import Agent, StoredFile
from evaluations.models import EvaluationRun
from evaluations.running.retention import remove_old_evaluations
from runs.models import Run, SavedAnswer
from runs.upkeep.retention import tidy_up
from tests.support.agents import agent, question
from tests.support.engine import example, run_agent, tickets_csv, upload
from tests.support.evaluations import expected_csv, run_eval, triage_set

pytestmark = pytest.mark.django_db(transaction=True)


def age_everything(days):
    then = now() - timedelta(days=days)
    StoredFile.objects.update(created_at=then)
    for model in (Run, EvaluationRun):
        model.objects.exclude(finished_at=None).update(created_at=then, finished_at=then)


def names():
    return set(StoredFile.objects.values_list("name", flat=True))


def test_old_runs_go_with_what_only_they_used(user, simulator, settings):
    simulator()
    document = store(tickets_csv(2).encode(), "document.csv", owner=user, kind="document")
    only_input = upload(user, "input.csv", tickets_csv(3))
    for file in (document.ref, only_input):
        run_agent(user, example("triage"), {"tickets": file})
    waiting = run_agent(user, agent(question(), inputs={"file": "file"}), {"file": upload(user, "waiting.txt", "w")})
    age_everything(31)
    recent = run_agent(user, agent(question()), answers={"ask": "Yes"})

    tidy_up()
    assert Run.objects.count() == 4
    settings.KEEP_RUNS_DAYS = 30
    tidy_up()
    assert set(Run.objects.all()) == {waiting, recent} and not SavedAnswer.objects.exists()
    assert names() == {"document.csv", "waiting.txt"}
    assert not default_storage.exists(blob_name(only_input.sha256))
    assert default_storage.exists(blob_name(document.sha256))


def test_an_old_evaluation_goes_and_its_set_still_runs(user, simulator, settings, tmp_path):
    simulator()
    path = triage_set(tmp_path, tickets_csv(3), expected_csv(3))
    run_eval(path)
    set_id = EvaluationRun.objects.get().set_id
    age_everything(31)
    settings.KEEP_RUNS_DAYS = 30
    remove_old_evaluations()
    tidy_up()
    assert not EvaluationRun.objects.exists() and not Run.objects.exists()
    assert run_eval(set_id)[1]["results"][0]["passed"] == 3


def test_leftovers_go_whatever_the_setting(user, settings, tmp_path):
    sample = upload(user, "sample.csv", "same")
    Agent.objects.create_from(agent(question(prompt=sample.id)), user)
    upload(user, "abandoned.csv", "same")
    age_everything(3)
    upload(user, "on-an-open-form.csv", "b")
    settings.HOME = tmp_path
    (cache := tmp_path / "file-cache" / "ab").mkdir(parents=True)
    for name in ("stale", "fresh"):
        (cache / name).touch()
    os.utime(cache / "stale", (0, 0))

    tidy_up()
    assert names() == {"sample.csv", "on-an-open-form.csv"} and default_storage.exists(blob_name(sample.sha256))
    assert [each.name for each in cache.iterdir()] == ["fresh"]
