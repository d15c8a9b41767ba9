"""Saving a schedule from its form, whatever it runs."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.utils.timezone import now

from designer.definition.values import decode, files_in
from designer.web.http import Request, go_to
from runs.engine.uploads import discard_unused
from runs.models import Schedule
from runs.pages.schedules.forms import TimingForm

STALE = "This schedule was changed in another tab. Save again to replace that change."


def save_schedule(request: Request, schedule: Schedule, timing: TimingForm) -> HttpResponse:
    """The caller has set its `arguments` and `summary`."""
    is_new = schedule._state.adding
    if is_new and _exists_already(schedule, timing):
        messages.warning(request, "You already have exactly this schedule, so no second one was added.")
        return go_to(request, schedule.get_absolute_url())
    changes = timing.timing | {"edited_at": now(), "last_error": None}
    for name, value in changes.items():
        setattr(schedule, name, value)
    with transaction.atomic():
        # Only the form's own fields, since the scheduler writes the others meanwhile.
        schedule.save(update_fields=None if is_new else [*changes, "arguments", "summary"])
        before = list(schedule.files.all())
        schedule.files.set([file.id for file in files_in(decode(schedule.arguments.get("inputs")))])  # type: ignore[misc]
    discard_unused(before)
    messages.success(request, f"{'Scheduled' if is_new else 'Saved'}. {schedule}.")
    return go_to(request, schedule.get_absolute_url())


def _exists_already(new: Schedule, timing: TimingForm) -> bool:
    """A form that is sent again after Back would otherwise double every run."""
    alike = Schedule.objects.filter(owner=new.owner, agent=new.agent, subject=new.subject, paused=False)
    return any(other.arguments == new.arguments for other in alike.filter(**timing.timing))
