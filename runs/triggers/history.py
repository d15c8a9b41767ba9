"""What each schedule and trigger did, and telling its owner when it couldn't."""

from typing import Any

from django.db import transaction
from django.utils.timezone import now

from runs.models import Firing, Run, Schedule, Trigger
from runs.upkeep.mail import queue_trigger_failure

MOST_LINES = 1_000


def add_line(source: Schedule | Trigger, *, run: Run | None = None, **fields: Any) -> Firing:
    line = source.firings.create(run=run, **({"url": run.get_absolute_url()} if run else {}) | fields)
    if newest_to_drop := source.firings.values_list("pk", flat=True)[MOST_LINES:].first():
        source.firings.filter(pk__lte=newest_to_drop, delivery__due_at=None).delete()
    return line


def set_outcome(trigger: Trigger, error: str | None, *, blocked: bool = False, mail: bool = True) -> None:
    """The owner hears of each new reason, and not again while it stays the same."""
    with transaction.atomic():
        if (before := Trigger.objects.select_for_update().filter(pk=trigger.pk).first()) is None:
            return
        Trigger.objects.filter(pk=trigger.pk).update(last_at=now(), last_error=error, blocked=blocked)
        if error and mail and error != before.last_error:
            queue_trigger_failure(before, error)
    trigger.last_error, trigger.blocked = error, blocked


@transaction.atomic
def record(trigger: Trigger, what: str, *, error: str | None = None, blocked: bool = False, **fields: Any) -> None:
    set_outcome(trigger, error, blocked=blocked)
    add_line(trigger, what=what, error=error, **fields)
