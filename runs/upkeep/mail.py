"""E-mail about runs, schedules and triggers. It is written down first; a chore sends it, and tries again if it must."""

import logging
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import EmailMessage
from django.db import connection
from django.utils.text import Truncator
from django.utils.timezone import now

from designer.definition.values import fingerprint
from designer.fields import storable
from runs.engine.assignees import answerable_by, asked_person, own_questions
from runs.models import Mail, Run, Schedule, Trigger

logger = logging.getLogger(__name__)

MOST_TRIES = 10  # each wait is twice the last, from a minute: about eight hours in all
BETWEEN_TRIGGER_MAILS = timedelta(minutes=15)
_WATCHED = (*Run.TRIALS, Run.Origin.COMMAND)  # whoever started it is looking on
_HEADERS = {"Auto-Submitted": "auto-generated"}


def queue_mail(run: Run) -> None:
    if run.origin in _WATCHED:
        return
    ending = f"attempt-{run.attempt}"
    match run.status:
        case Run.Status.WAITING | Run.Status.QUEUED | Run.Status.RUNNING:
            for question in own_questions(run):
                if question in answerable_by(run, person := asked_person(run, question)):
                    _queue(run, question["key"], person, "needs your answer", question["prompt"])
        case _ if run.parent_id:  # the run that called it tells how it went
            pass
        case Run.Status.FAILED:
            _queue(run, ending, run.owner, "failed", run.error or "")
        case Run.Status.COMPLETED_WITH_WARNINGS:
            _queue(run, ending, run.owner, "completed with warnings", "\n".join(f"- {each}" for each in run.warnings))


def _queue(run: Run, occasion: str, person: User, what: str, details: str) -> None:
    if not person.email:
        return
    name = _one_line(run.agent.name)
    lead = f"A run of “{name}”, started by {run.owner.get_username()}, {what}."
    body = _body(lead, details, _link(run) or f"Its id is {run.pk}.")
    content: dict[str, Any] = {"recipient": person, "subject": f"{name} {what}", "body": body}
    run.mails.get_or_create(occasion=occasion, defaults=content)


def queue_schedule_failure(schedule: Schedule, reason: str) -> None:
    if person := _who_hears_about(schedule):
        what = f"A schedule of “{_one_line(schedule.agent.name)}”" if schedule.agent else "A schedule"
        lead = f"{what}, made by {schedule.owner.get_username()}, could not start. Its time: {schedule}."
        subject, body = f"{what} could not start", _body(lead, reason, _link(schedule))
        schedule.mails.create(occasion=fingerprint(reason), recipient=person, subject=subject, body=body)


def queue_trigger_failure(trigger: Trigger, reason: str) -> None:
    """Spaced out, because senders and files can bring any number of new reasons. Of those between, the last goes."""
    if not (person := _who_hears_about(trigger)):
        return
    failed = "could not deliver a message" if trigger.kind == Trigger.Kind.CALLBACK else "could not start a run"
    what = f"A {trigger.noun} of “{_one_line(trigger.agent.name)}”"
    lead = f"{what}, made by {trigger.owner.get_username()}, {failed}. Its history lists each failure."
    body = _body(lead, reason, _link(trigger))
    content = {"occasion": trigger.version, "recipient": person, "subject": f"{what} {failed}", "body": body}
    if not trigger.mails.filter(due_at__gt=now(), tries=0).update(**content):
        due_at = max(now(), trigger.mailed_at + BETWEEN_TRIGGER_MAILS) if trigger.mailed_at else now()
        trigger.mails.create(due_at=due_at, **content)
        Trigger.objects.filter(pk=trigger.pk).update(mailed_at=due_at)


def _who_hears_about(source: Schedule | Trigger) -> User | None:
    """Its owner, or the agent's if that account is deactivated."""
    person = source.agent.owner if source.agent and not source.owner.is_active else source.owner
    return person if settings.EMAIL_HOST and person.email else None


def _link(about: Run | Schedule | Trigger) -> str:
    return f"{settings.PUBLIC_URL}{about.get_absolute_url()}" if settings.PUBLIC_URL else ""


def _body(lead: str, details: str, link: str) -> str:
    stopping = "To stop these messages, clear your address on Branchline's Account page."
    return "\n\n".join(filter(None, [lead, Truncator(storable(details)).chars(2_000), link, stopping]))


def _one_line(text: str) -> str:
    """Fit for a header, where a line break would start another and `=?` an encoded word."""
    return "".join(each if each.isprintable() else " " for each in text).replace("=?", "= ?")[:200]


def send_due_mail() -> None:
    # A question is open from when it is asked, though its run settles only once all other steps have ended.
    for run in Run.objects.filter(status__in=Run.ACTIVE).exclude(questions=[]):
        queue_mail(run)
    for mail in Mail.objects.filter(due_at__lte=now()).select_related("recipient").order_by("due_at")[:100]:
        this = Mail.objects.filter(pk=mail.pk)
        again_at = now() + timedelta(minutes=2**mail.tries) if mail.tries + 1 < MOST_TRIES else None
        # Putting it off is also the claim: of several machines only one finds it unchanged.
        if not this.filter(tries=mail.tries).update(tries=mail.tries + 1, due_at=again_at):
            continue
        if not _is_wanted(mail) or _send(mail, last_try=again_at is None):
            this.update(due_at=None)


def _is_wanted(mail: Mail) -> bool:
    """Not once the question has been answered, the run resumed, the schedule mended or the trigger edited."""
    occasions = []
    if run := Run.objects.filter(mails=mail).only("attempt", "questions").first():
        occasions = [f"attempt-{run.attempt}", *(question["key"] for question in run.questions)]
    elif schedule := Schedule.objects.filter(mails=mail).first():
        occasions = [fingerprint(schedule.last_error)]
    elif trigger := Trigger.objects.filter(mails=mail).first():
        occasions = [trigger.version]  # a later success doesn't bring back what was refused
    return mail.occasion in occasions and mail.recipient.is_active and bool(mail.recipient.email)


def _send(mail: Mail, *, last_try: bool) -> bool:
    connection.close_if_unusable_or_obsolete()  # a slow server shouldn't hold one of the pool's connections
    try:
        EmailMessage(mail.subject, mail.body, to=[mail.recipient.email], headers=_HEADERS).send()
    except (OSError, ValueError) as error:
        outcome = "is given up" if last_try else "will be tried again"
        logger.warning("E-mail to %s failed, and %s: %s", mail.recipient, outcome, error, extra={"run": mail.run_id})
        return False
    return True
