"""Removing what nothing uses any more."""

from contextlib import suppress
from datetime import timedelta

from django.contrib.sessions.backends.db import SessionStore
from django.utils.timezone import now

from designer.files.library import discard, unused
from designer.files.store import cache_folder
from designer.models import StoredFile

# Long enough for a form that was left open, and for a run that is still reading its cached copy.
KEPT_UNUSED = timedelta(days=2)
KEPT_IN_CACHE = timedelta(days=7)


def remove_leftovers() -> int:
    """Returns how many stored files went. What is on someone's Documents page is in use."""
    unlisted = StoredFile.objects.filter(kind__in=[StoredFile.Kind.INPUT, StoredFile.Kind.WORKING])
    old = unused(unlisted.filter(created_at__lt=now() - KEPT_UNUSED))
    removed = sum(discard(file) for file in list(old.defer("metadata")))
    for cached in cache_folder().glob("*/*"):
        with suppress(OSError):  # another process removed it first, or on Windows has it open
            if cached.stat().st_mtime < (now() - KEPT_IN_CACHE).timestamp():
                cached.unlink()
    SessionStore.clear_expired()
    return removed
