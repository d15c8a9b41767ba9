import json
import os
import sys
from argparse import ArgumentParser
from typing import Any

from runs.terminal.arguments import find_run
from runs.terminal.command import TerminalCommand


class Command(TerminalCommand):
    help = "Print a run's events, one JSON object a line."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run_id", metavar="RUN_ID")

    def perform(self, **options: Any) -> int:
        from designer.operations.setup import prepare
        from runs.engine.sweeper import recover_runs

        run = find_run(options["run_id"], prepare())
        recover_runs()
        try:
            for event in run.events.order_by("seq").iterator():
                self.stdout.write(json.dumps(event.to_json()))
            self.stdout.flush()
        except BrokenPipeError:  # as when piped into `head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
