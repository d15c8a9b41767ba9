"""Holds back all that would send something by itself. A restored installation doesn't know what was sent since."""

from django.db import transaction
from django.db.models import F

from runs.engine.control import stop_run
from runs.models import Run, Schedule, Trigger


@transaction.atomic
def pause_standing_orders() -> list[Schedule | Trigger]:
    """Webhooks stay on, since they act only on new calls."""
    # One that has fallen due is started even while paused, so it goes back to waiting.
    Schedule.objects.exclude(sent_at=None).update(next_at=F("sent_at"), sent_at=None)
    schedules = Schedule.objects.filter(paused=False).exclude(next_at=None)
    triggers = Trigger.objects.filter(paused=False).exclude(kind=Trigger.Kind.WEBHOOK)
    paused: list[Schedule | Trigger] = [*schedules, *triggers]
    schedules.update(paused=True)
    triggers.update(paused=True)
    return paused


def stop_runs() -> list[Run]:
    """A called run stops with its caller. An evaluation's runs go on, since they send nothing."""
    runs = list(Run.objects.filter(status__in=Run.ACTIVE, parent=None).exclude(origin=Run.Origin.EVALUATION))
    for run in runs:
        stop_run(run)
    return runs
