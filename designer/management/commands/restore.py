from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from designer.operations.commands import explained, warn_of_missing_files
from designer.operations.plain_command import PlainCommand
from designer.operations.restoring import Restored, restore
from designer.wording import counted, filesize


class Command(PlainCommand):
    help = "Restore a backup into an empty data folder. One of SQLite may go into PostgreSQL and S3."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", type=Path, help="A zip from `branchline backup`")

    def handle(self, *args: Any, source: Path, **options: Any) -> None:
        if not source.is_file():
            raise CommandError(f"There is no file {source}.", returncode=2)
        with explained("Nothing was restored"):
            restored = restore(source)
        self.stdout.write("\n".join(_in_words(restored)))
        warn_of_missing_files(restored.manifest)
        if restored.damaged:
            raise CommandError("The backup's damaged files were restored as they are.", returncode=3)


def _in_words(restored: Restored) -> Iterator[str]:
    manifest, moved = restored.manifest, restored.moved
    yield f"Restored the backup of {manifest.made_at} into {settings.HOME}."
    files = counted(len(manifest.entries()), "file")
    yield f"The file store has its {files} ({filesize(restored.file_bytes)}), read back and checked by hash."
    for sha256 in restored.damaged:
        yield f"The file {sha256} was already damaged when it was backed up."
    if moved:
        rows, tables = counted(sum(moved.rows.values()), "row"), counted(len(moved.rows), "table")
        yield f"PostgreSQL has its {rows} in {tables}, read back and checked by count and checksum:"
        yield from (f"{count:>13,}  {table}" for table, count in moved.rows.items() if count)
        yield from moved.adjustments
        yield f"On every other machine, set BRANCHLINE_SECRET_KEY to the text in {settings.HOME / 'secret-key'}."
    yield (
        "If the old installation worked on after this backup, or still does, run `branchline pause` before you start "
        "this one. Otherwise its unfinished runs, schedules and watched folders may send the same things again."
    )
