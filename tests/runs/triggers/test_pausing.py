"""`branchline pause`, on what a restored database holds."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils.timezone import now

from runs.engine.sweeper import recover_runs
from runs.models import Delivery, Run, Schedule, Trigger
from runs.triggers import schedules
from tests.support.agents import agent
from tests.support.calling import call, noter, saved, start_on_worker, work
from tests.support.engine import resume

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]


def test_nothing_goes_on_by_itself_and_all_can_be_resumed(user, monkeypatch, capsys):
    long_ago = now() - timedelta(days=1)
    caller = agent(call(saved(user, noter()), inputs={"note": "a"}), outputs=[("call", "file")])
    calling = work(start_on_worker(user, caller), most=1)
    queued, running = (start_on_worker(user, noter(), {"note": "a"}) for _ in range(2))
    Run.objects.filter(pk=running.pk).update(status="running", lease_until=long_ago)
    order = {"owner": user, "agent": queued.agent}
    Schedule.objects.create(**order, cron="0 9 * * 1", zone="UTC", next_at=long_ago)
    once = Schedule.objects.create(**order, zone="UTC", sent_at=long_ago)
    for kind in Trigger.Kind:
        Trigger.objects.create(**order, kind=kind, events=["run.finished"])

    call_command("pause")
    said = capsys.readouterr().out
    assert (said.count("Paused"), said.count("Stopped")) == (4, 3) and calling.get_absolute_url() in said

    monkeypatch.setattr(schedules, "send_task", lambda *_: pytest.fail("A schedule fired."))
    schedules.send_due()
    recover_runs()
    assert list(Run.objects.values_list("status", flat=True)) == ["stopped"] * 4
    assert Trigger.objects.get(paused=False).kind == "webhook" and not Delivery.objects.exists()
    assert Schedule.objects.get(pk=once.pk).next_at == long_ago
    assert resume(calling).status == "completed"
