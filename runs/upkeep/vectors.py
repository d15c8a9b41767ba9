"""Removing embeddings with the runs that used them, since a vector tells much of what its text said."""

import logging
import sqlite3
from datetime import timedelta

from django.utils.timezone import now

from designer.connections.embedding import vectors_folder
from runs.models import Run

logger = logging.getLogger(__name__)

KEPT_UNUSED = timedelta(days=90)
_RUNS_A_QUERY = 500


def remove_unused_vectors() -> None:
    for path in vectors_folder().glob("*/*.sqlite3"):
        from designer.llm.embeddings.store import opened

        try:
            with opened(path) as store:
                store.tidy(_existing, (now() - KEPT_UNUSED).timestamp())
        except sqlite3.DatabaseError as error:
            logger.warning("The vectors in %s could not be tidied: %s", path, error)


def _existing(runs: list[str]) -> set[str]:
    some = (runs[start : start + _RUNS_A_QUERY] for start in range(0, len(runs), _RUNS_A_QUERY))
    return {str(pk) for ids in some for pk in Run.objects.filter(pk__in=ids).values_list("pk", flat=True)}
