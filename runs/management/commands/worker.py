from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from designer.operations.plain_command import PlainCommand
from designer.operations.setup import prepare
from runs.engine.sweeper import start_sweeper
from runs.serving.worker import work


class Command(PlainCommand):
    help = "Start a worker. `serve` has one of its own; more, on any machine, share its database and queue."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--threads", type=int, default=128, help="How many runs it takes at once (default: 128)")
        parser.add_argument("--supervised", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, threads: int, supervised: bool, **options: Any) -> None:
        if threads < 1:
            raise CommandError("--threads must be 1 or more.", returncode=2)
        if not supervised:  # otherwise `serve` has seen to these
            prepare()
            start_sweeper()
            self.stdout.write(f"The worker is running, with its data in {settings.HOME}. Ctrl-C stops it.")
            self.stdout.flush()
        work(threads, supervised=supervised)
