from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from designer.operations.backups import restore
from designer.operations.commands import explained, warn_of_missing_files


class Command(BaseCommand):
    help = "Restore a backup into an empty data folder."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", type=Path, help="A zip from `branchline backup`")

    def handle(self, *args: Any, source: Path, **options: Any) -> None:
        if not source.is_file():
            raise CommandError(f"There is no file {source}.", returncode=2)
        with explained("Nothing was restored"):
            manifest = restore(source)
        self.stdout.write(f"Restored the backup of {manifest.made_at} into {settings.HOME}.")
        warn_of_missing_files(manifest)
