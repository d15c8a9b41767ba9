"""The `branchline` entry point. It imports Django late, so that `--help` answers at once."""

import atexit
import gc
import os
import sys

_OPEN_FILES = 8_192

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
  admin      Make someone an admin, under single sign-on
  mcp        Offer your agents to an MCP client, on standard input and output
  backup     Write the database, files and secret key to one zip
  restore    Restore a backup into an empty data folder
  pause      Stop the runs, and pause the schedules, watched folders and callbacks
  telemetry  Send the traces that the OpenTelemetry collector lacks
  worker     Start a worker, for more machines

`branchline COMMAND --help` lists a command's options, and `branchline help` Django's own commands."""


def _allow_open_files() -> None:
    """Each run and each request in flight holds a few, and the usual allowance is 1,024, or 256 on macOS."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < _OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, _OPEN_FILES) if hard > 0 else _OPEN_FILES, hard))


def main() -> None:
    if sys.argv[1:] in ([], ["--help"], ["-h"]):
        print(HELP)
        return
    _allow_open_files()
    # Most objects are imported code, which the collector would otherwise search many times, and again at exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "designer.project.settings")
    from django.core.management import execute_from_command_line

    execute_from_command_line(sys.argv)
