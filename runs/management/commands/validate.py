from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from designer.definition.checker import Findings, examine
from designer.definition.parsing import Invalid
from designer.wording import counted
from runs.terminal.arguments import names_saved_agent, read_agent_file, saved_revision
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
        document = read_agent_file(Path(agent))
        return document, examine(document)
    from designer.editor.samples import examine_with_samples
    from designer.operations.setup import prepare

    user = prepare()
    document = saved_revision(agent, user).definition
    return document, examine_with_samples(document, user)
