from argparse import ArgumentParser
from typing import Any

from designer.errors import UserError
from runs.terminal.arguments import add_run_arguments, find_run, uploading
from runs.terminal.command import TerminalCommand


class Command(TerminalCommand):
    help = "Go on with a waiting, stopped, failed or killed run, or ask the failed rows of one with warnings again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run_id", metavar="RUN_ID")
        parser.add_argument("--whole-job", action="store_true", help="Start the job that this rehearsal estimated")
        parser.add_argument(
            "--resend-unknown", action="store_true", help="Send again what was cut off, and may have arrived"
        )
        parser.add_argument("--ask-learned", action="store_true", help="Have the model answer the learned rows")
        add_run_arguments(parser)
        parser.add_argument("--no-budget", action="store_true", help="Take away each budget that is not given here")
        super().add_arguments(parser)

    def perform(self, **options: Any) -> int:
        from designer.operations.setup import prepare
        from runs.engine.control import resume_run
        from runs.engine.learned_rows import ask_about_learned_rows
        from runs.engine.whole_job import AlreadyStarted, start_whole_job
        from runs.models import Run
        from runs.steps.contract.results import NO_LIMIT
        from runs.terminal.delivery import check_folder
        from runs.terminal.running import carry_out, report

        user = prepare()
        check_folder(options["out"])
        run = find_run(options["run_id"], user)
        if options["whole_job"] and not run.options.get("rehearse"):
            raise UserError("This run is no rehearsal. To go on with it, leave out --whole-job.")
        unless_given = NO_LIMIT if options["no_budget"] else None
        budget: dict[str, Any] = {name: options[name] or unless_given for name in ("max_tokens", "max_cost")}
        with uploading(user) as uploads:
            answers = uploads.read_pairs(options["answer"], "answers")
            here: dict[str, Any] = budget | {"answers": answers, "on_worker": False}
            try:
                if options["whole_job"]:
                    run = start_whole_job(run, user, origin=Run.Origin.COMMAND, **here)
                else:
                    go_on = ask_about_learned_rows if options["ask_learned"] else resume_run
                    go_on(run, user, resend_unknown=options["resend_unknown"], **here)
            except AlreadyStarted as started:
                raise UserError(f"{started} To go on with it: branchline resume {started.run.pk}") from None
        carry_out(run)
        return report(self, run, options["out"])
