"""Starting what is due, exactly once however many sweepers and workers there are."""

from collections.abc import Callable
from datetime import timedelta
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db import transaction
from django.utils.timezone import now, override

from designer.definition.parsing import parse
from designer.definition.values import decode
from designer.errors import UserError
from designer.models import Agent, Revision
from runs.engine.perform import explain
from runs.engine.start import start_run
from runs.models import Run, Schedule
from runs.sending import send_task
from runs.steps.contract.results import RunOptions
from runs.timing import next_time
from runs.upkeep.mail import queue_schedule_failure

RESEND_AFTER = timedelta(seconds=15)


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
def fire(schedule_id: UUID, start: Callable[[Schedule], str]) -> None:
    """What a schedule's task calls. `start` returns the address of what it started, in the same transaction."""
    if not Schedule.objects.filter(pk=schedule_id).exclude(sent_at=None).update(sent_at=None):
        return
    schedule = Schedule.objects.get(pk=schedule_id)
    url, error = "", None
    try:
        if not schedule.owner.is_active:
            raise UserError("The account that made this schedule is no longer active.")
        check_not_archived(schedule.agent)
        with transaction.atomic():
            url = start(schedule)
    except Exception as refusal:
        error = explain(refusal)
    Schedule.objects.filter(pk=schedule_id).update(last_at=now(), last_url=url, last_error=error)
    if error and error != schedule.last_error:  # an hourly schedule shouldn't send the same e-mail all day
        queue_schedule_failure(schedule, error)


def check_not_archived(agent: Agent | None) -> None:
    if agent and agent.archived_at:
        raise UserError("The agent is archived, so no schedule can start it. Restore it from Archived, under Agents.")


def check_agreed_to(schedule: Schedule, revision: Revision) -> None:
    unseen = revision.author != schedule.owner and revision.created_at > (schedule.edited_at or schedule.created_at)
    if unseen and parse(revision.definition).searches_all_documents:
        raise UserError(
            "Someone else has changed the agent, and it may search all your Documents, where its editors would see "
            "what it finds. If you agree to that, edit this schedule and save it again."
        )


def start_agent_run(schedule: Schedule) -> str:
    """On the agent's latest revision."""
    agent = Agent.objects.visible_to(schedule.owner).filter(schedules=schedule).first()
    if agent is None or agent.revision is None:
        raise UserError("The schedule's owner may no longer run this agent.")
    revision = agent.revision
    check_agreed_to(schedule, revision)
    inputs, options = decode(schedule.arguments["inputs"]), RunOptions(**schedule.arguments["options"])
    with override(ZoneInfo(schedule.zone)):
        run = start_run(revision, schedule.owner, inputs, origin=Run.Origin.SCHEDULE, options=options)
    return run.get_absolute_url()
