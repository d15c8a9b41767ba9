from django.conf import settings
from django.db import models
from django.utils.timezone import now

from designer.fields import JSONText
from runs.models.run import Run


class RowRecord(models.Model):
    """One input row of a batch, once it has an answer or has failed."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="rows", db_index=False)
    batch = models.CharField(max_length=16, help_text="The span of the step or tool call")
    number = models.PositiveIntegerField(help_text="From 1, the header aside")
    cells = JSONText(help_text="The original cells")
    answer = JSONText(help_text="The new cells: a list for each output row, so none if it failed")
    error = JSONText(null=True)
    key = models.CharField(max_length=32, help_text="Of its SavedAnswer")
    request = models.CharField(max_length=32, blank=True, help_text="The ModelRequest that answered it, or last tried")
    reused = models.BooleanField(help_text="An earlier run paid for it")
    warning = JSONText(null=True, help_text="What its document's answer may miss. Null for a table's row, or unknown")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "batch", "number"], name="one_record_per_row")]

    def __str__(self) -> str:
        return f"Row {self.number}"


class Correction(models.Model):
    """A new cell that a person changed. The latest one for a cell wins, once it is no longer pending."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="corrections")
    batch = models.CharField(max_length=16)
    number = models.PositiveIntegerField()
    line = models.PositiveIntegerField(default=0, help_text="Which of the row's output rows, from 0")
    column = models.PositiveIntegerField(help_text="Among the new columns, from 0")
    value = JSONText()
    before = JSONText(default="", help_text="What the cell held until then")
    pending = models.BooleanField(default=False, help_text="Saved in the grid, but not yet in the file or the trace")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=now)

    def __str__(self) -> str:
        return f"Correction of row {self.number}"
