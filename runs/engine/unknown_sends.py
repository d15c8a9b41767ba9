"""Sends that were cut off: listing them, and sending them again when a person says so."""

from itertools import groupby

from designer.wording import counted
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


def release_unknown(run: Run) -> list[str]:
    """Lets them be sent again, under the same keys, and gives the steps that must run again. The caller saves `run`."""
    unknown = run.sends.filter(status=Send.Status.UNKNOWN)
    steps, listed = sorted(set(unknown.values_list("step", flat=True))), unknown_warnings(run)
    run.warnings = [warning for warning in run.warnings if warning not in listed]
    unknown.update(status=Send.Status.UNSENT)
    return steps
