import shutil
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from designer.models import StoredFile
from runs.terminal.command import TerminalCommand, printable


class Command(TerminalCommand):
    help = "Run the bundled batch example and print its table."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--out", type=Path, default=Path("out"), metavar="DIR", help="Where its file goes")
        super().add_arguments(parser)

    def perform(self, **options: Any) -> int:
        from designer.connections.finding import find_model
        from designer.examples import FIRST_EXAMPLE, examples
        from designer.operations.setup import prepare
        from runs.engine.start import start_run
        from runs.models import Run
        from runs.terminal.delivery import check_folder
        from runs.terminal.running import carry_out, report

        user, example = prepare(), examples()[FIRST_EXAMPLE]
        check_folder(options["out"])
        if find_model(None).is_local:
            print(
                "No model is connected, so a local one runs on this machine. For a hosted one, set OPENAI_API_KEY "
                "and BRANCHLINE_MODEL, or use the Settings page of `branchline serve`.",
                file=sys.stderr,
            )
        # The first revision is the example as it was bundled, whatever the user has made of it since.
        revision = example.installed_for(user).revisions.get(number=1)
        inputs = {item["name"]: item["sample"] for item in revision.definition["inputs"]}
        run = start_run(revision, user, inputs, origin=Run.Origin.COMMAND, on_worker=False)
        carry_out(run)
        if run.outputs and not self.as_json:
            self.print_table(StoredFile.objects.get(pk=run.outputs[0]["files"][0]["id"]))
        return report(self, run, options["out"])

    def print_table(self, file: StoredFile) -> None:
        from rich import box
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        from designer.files.stored_tables import open_table

        table = open_table(file)
        shown = Table(*table.labels, box=box.SIMPLE_HEAD)
        for row in table.rows():
            shown.add_row(*(Text(printable(cell)) for cell in row))
        console = Console(width=shutil.get_terminal_size((120, 24)).columns)
        with console.capture() as capture:
            console.print(shown)
        self.stdout.write(capture.get())
