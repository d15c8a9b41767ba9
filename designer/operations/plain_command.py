from django.core.management.base import BaseCommand


class PlainCommand(BaseCommand):
    """A command whose help leaves out the options that Django adds for developers. They still work."""

    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color", "--skip-checks"),
    }
