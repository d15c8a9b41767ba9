"""A run's calls of other agents."""

from django.db import models

from designer.fields import JSONText
from designer.models import Revision
from runs.models.run import Run


class Call(models.Model):
    """What a step wants of another agent. It is written before its run starts, and outlives changes to its inputs."""

    class State(models.TextChoices):
        DUE = "due", "Its run has to start, or go on"
        GOING = "going", "Its run is at work, or has not been heard from since"
        RESTING = "resting", "Nothing is to be done"

    parent = models.ForeignKey(Run, models.CASCADE, related_name="calls", db_index=False)
    key = models.CharField(max_length=32)
    step = models.CharField(max_length=100)
    span = models.CharField(max_length=16, help_text="Its place in the parent's trace")
    label = JSONText(default=str, help_text="Its row or document, if it has one")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    inputs = JSONText(help_text="Encoded values by input name")
    given = models.CharField(max_length=32, help_text="The fingerprint of what the step gave as inputs")
    child = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="call")
    state = models.CharField(max_length=8, choices=State, default=State.DUE)
    retry = models.BooleanField(default=False, help_text="A person wants what failed in it tried again")
    alone = models.BooleanField(default=False, help_text="It needs, or has, all that is left of the parent's budget")
    counted = JSONText(default=dict, help_text="The child's usage, as far as the parent's includes it")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["parent", "key"], name="one_call_per_key")]
        indexes = [models.Index(fields=["state", "parent"], name="calls_by_state")]

    def __str__(self) -> str:
        return f"{self.step} {self.label}"
