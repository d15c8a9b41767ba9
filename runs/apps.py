import logging
from typing import TYPE_CHECKING, Any

from django.apps import AppConfig
from django.conf import settings

from runs.signals import run_parked, run_settled, run_settling, sweep
from runs.upkeep.chores import Chore

if TYPE_CHECKING:
    from runs.models import Run

logger = logging.getLogger(__name__)


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        run_settled.connect(_report)
        run_settled.connect(_follow_calls)
        run_parked.connect(_follow_calls)
        sweep.connect(Chore("runs.engine.children.advance_all", every_seconds=2), weak=False)
        run_settling.connect(_queue_callbacks)
        sweep.connect(_send_due_schedules)
        sweep.connect(Chore("runs.triggers.callbacks.send_due_callbacks", every_seconds=0), weak=False)
        if settings.WATCH_ROOT:
            sweep.connect(Chore("runs.triggers.folders.look_at_folders", every_seconds=1), weak=False)
        sweep.connect(Chore("runs.upkeep.retention.tidy_up", every_seconds=3_600), weak=False)
        sweep.connect(Chore("runs.engine.purging.finish_purging", every_seconds=10), weak=False)
        run_settling.connect(_queue_trace)
        if settings.TRACES_URL:
            sweep.connect(Chore("runs.telemetry.sending.send_traces", every_seconds=2), weak=False)
        if settings.EMAIL_HOST:
            sweep.connect(Chore("runs.upkeep.mail.send_due_mail", every_seconds=2), weak=False)


def _report(run: "Run", **_: Any) -> None:
    facts = {"run": run.pk, "agent": run.agent_id, "origin": run.origin, "status": run.status, "cost": run.cost}
    facts |= {"requests": run.request_count, "tokens": run.tokens}
    logger.info("Run %(run)s is %(status)s.", facts, extra=facts)
    if settings.EMAIL_HOST:
        from runs.upkeep.mail import queue_mail

        queue_mail(run)


def _follow_calls(run: "Run", **_: Any) -> None:
    if run.parent_id or run.options.get("called"):
        from runs.engine.children import follow

        follow(run)


def _queue_callbacks(run: "Run", **_: Any) -> None:
    from runs.triggers.callbacks import queue_callbacks

    queue_callbacks(run)


def _queue_trace(run: "Run", **_: Any) -> None:
    if settings.TRACES_URL:
        from runs.telemetry.outbox import queue_trace

        queue_trace(run)


def _send_due_schedules(**_: Any) -> None:
    from runs.triggers.schedules import send_due  # late, so that no command pays for the engine before it needs it

    send_due()
