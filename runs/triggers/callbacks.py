"""Telling another system that a run has ended or waits, signed as Standard Webhooks describes.

The message is written in the transaction that settles the run. A chore sends it until it is accepted.
"""

import asyncio
import base64
import secrets
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from asgiref.sync import async_to_sync
from django.conf import settings
from django.db import connection, transaction
from django.utils.timezone import now

from designer.encryption import decrypt, encrypt
from designer.errors import UserError
from designer.fields import dump_json
from runs.journal.events import RunFinished, RunWaiting
from runs.models import Delivery, Firing, Run, Trigger
from runs.report import run_json
from runs.triggers.history import add_line, set_outcome
from runs.upkeep.mail import queue_trigger_failure

if TYPE_CHECKING:
    from designer.outside.http import Answer, Call, CallFailed

EVENTS = {RunFinished.type: "A run ends", RunWaiting.type: "A run waits for an answer"}
WAITS = [timedelta(seconds=each) for each in (5, 30, 120, 600, 1_800, 3_600, 7_200, 18_000, 36_000)]
OLD_SECRET_SIGNS_FOR = timedelta(hours=24)
REPLY_SECONDS = 15
CLAIM = timedelta(seconds=2 * REPLY_SECONDS)
_AT_ONCE = 20


def set_address(trigger: Trigger, url: str) -> None:
    """Kept encrypted, and shown by its host alone, because many such addresses hold a secret."""
    from designer.outside.http import web_address

    address = web_address(url)
    trigger.encrypted_url, trigger.hint = encrypt(str(address), settings.SECRET_KEY), address.netloc.decode()[:300]


def give_new_secret(trigger: Trigger) -> str:
    """The old one signs as well for a day, so that the receiver can be changed at leisure. The caller saves it."""
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    trigger.encrypted_old_secret = trigger.encrypted_secret
    trigger.encrypted_secret = encrypt(secret, settings.SECRET_KEY)
    return secret


def queue_callbacks(run: Run) -> None:
    if run.origin in Run.TRIALS or run.parent_id or run.options.get("rehearse"):
        return
    event = RunWaiting.type if run.status == Run.Status.WAITING else RunFinished.type
    for trigger in Trigger.objects.filter(agent=run.agent_id, kind=Trigger.Kind.CALLBACK, paused=False):
        if event in trigger.events and _may_hear_of(trigger, run):
            link = {"url": f"{settings.PUBLIC_URL}{run.get_absolute_url()}"} if settings.PUBLIC_URL else {}
            data = {**run_json(run), "agent": str(run.agent_id), **link}
            _queue(trigger, event, data, what=f"Run: {run.get_status_display()}", run=run)


def queue_test(trigger: Trigger) -> None:
    _queue(trigger, "test", {"agent": str(trigger.agent_id)}, what="Test message")


@transaction.atomic
def _queue(trigger: Trigger, event: str, data: dict[str, Any], *, what: str, run: Run | None = None) -> None:
    body = {"type": event, "timestamp": now().isoformat(), "data": data}
    Delivery.objects.create(firing=add_line(trigger, what=what, run=run), run=run, body=body)


def _may_hear_of(trigger: Trigger, run: Run) -> bool:
    """An editor's callback hears of everyone's runs, and anyone else's only of their own."""
    may_run = Trigger.objects.changeable_by(trigger.owner).filter(pk=trigger.pk).exists()
    return trigger.owner.is_active and may_run and Run.objects.controllable_by(trigger.owner).contains(run)


def send_again(trigger: Trigger) -> int:
    """Those that failed go at once, under the ids that they had."""
    failed = Delivery.objects.filter(firing__trigger=trigger, firing__error__isnull=False)
    return failed.update(due_at=now(), tries=0)


def send_due_callbacks() -> None:
    due = Delivery.objects.filter(due_at__lte=now(), firing__trigger__paused=False).order_by("due_at")
    calls = {}
    for delivery in due.select_related("firing__trigger__owner")[:_AT_ONCE]:
        # Putting it off is also the claim: of several machines only one finds it unchanged.
        if not due.filter(pk=delivery.pk, due_at=delivery.due_at).update(due_at=now() + CLAIM):
            continue
        try:
            calls[delivery] = _signed_call(delivery)
        except UserError as error:
            _failed(delivery, str(error), wait=None)
    if calls:
        connection.close_if_unusable_or_obsolete()  # a slow server shouldn't hold one of the pool's connections
        for delivery, outcome in zip(calls, async_to_sync(_send_all)(list(calls.values())), strict=True):
            _note_outcome(delivery, outcome)


def _trigger_of(delivery: Delivery) -> Trigger:
    assert delivery.firing.trigger
    return delivery.firing.trigger


def _signed_call(delivery: Delivery) -> "Call":
    from standardwebhooks import Webhook

    from designer.outside.http import Call

    trigger, moment, body = _trigger_of(delivery), now(), dump_json(delivery.body)
    if delivery.run and not _may_hear_of(trigger, delivery.run):
        raise UserError("The callback's owner may no longer see this run.")
    url, secret, old = (
        decrypt(each, settings.SECRET_KEY)
        for each in (trigger.encrypted_url, trigger.encrypted_secret, trigger.encrypted_old_secret)
    )
    if not url or not secret:
        raise UserError("The installation's secret key has changed. Enter the address again, and make a new secret.")
    still_old = old and trigger.rotated_at and moment < trigger.rotated_at + OLD_SECRET_SIGNS_FOR
    signing = [secret, old] if old and still_old else [secret]
    headers = {
        "Content-Type": "application/json",
        "webhook-id": str(delivery),
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": " ".join(Webhook(each).sign(str(delivery), moment, body) for each in signing),
    }
    return Call("POST", url, headers, body.encode())


async def _send_all(calls: list["Call"]) -> list["Answer | CallFailed"]:
    from designer.outside.http import CallFailed, fetch, guarded_client

    async def send(call: "Call") -> "Answer | CallFailed":
        try:
            return await fetch(client, call, seconds=REPLY_SECONDS)
        except CallFailed as failure:
            return failure

    async with guarded_client() as client:
        return await asyncio.gather(*map(send, calls))


def _note_outcome(delivery: Delivery, outcome: "Answer | CallFailed") -> None:
    trigger, wait = _trigger_of(delivery), WAITS[delivery.tries] if delivery.tries < len(WAITS) else None
    if outcome.status and 200 <= outcome.status < 300:  # even if the rest of the reply never came
        with transaction.atomic():
            set_outcome(trigger, None)
            Firing.objects.filter(pk=delivery.firing_id).update(error=None, note=f"Accepted with {outcome.status}.")
            Delivery.objects.filter(pk=delivery.pk).delete()
    elif isinstance(outcome, UserError):
        slow = f"{trigger.hint} did not answer within {REPLY_SECONDS} s."
        _failed(delivery, slow if outcome.code == "slow" else str(outcome), None if outcome.code == "refused" else wait)
    elif outcome.status == 410:
        Trigger.objects.filter(pk=trigger.pk).update(paused=True)
        _failed(delivery, f"{trigger.hint} answered 410: it wants no more messages, so the callback was paused.", None)
    else:
        asked = timedelta(seconds=min(outcome.retry_after or 0, WAITS[-1].total_seconds()))
        advice = " Redirects are not followed, so give the final address." if 300 <= outcome.status < 400 else ""
        _failed(delivery, f"{trigger.hint} answered {outcome.status}.{advice}", wait and max(wait, asked))


@transaction.atomic
def _failed(delivery: Delivery, reason: str, wait: timedelta | None) -> None:
    """With no `wait` it is given up, and only then is the owner mailed."""
    set_outcome(trigger := _trigger_of(delivery), reason, mail=False)
    Firing.objects.filter(pk=delivery.firing_id).update(error=reason)
    others_given_up = Delivery.objects.filter(firing__trigger=trigger, firing__error=reason, due_at=None).exists()
    still_there = Delivery.objects.filter(pk=delivery.pk).update(tries=delivery.tries + 1, due_at=wait and now() + wait)
    if still_there and not wait and not others_given_up:
        queue_trigger_failure(trigger, reason)
