from typing import Self

from django.db import models

from designer.fields import JSONText
from runs.models.run import Run


class RowMarkQuerySet(models.QuerySet["RowMark"]):
    def made(self) -> Self:
        """Without those that were taken back."""
        return self.exclude(decision="", edits={})


class RowMark(models.Model):
    """What has been done so far to one row of a review that is still open."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="row_marks", db_index=False)
    step = models.CharField(max_length=100)
    key = models.CharField(max_length=32, help_text="The question's")
    number = models.PositiveIntegerField(help_text="From 1. A row that the reviewer added comes after the table's last")
    decision = models.CharField(max_length=7, blank=True)
    edits = JSONText(default=dict, help_text="The edited cells, by their column's name")
    changed_at = models.DateTimeField(auto_now=True)

    objects = RowMarkQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key", "number"], name="one_mark_per_row")]

    def __str__(self) -> str:
        return f"Row {self.number}"
