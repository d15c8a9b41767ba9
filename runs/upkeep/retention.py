"""Removing old runs, if BRANCHLINE_KEEP_RUNS_DAYS says so, and the files and vectors that nothing uses."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils.timezone import now

from designer.errors import Conflict
from designer.operations.leftovers import remove_leftovers
from runs.engine.control import mark_deleted
from runs.engine.purging import purge
from runs.models import Run
from runs.upkeep.vectors import remove_unused_vectors

logger = logging.getLogger(__name__)


def oldest_kept() -> datetime | None:
    return now() - timedelta(days=settings.KEEP_RUNS_DAYS) if settings.KEEP_RUNS_DAYS else None


def tidy_up() -> None:
    """A run that is waiting or at work has no `finished_at`, and stays. An evaluation's runs go with the evaluation."""
    runs = 0
    if limit := oldest_kept():
        old = Run.objects.listed().filter(finished_at__lt=limit)
        for run_id in list(old.values_list("pk", flat=True)):
            # Read again under a lock: it may have been resumed since, or removed by another machine.
            with suppress(Run.DoesNotExist, Conflict):
                with transaction.atomic():
                    family = mark_deleted(old.select_for_update().get(pk=run_id))
                for each in family:
                    purge(each)
                runs += 1
    remove_unused_vectors()
    files = remove_leftovers()
    if runs or files:
        logger.info("Removed %s old runs and %s unused files.", runs, files, extra={"runs": runs, "files": files})
