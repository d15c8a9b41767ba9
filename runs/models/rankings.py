import uuid

from django.db import models
from django.utils.timezone import now

from designer.fields import JSONText
from runs.models.run import Run


class Ranking(models.Model):
    """The work of sorting a batch's rows with the least sure first. It is leased like a run."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="rankings", db_index=False)
    batch = models.CharField(max_length=16)
    run_attempt = models.PositiveIntegerField(help_text="A later attempt of the run may have changed its rows")
    status = models.CharField(max_length=24, choices=Run.Status, default=Run.Status.QUEUED)
    attempt = models.PositiveIntegerField(default=0)
    lease_until = models.DateTimeField(default=now)
    message = JSONText(default="", help_text="What it is doing, why it failed, or why it compared only words")
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    doubted = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "batch"], name="one_ranking_per_batch")]

    def __str__(self) -> str:
        return f"Ranking of {self.batch}"

    @property
    def is_done(self) -> bool:
        return self.status == Run.Status.COMPLETED

    @property
    def is_under_way(self) -> bool:
        return self.status in Run.ACTIVE and self.lease_until > now()

    @property
    def ranks(self) -> models.QuerySet["RowRank"]:
        return RowRank.objects.filter(run=self.run_id, batch=self.batch, attempt=self.attempt)


class RowRank(models.Model):
    """A row's place in a Ranking, and what the rows most like it got."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="ranks", db_index=False)
    batch = models.CharField(max_length=16)
    attempt = models.PositiveIntegerField(help_text="Of the Ranking")
    rank = models.PositiveIntegerField()
    number = models.PositiveIntegerField()
    is_doubted = models.BooleanField(default=False)
    column = JSONText(default="", help_text="The name of the new column in which it differs most")
    compared = models.PositiveSmallIntegerField(default=0, help_text="0 if the row failed, or was corrected")
    agreeing = models.PositiveSmallIntegerField(default=0)
    rival = JSONText(default="", help_text="If it is doubted, the label that outweighs its own")
    rivals = models.PositiveSmallIntegerField(default=0)
    copies = models.PositiveIntegerField(default=0, help_text="Other rows with the same words and labels")
    nearest = JSONText(default=list, help_text="Row numbers")

    class Meta:
        indexes = [
            models.Index(fields=["run", "batch", "attempt", "rank"], name="ranks_in_order"),
            models.Index(fields=["run", "batch", "attempt", "number"], name="rank_of_a_row"),
        ]

    def __str__(self) -> str:
        return f"Rank of row {self.number}"
