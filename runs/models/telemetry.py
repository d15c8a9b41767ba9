from typing import Self

from django.db import models
from django.utils.timezone import now

from runs.models.run import Run

_UNSENT = models.Q(sent_seq__lt=models.F("settled_seq"))


class TraceExportQuerySet(models.QuerySet["TraceExport"]):
    def unsent(self) -> Self:
        return self.filter(_UNSENT, run__deleted=False)


class TraceExport(models.Model):
    """How much of a run's trace the OpenTelemetry collector has. The spans are made from its events when sent."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="trace_export")
    settled_seq = models.PositiveBigIntegerField(help_text="The event with which it last ended or began to wait")
    sent_seq = models.PositiveBigIntegerField(default=0)
    due_at = models.DateTimeField(default=now)
    held_until = models.DateTimeField(default=now, help_text="The lease of the process that is sending it")
    failures = models.PositiveIntegerField(default=0, help_text="In a row")
    problem = models.TextField(blank=True, help_text="Why the last try failed")
    tried_at = models.DateTimeField(null=True, db_index=True)

    objects = TraceExportQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=_UNSENT, name="unsent_traces")]

    def __str__(self) -> str:
        return f"Trace of {self.run_id}"
