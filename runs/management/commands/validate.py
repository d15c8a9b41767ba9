from argparse import ArgumentParser
from functools import cache
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from designer.definition.checker import Findings, examine
from designer.definition.parsing import Invalid
from designer.editor.template_checks import template_cautions
from designer.wording import counted
from runs.terminal.agent_files import callees_beside, read_agent_file
from runs.terminal.arguments import names_saved_agent, saved_revision
from runs.terminal.command import EXIT_STATUS, TerminalCommand, printable


class Command(TerminalCommand):
    help = "List the problems and cautions of an agent. The exit status is 2 if it has problems."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("agent", help="An agent's JSON file, or a saved agent's ID[@REVISION]")
        super().add_arguments(parser)

    def perform(self, **options: Any) -> int:
        try:
            document, findings = _examined(options["agent"])
        except Invalid as invalid:
            document, findings = {}, Findings(invalid.problems, [])
        if self.as_json:
            self.say_json(({"status": "invalid"} if findings.problems else {}) | findings.to_json())
        else:
            for problem in findings.problems:
                self.stderr.write(printable(f"{problem.where}: {problem.message}"))
            for caution in findings.cautions:
                self.stderr.write(printable(f"{caution.where}: Caution: {caution.message}"))
            if not findings.problems:
                but = f", but {counted(len(findings.cautions), 'caution')}" if findings.cautions else ""
                self.say(f"“{document['name']}” has no problems{but}.")
        return EXIT_STATUS["invalid"] if findings.problems else 0


def _examined(agent: str) -> tuple[dict[str, Any], Findings]:
    if not names_saved_agent(agent):
        document, first_user = read_agent_file(Path(agent)), cache(_first_user)
        found = examine(document, callees=callees_beside(Path(agent), first_user))
        return document, Findings(found.problems, [*found.cautions, *template_cautions(document, first_user)])
    from designer.editor.samples import examine_with_samples

    revision = saved_revision(agent, user := _first_user())
    return revision.definition, examine_with_samples(revision.definition, user, revision.agent_id)


def _first_user() -> User:
    from designer.operations.setup import prepare

    return prepare()
