"""Paid work, kept so that it is never paid for twice."""

from django.db import models

from designer.fields import JSONText
from runs.models.run import Run


class SavedResult(models.Model):
    """A step's result, or an agent's turn, for this run to go on from."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="results", db_index=False)
    key = models.CharField(max_length=32)
    step = models.CharField(max_length=100)
    value = JSONText()
    whole_step = models.BooleanField(help_text="As opposed to a turn or some other part of one")
    unfinished = models.BooleanField(help_text="It holds failures that a resume tries again")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="one_result_per_key")]

    def __str__(self) -> str:
        return f"{self.step} {self.key}"


class SavedAnswer(models.Model):
    """The model's answer for a row or a chunk, for any run to reuse. The key covers the owner, among other things."""

    key = models.CharField(primary_key=True, max_length=32)
    run = models.ForeignKey(Run, models.CASCADE, related_name="saved_answers", help_text="The run that paid for it")
    request = models.CharField(max_length=32, blank=True)
    value = JSONText()

    def __str__(self) -> str:
        return self.key
