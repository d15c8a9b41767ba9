"""Sends that were cut off: listing them, and sending them again when a person says so."""

from itertools import groupby

from django.db.models import Q

from designer.wording import counted
from runs.engine.forgetting import forget_result
from runs.engine.parking import descendants_of
from runs.models import Run, Send

_MOST_LISTED = 50


def unknown_warnings(run: Run) -> list[str]:
    sends = run.sends.filter(status=Send.Status.UNKNOWN).order_by("step", "row").only("run", "step", "row", "what")
    return [_warning(run, step, list(group)) for step, group in groupby(sends, lambda send: send.step)]


def _warning(run: Run, step: str, sends: list[Send]) -> str:
    names = [f"row {send.row}" if send.row else send.what for send in sends[:_MOST_LISTED]]
    more = f" and {len(sends) - _MOST_LISTED:,} more" if len(sends) > _MOST_LISTED else ""
    it = "it" if len(sends) == 1 else "they"
    return (
        f"It is unknown whether {counted(len(sends), 'send')} of “{run.definition.steps_by_id[step].label}” arrived: "
        f"{', '.join(names)}{more}. Look in the other system. If {it} did not, choose Send again on the run’s page, "
        "or resume with --resend-unknown."
    )


def count_unknown(run: Run) -> int:
    """The run's own unknown sends, and those of its child runs."""
    unknown = Send.objects.filter(status=Send.Status.UNKNOWN)
    return unknown.filter(run=run).count() + sum(unknown.filter(run__in=each).count() for each in descendants_of([run]))


def release_unknown(run: Run) -> list[str]:
    """Allow the unknown sends to be retried under the same idempotency keys.

    Returns the steps that must run again. The caller saves `run`.
    """
    unknown = run.sends.filter(status=Send.Status.UNKNOWN)
    steps, listed = sorted(set(unknown.values_list("step", flat=True))), unknown_warnings(run)
    run.warnings = [warning for warning in run.warnings if warning not in listed]
    unknown.update(status=Send.Status.UNSENT)
    may_have = Q(sends__status=Send.Status.UNKNOWN) | Q(children__isnull=False)
    for child in run.children.filter(may_have).distinct().select_related("call"):
        if again := release_unknown(child):
            for step in again:
                forget_result(child, step)
            child.save(update_fields=["warnings", "outputs"])
            run.calls.filter(child=child).update(retry=True)
            steps.append(child.call.step)
    return list(dict.fromkeys(steps))
