"""Starting what is due, exactly once however many sweepers and workers there are."""

from collections.abc import Callable
from datetime import timedelta
from typing import Protocol
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db import transaction
from django.utils.timezone import now, override

from designer.definition.values import decode
from runs.engine.perform import explain
from runs.engine.start import start_run
from runs.models import Run, Schedule
from runs.sending import send_task
from runs.steps.contract.results import RunOptions
from runs.timing import next_time
from runs.triggers.history import add_line
from runs.triggers.rules import check_not_archived, check_owner_is_active, revision_to_run
from runs.upkeep.mail import queue_schedule_failure

RESEND_AFTER = timedelta(seconds=15)


class Started(Protocol):
    def get_absolute_url(self) -> str: ...


def send_due() -> None:
    """The next time is counted from now, so all the times that passed during downtime give one start."""
    moment = now()
    for schedule in Schedule.objects.filter(paused=False, next_at__lte=moment):
        following = next_time(schedule.cron, schedule.zone, moment) if schedule.cron else None
        if Schedule.objects.filter(pk=schedule.pk, next_at=schedule.next_at).update(next_at=following, sent_at=moment):
            send_task(schedule.task, str(schedule.pk))
    # A message may have been lost with a broker or a worker.
    for schedule in Schedule.objects.filter(sent_at__lt=moment - RESEND_AFTER):
        if Schedule.objects.filter(pk=schedule.pk, sent_at=schedule.sent_at).update(sent_at=moment):
            send_task(schedule.task, str(schedule.pk))


@transaction.atomic
def fire(schedule_id: UUID, start: Callable[[Schedule], Started]) -> None:
    """What a schedule's task calls. `start` starts the work in the same transaction."""
    if not Schedule.objects.filter(pk=schedule_id).exclude(sent_at=None).update(sent_at=None):
        return
    schedule = Schedule.objects.get(pk=schedule_id)
    url, run, error = "", None, None
    try:
        check_owner_is_active(schedule)
        check_not_archived(schedule.agent)
        with transaction.atomic():
            started = start(schedule)
        url, run = started.get_absolute_url(), started if isinstance(started, Run) else None
    except Exception as refusal:
        error = explain(refusal)
    Schedule.objects.filter(pk=schedule_id).update(last_at=now(), last_url=url, last_error=error)
    add_line(schedule, run=run, url=url, error=error)
    if error and error != schedule.last_error:  # an hourly schedule shouldn't send the same e-mail all day
        queue_schedule_failure(schedule, error)


def start_agent_run(schedule: Schedule) -> Run:
    revision = revision_to_run(schedule)
    inputs, options = decode(schedule.arguments["inputs"]), RunOptions(**schedule.arguments["options"])
    with override(ZoneInfo(schedule.zone)):
        return start_run(revision, schedule.owner, inputs, origin=Run.Origin.SCHEDULE, options=options)
