from importlib import import_module

from django.apps import apps

from runs.engine.control import stop_run
from runs.models import Run
from tests.support.agents import agent, question
from tests.support.engine import resume, run_agent


def stopped_run(user):
    run = run_agent(user, agent(question()))
    stop_run(run)
    run.refresh_from_db()
    return run


def test_a_stop_has_a_code_until_the_run_is_resumed(user, transactional_db):
    run = stopped_run(user)
    assert run.error_code == Run.ErrorCode.STOPPED
    run = resume(run)
    assert (run.status, run.error_code) == ("waiting", "")


def test_the_upgrade_gives_the_code_only_to_runs_that_a_person_stopped(user, transactional_db):
    by_hand, by_budget = stopped_run(user), stopped_run(user)
    Run.objects.update(error_code="")
    Run.objects.filter(pk=by_budget.pk).update(error="The budget of 10 tokens has been reached.")
    import_module("runs.migrations.0005_run_error_code").mark_stopped_runs(apps, None)
    assert dict(Run.objects.values_list("pk", "error_code")) == {by_hand.pk: "stopped", by_budget.pk: ""}
