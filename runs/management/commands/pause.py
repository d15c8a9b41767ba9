from typing import Any

from django.conf import settings

from designer.operations.plain_command import PlainCommand
from designer.operations.setup import prepare
from runs.triggers.pausing import pause_standing_orders, stop_runs


class Command(PlainCommand):
    help = "Stop the runs in progress, and pause every schedule, watched folder and callback, as after a restore."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        prepare()
        orders, runs = pause_standing_orders(), stop_runs()  # in this order, so that no callback tells of a stop
        for order in orders:
            self.stdout.write(f"Paused {order.owner}'s “{order}”: {settings.PUBLIC_URL}{order.get_absolute_url()}")
        for run in runs:
            self.stdout.write(f"Stopped {run.owner}'s run: {settings.PUBLIC_URL}{run.get_absolute_url()}")
        self.stdout.write("Each can be resumed on its page." if orders or runs else "There was nothing to pause.")
