from typing import Any

from designer.accounts.tokens import create_token
from designer.operations.plain_command import PlainCommand
from designer.operations.setup import prepare


class Command(PlainCommand):
    help = "Print a new API token for the first user. It is shown once: only its hash is kept."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(create_token(prepare(), "Command line"))
