from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from designer.definition.checker import runnable
from runs.terminal.arguments import names_saved_agent, read_agent_file, saved_revision
from runs.terminal.command import TerminalCommand


class Command(TerminalCommand):
    help = "List the problems of an agent. The exit status is 2 if it has any."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("agent", help="An agent's JSON file, or a saved agent's ID[@REVISION]")
        super().add_arguments(parser)

    def perform(self, **options: Any) -> int:
        if names_saved_agent(options["agent"]):
            from designer.project.setup import prepare

            agent = runnable(saved_revision(options["agent"], prepare()).definition)
        else:
            agent = runnable(read_agent_file(Path(options["agent"])))
        if self.as_json:
            self.say_json({"problems": []})
        else:
            self.say(f"“{agent.name}” has no problems.")
        return 0
