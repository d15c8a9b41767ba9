from argparse import ArgumentParser
from typing import Any

from runs.terminal.arguments import add_run_arguments, find_revision, uploading
from runs.terminal.command import TerminalCommand


class Command(TerminalCommand):
    help = "Run an agent to its end. Exit status: 0 completed, 1 failed or stopped, 2 invalid, 3 warnings, 4 waiting."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("agent", help="An agent's JSON file, or a saved agent's ID[@REVISION]")
        add("--input", action="append", default=[], metavar="NAME=VALUE", help="Or NAME=@FILE, or NAME=@FOLDER")
        add_run_arguments(parser)
        add("--fresh", action="store_true", help="Reuse no answer from an earlier run")
        add("--rehearse", action="store_true", help="Do a sample of at most 100 rows, and estimate the whole job")
        add("--compare-packs", action="store_true", help="Rehearse, and ask the sample one row a request as well")
        add("--model", metavar="[CONNECTION:]MODEL", help="Use this model for every step")
        super().add_arguments(parser)

    def perform(self, **options: Any) -> int:
        from designer.definition.parsing import parse
        from designer.operations.setup import prepare
        from runs.engine.start import start_run
        from runs.models import Run
        from runs.steps.contract.results import RunOptions
        from runs.terminal.delivery import check_folder
        from runs.terminal.running import carry_out, report

        user = prepare()
        check_folder(options["out"])
        revision = find_revision(options["agent"], user)
        file_inputs = {item.name: item.type for item in parse(revision.definition).inputs if item.holds_files}
        chosen = {name: options[name] for name in ("fresh", "compare_packs", "max_tokens", "max_cost", "model")}
        with uploading(user) as uploads:
            run = start_run(
                revision,
                user,
                uploads.read_pairs(options["input"], "inputs", file_inputs),
                origin=Run.Origin.COMMAND,
                options=RunOptions(rehearse=options["rehearse"] or options["compare_packs"], **chosen),
                answers=uploads.read_pairs(options["answer"], "answers"),
                on_worker=False,
            )
        carry_out(run)
        return report(self, run, options["out"])
