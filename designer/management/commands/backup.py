from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from django.utils.timezone import now

from designer.operations.backups import back_up
from designer.operations.commands import explained, warn_of_missing_files
from designer.operations.plain_command import PlainCommand
from designer.wording import filesize


class Command(PlainCommand):
    help = "Write the database, the stored files and the secret key to one zip. The server may keep running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("target", nargs="?", type=Path, default=Path(), help="A new file, or a folder (default: .)")

    def handle(self, *args: Any, target: Path, **options: Any) -> None:
        if target.is_dir():
            target /= f"branchline-{now():%Y%m%d-%H%M%S}.zip"
        if not target.parent.is_dir():
            raise CommandError(f"There is no folder {target.parent}. Make it, or name another.", returncode=2)
        with explained("No backup was written"):
            manifest = back_up(target)
        self.stdout.write(f"Wrote {target} ({filesize(target.stat().st_size)}). It holds the secret key: keep it safe.")
        warn_of_missing_files(manifest)
