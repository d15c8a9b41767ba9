"""How `backup` and `restore` end when something is wrong."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management.base import CommandError

from designer.errors import UserError
from designer.operations.backups import Manifest


@contextmanager
def explained(outcome: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise CommandError(f"{outcome}. {error}", returncode=2) from None
    except Exception as error:  # a full disk, or the database's or S3's own kind of error
        raise CommandError(f"{outcome}. {type(error).__name__}: {error}") from error


def warn_of_missing_files(manifest: Manifest) -> None:
    if manifest.missing:
        raise CommandError(
            f"The file store had lost {len(manifest.missing):,} of its files, so the backup lacks them. "
            "Its manifest.json lists their hashes under “missing”.",
            returncode=3,
        )
