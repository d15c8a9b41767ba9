from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models.functions import Now

BEAT_SECONDS = 2
SILENCE = timedelta(seconds=10)


class WorkerQuerySet(models.QuerySet["Worker"]):
    # Both use the database's clock, because those of several machines disagree.
    def live(self) -> Self:
        return self.filter(seen_at__gt=Now() - SILENCE)

    def beat(self, name: str) -> None:
        if not self.filter(name=name).update(seen_at=Now()):
            self.filter(seen_at__lte=Now() - SILENCE).delete()
            self.create(name=name, seen_at=Now())


class Worker(models.Model):
    """A worker process, on any machine, that is listening to the queue."""

    name = models.CharField(max_length=300, primary_key=True)
    seen_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name
