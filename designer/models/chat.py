from django.conf import settings
from django.db import models
from django.utils.timezone import now

from designer.fields import JSONText
from designer.models.agents import Agent
from designer.models.files import StoredFile


class ChatTurn(models.Model):
    """One message in an editor's conversation about an agent, with its answer and what that proposed."""

    class Status(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        STOPPED = "stopped"
        FAILED = "failed"

    class Decision(models.TextChoices):
        OPEN = "open"
        APPLIED = "applied"
        DISCARDED = "discarded"
        REPLACED = "replaced", "Replaced by a later one"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="chat_turns")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    message = models.TextField()
    evidence = JSONText(null=True, default=None, help_text="The `title`, `url` and `text` of a run or an evaluation")
    attachments = models.ManyToManyField(StoredFile, related_name="chat_turns")
    created_at = models.DateTimeField(default=now)

    status = models.CharField(max_length=8, choices=Status, default=Status.RUNNING)
    stop_requested = models.BooleanField(default=False)
    alive_at = models.DateTimeField(default=now, help_text="When the thread that answers it last wrote")
    log = JSONText(default=list, help_text="Pairs of a kind and words: what the model said and did, in order")
    typing = models.TextField(blank=True, help_text="The reply that is still arriving")
    activity = models.TextField(blank=True)
    error = models.TextField(blank=True)
    model_name = models.TextField(blank=True)
    tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(null=True)

    base = JSONText(help_text="The draft when the message was sent")
    proposal = JSONText(null=True, default=None)
    changes = JSONText(default=list, help_text="From the base to the proposal, in words")
    decision = models.CharField(max_length=10, choices=Decision, blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "author"], condition=models.Q(status="running"), name="one_chat_answer_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return self.message[:80]

    @property
    def is_running(self) -> bool:
        return self.status == self.Status.RUNNING
