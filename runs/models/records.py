"""The trace: a flat list of events, and the model requests that they point to."""

from typing import Any

from django.db import models

from designer.fields import JSONText
from runs.models.run import Run


class Event(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    seq = models.PositiveBigIntegerField()
    at = models.DateTimeField()
    type = models.CharField(max_length=32)
    step = models.CharField(max_length=100, blank=True)
    data = JSONText()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "seq"], name="one_event_per_seq")]
        indexes = [models.Index(fields=["run", "type", "seq"], name="events_by_type")]

    def __str__(self) -> str:
        return f"{self.seq} {self.type}"

    def to_json(self) -> dict[str, Any]:
        at = self.at.isoformat(timespec="milliseconds")
        return {"seq": self.seq, "at": at, "type": self.type, "step": self.step or None, "data": self.data}


class PromptPart(models.Model):
    """A message, schema or tool list, kept once however many of a run's requests repeat it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="prompt_parts", db_index=False)
    key = models.CharField(max_length=32)
    content = JSONText()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="one_prompt_part_per_key")]

    def __str__(self) -> str:
        return self.key


class ModelRequest(models.Model):
    """One exchange with a model's endpoint, answered or not."""

    id = models.CharField(primary_key=True, max_length=32)
    run = models.ForeignKey(Run, models.CASCADE, related_name="requests")
    step = models.CharField(max_length=100)
    model = models.CharField(max_length=300)
    rows = models.PositiveIntegerField(help_text="How many rows of a batch it asked about")
    prompt = JSONText(help_text="`messages`, `schema` and `tools`, in which a string is the key of a PromptPart")
    reply = JSONText(null=True)
    error = JSONText(null=True)
    seconds = models.FloatField()
    prompt_tokens = models.PositiveIntegerField()
    completion_tokens = models.PositiveIntegerField()
    cost = models.FloatField(null=True)

    def __str__(self) -> str:
        return self.pk

    def as_sent(self, known: dict[str, Any] | None = None) -> dict[str, Any]:
        """The prompt with its shared parts put back. `known` keeps them from one of a run's requests to the next."""
        messages, schema, tools = self.prompt["messages"], self.prompt.get("schema"), self.prompt.get("tools")
        shared = {} if known is None else known
        if keys := [part for part in (*messages, schema, tools) if isinstance(part, str) and part not in shared]:
            shared.update(PromptPart.objects.filter(run_id=self.run_id, key__in=keys).values_list("key", "content"))
        whole = [shared[message] if isinstance(message, str) else message for message in messages]
        return {"messages": whole, "schema": shared.get(schema), "tools": shared.get(tools)}
