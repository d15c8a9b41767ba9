from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from designer.operations.plain_command import PlainCommand
from designer.wording import counted


class Command(PlainCommand):
    help = "Send the traces that the OpenTelemetry collector lacks. Exit status: 0 sent, 1 not sent, 2 not set up."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.TRACES_URL:
            raise CommandError("Traces are off. Set OTEL_EXPORTER_OTLP_ENDPOINT to a collector.", returncode=2)
        from designer.operations.setup import prepare
        from runs.telemetry.sending import send_traces
        from runs.telemetry.status import current_status

        prepare()
        sent, status = send_traces(at_once=True), current_status()
        content = "with" if status.has_content else "without"
        self.stdout.write(f"Sent {counted(sent, 'run')} to {status.host}, {content} prompts and cells.")
        if status.problem:
            raise CommandError(f"{counted(status.unsent, 'run')} could not be sent yet. {status.problem}")
        if status.unsent:
            self.stdout.write(f"Another process is sending {counted(status.unsent, 'run')}.")
