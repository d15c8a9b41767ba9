from typing import Any

from django.apps import AppConfig

from runs.signals import sweep


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        sweep.connect(_send_due_schedules)


def _send_due_schedules(**_: Any) -> None:
    from runs.schedules.firing import send_due  # late, so that no command pays for the engine before it needs it

    send_due()
