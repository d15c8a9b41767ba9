from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from runs.terminal.command import TerminalCommand


def _share(text: str) -> float:
    try:
        if 0 <= (share := float(text)) <= 1:
            return share
    except ValueError:
        pass
    raise ArgumentTypeError(f"“{text}” is not a share from 0 to 1, such as 0.9")


class Command(TerminalCommand):
    help = "Score an agent on a set. Exit status: 0 passed, 1 below --min-pass or stopped, 2 invalid, 3 errored rows."

    def add_arguments(self, parser: ArgumentParser) -> None:
        which, add = parser.add_mutually_exclusive_group(required=True), parser.add_argument
        which.add_argument("set", nargs="?", help="A set's JSON file, or a saved set's ID[@REVISION of its agent]")
        which.add_argument("--resume", metavar="EVAL_RUN_ID", help="Go on with one that was stopped, or had errors")
        add("--min-pass", type=_share, metavar="SHARE", help="Exit with 1 if any evaluator passes less, as in 0.9")
        add("--model", default="", metavar="[CONNECTION:]MODEL", help="Use this model for every step")
        add("--reuse", action="store_true", help="Take earlier runs' answers where there are any")
        super().add_arguments(parser)

    def perform(self, **options: Any) -> int:
        from designer.operations.setup import prepare
        from evaluations import terminal
        from evaluations.report import evaluation_text
        from evaluations.running.control import resume_evaluation
        from evaluations.running.start import EvaluationOptions, check_gate, start_evaluation
        from runs.models import Run

        user, least = prepare(), options["min_pass"]
        if options["resume"]:
            evaluation = terminal.find_evaluation(options["resume"], user)
            if least is not None:
                check_gate(evaluation)
            resume_evaluation(evaluation, on_worker=False)
        else:
            found, revision = terminal.find_set(options["set"], user)
            chosen = EvaluationOptions(revision, options["model"], options["reuse"], gate=least is not None)
            evaluation = start_evaluation(found, user, origin=Run.Origin.COMMAND, options=chosen, on_worker=False)
        terminal.carry_out(evaluation)
        if self.as_json:
            self.stdout.writelines(evaluation_text(evaluation))
        else:
            self.say("\n".join(terminal.in_words(evaluation, least)))
        return terminal.exit_status(evaluation, least)
