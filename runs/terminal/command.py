"""What Branchline's commands have in common: `--json`, the exit statuses, and errors without a traceback."""

import json
import re
import sys
from argparse import ArgumentParser
from typing import Any, NoReturn

from django.core.management.base import CommandParser

from designer.definition.base import Problem
from designer.definition.parsing import Invalid
from designer.errors import UserError
from designer.operations.plain_command import PlainCommand

EXIT_STATUS = {"completed": 0, "failed": 1, "stopped": 1, "invalid": 2, "completed_with_warnings": 3, "waiting": 4}

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Text from a file or a model, with nothing that a terminal would act on."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


class TerminalCommand(PlainCommand):
    """Subclasses implement `perform`, which returns the exit status."""

    requires_system_checks = []
    as_json = False

    def run_from_argv(self, argv: list[str]) -> None:
        self.as_json = "--json" in argv
        super().run_from_argv(argv)

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        if self.as_json:
            parser.error = lambda message: self.refuse([Problem(("arguments",), message)])  # type: ignore[method-assign]
        return parser

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print one JSON value; progress goes to standard error")

    def handle(self, *args: Any, **options: Any) -> None:
        self.as_json = options.get("json", False)
        try:
            status = self.perform(**options)
        except Invalid as invalid:
            self.refuse(invalid.problems)
        except UserError as error:
            self.refuse([Problem(("arguments",), str(error))])
        except KeyboardInterrupt:
            status = EXIT_STATUS["stopped"]
        if status:
            sys.exit(status)

    def perform(self, **options: Any) -> int:
        raise NotImplementedError

    def say(self, text: str) -> None:
        encoding = getattr(self.stdout, "encoding", None) or "utf-8"
        self.stdout.write(printable(text).encode(encoding, "replace").decode(encoding))

    def say_json(self, value: Any) -> None:
        self.stdout.write(json.dumps(value, indent=2))

    def refuse(self, problems: list[Problem]) -> NoReturn:
        if self.as_json:
            self.say_json({"status": "invalid", "problems": [problem.to_json() for problem in problems]})
        else:
            for problem in problems:
                self.stderr.write(printable(f"{problem.where}: {problem.message}"))
        sys.exit(EXIT_STATUS["invalid"])
