"""Removes a deleted run's data in short transactions, so that other runs never wait long for the database."""

import math
import time
from collections.abc import Iterator
from itertools import chain
from typing import Any
from uuid import UUID

from django.db import models, transaction

from designer.files.library import discard
from designer.models import StoredFile
from designer.operations.databases import shrinking
from runs.models import Run

_ROWS_A_TRANSACTION = 2_000
_PAUSE_SECONDS = 0.003  # in which a waiting writer gets SQLite's lock


def purge(run_id: UUID, seconds: float = math.inf) -> bool:
    """Returns False if time ran out. It is safe to interrupt, and to run in two processes at once."""
    deadline = time.monotonic() + seconds
    for _ in chain(_removing(run_id), shrinking()):
        if time.monotonic() > deadline:
            return False
        time.sleep(_PAUSE_SECONDS)
    return True


def finish_purging() -> None:
    for run_id in list(Run._base_manager.filter(deleted=True).values_list("pk", flat=True)):
        purge(run_id)
    for _ in shrinking():
        time.sleep(_PAUSE_SECONDS)


def delete_gradually(rows: models.QuerySet[Any]) -> None:
    for _ in _deleting(rows):
        time.sleep(_PAUSE_SECONDS)


def _deleting(rows: models.QuerySet[Any]) -> Iterator[None]:
    some = rows.values("pk")[:_ROWS_A_TRANSACTION]
    while rows.model._base_manager.filter(pk__in=some).delete()[0]:
        yield


def _removing(run_id: UUID) -> Iterator[None]:
    """Yields after each transaction."""
    for relation in Run._meta.related_objects:
        if isinstance(relation, models.ManyToOneRel) and relation.on_delete is models.CASCADE:
            yield from _deleting(relation.field.model._base_manager.filter(**{relation.field.name: run_id}))
    links = Run.files.through.objects.filter(run=run_id)
    for file_id in list(links.values_list("storedfile", flat=True)):
        with transaction.atomic():
            links.filter(storedfile=file_id).delete()
            unshared = StoredFile.objects.filter(pk=file_id, runs=None).exclude(kind=StoredFile.Kind.DOCUMENT)
            if file := unshared.first():
                discard(file)
        yield
    Run._base_manager.filter(pk=run_id).delete()
