from django.db import models

from designer.fields import JSONText
from runs.models.run import Run


class Send(models.Model):
    """One effect of a run. It is saved as unknown before it leaves, so that is what a crash leaves behind."""

    class Status(models.TextChoices):
        UNKNOWN = "unknown"
        SENT = "sent"
        UNSENT = "unsent"

    run = models.ForeignKey(Run, models.CASCADE, related_name="sends", db_index=False)
    key = models.CharField(max_length=32, help_text="Stands for the step and what it sends")
    step = models.CharField(max_length=100)
    subject = models.CharField(max_length=32, help_text="Stands for the row, whatever later steps have written in it")
    row = models.PositiveIntegerField(null=True)
    status = models.CharField(max_length=8, choices=Status)
    what = JSONText(help_text="One line that names it")
    outcome = JSONText(help_text="The receipt's message and value")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="one_send_per_key")]

    def __str__(self) -> str:
        return f"{self.step} {self.key}"
