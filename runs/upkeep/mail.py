"""E-mail about runs. Settling a run only writes it down; a chore sends it, and tries again if it must."""

import logging
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import EmailMessage
from django.db import connection
from django.utils.text import Truncator
from django.utils.timezone import now

from designer.fields import storable
from runs.engine.assignees import asked_person
from runs.models import Mail, Run

logger = logging.getLogger(__name__)

MOST_TRIES = 10  # each wait is twice the last, from a minute: about eight hours in all
_WATCHED = (Run.Origin.DEBUG, Run.Origin.EVALUATION, Run.Origin.COMMAND)  # whoever started it is looking on
_HEADERS = {"Auto-Submitted": "auto-generated"}


def queue_mail(run: Run) -> None:
    if run.origin in _WATCHED:
        return
    ending = f"attempt-{run.attempt}"
    match run.status:
        case Run.Status.WAITING:
            for question in run.questions:
                _queue(run, question["key"], asked_person(run, question), "needs your answer", question["prompt"])
        case Run.Status.FAILED:
            _queue(run, ending, run.owner, "failed", run.error or "")
        case Run.Status.COMPLETED_WITH_WARNINGS:
            _queue(run, ending, run.owner, "completed with warnings", "\n".join(f"- {each}" for each in run.warnings))


def _queue(run: Run, occasion: str, person: User, what: str, details: str) -> None:
    if not person.email:
        return
    name = _one_line(run.agent.name)
    link = f"{settings.PUBLIC_URL}{run.get_absolute_url()}" if settings.PUBLIC_URL else f"Its id is {run.pk}."
    paragraphs = [
        f"A run of “{name}”, started by {run.owner.get_username()}, {what}.",
        Truncator(storable(details)).chars(2_000),
        link,
        "To stop these messages, clear your address on Branchline's Account page.",
    ]
    content: dict[str, Any] = {"recipient": person, "subject": f"{name} {what}", "body": "\n\n".join(paragraphs)}
    run.mails.get_or_create(occasion=occasion, defaults=content)


def _one_line(text: str) -> str:
    """Fit for a header, where a line break would start another and `=?` an encoded word."""
    return "".join(each if each.isprintable() else " " for each in text).replace("=?", "= ?")[:200]


def send_due_mail() -> None:
    for mail in Mail.objects.filter(due_at__lte=now()).select_related("recipient").order_by("due_at")[:100]:
        this = Mail.objects.filter(pk=mail.pk)
        again_at = now() + timedelta(minutes=2**mail.tries) if mail.tries + 1 < MOST_TRIES else None
        # Putting it off is also the claim: of several machines only one finds it unchanged.
        if not this.filter(tries=mail.tries).update(tries=mail.tries + 1, due_at=again_at):
            continue
        if not _is_wanted(mail) or _send(mail, last_try=again_at is None):
            this.update(due_at=None)


def _is_wanted(mail: Mail) -> bool:
    """Not once the question has been answered, or the run resumed."""
    run = Run.objects.filter(pk=mail.run_id).only("attempt", "questions").first()
    occasions = [f"attempt-{run.attempt}", *(question["key"] for question in run.questions)] if run else []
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
