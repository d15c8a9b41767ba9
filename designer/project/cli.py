"""The `branchline` entry point. It imports Django late, so that `--help` answers at once."""

import os
import sys

HELP = """\
usage: branchline COMMAND [options]

  serve      Start the web app with its worker, and print a sign-in link
  demo       Run the bundled batch example and print its table
  run        Run an agent to its end
  resume     Go on with a waiting, stopped, failed or killed run
  validate   List the problems of an agent
  trace      Print a run's events, one JSON object a line
  eval       Score an agent on an evaluation set, and gate a CI job
  token      Print a new API token
  backup     Write the database, files and secret key to one zip
  restore    Restore a backup into an empty data folder
  worker     Start a worker, for more machines

`branchline COMMAND --help` lists a command's options, and `branchline help` Django's own commands."""


def main() -> None:
    if sys.argv[1:] in ([], ["--help"], ["-h"]):
        print(HELP)
        return
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "designer.project.settings")
    from django.core.management import execute_from_command_line

    execute_from_command_line(sys.argv)
