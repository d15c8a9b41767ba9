import uuid
from functools import cached_property
from typing import TYPE_CHECKING, Self

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils.timezone import now

from designer.fields import JSONText
from designer.models import Revision, StoredFile
from designer.models.files import show_files_of
from evaluations.models.sets import CaseContent, EvaluationSet
from runs.models import Run

if TYPE_CHECKING:
    from designer.definition.document import AgentDefinition


class EvaluationRunQuerySet(models.QuerySet["EvaluationRun"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(set__in=EvaluationSet.objects.visible_to(user))

    def active(self) -> Self:
        return self.filter(status__in=Run.ACTIVE)

    def scored(self) -> Self:
        return self.filter(status__in=Run.COMPLETE)

    def with_scores(self) -> Self:
        """All that a list of them shows, in a fixed number of queries."""
        brought = Trial.objects.filter(runs_agent=False).only("evaluation", "identity", "actual")
        return self.select_related("revision").prefetch_related(
            "results",
            models.Prefetch("trials", brought, to_attr="brought_trials"),
        )


class EvaluationRun(models.Model):
    """One scoring of a set. It keeps its own copy of the cases and evaluators, so later edits change nothing in it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    set = models.ForeignKey(EvaluationSet, models.CASCADE, related_name="runs")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    origin = models.CharField(max_length=12, choices=Run.Origin)
    revision = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="+")
    runs_agent = models.BooleanField(default=True, help_text="False if every case brought its outputs")
    chosen_model = models.CharField(max_length=400, blank=True, help_text="In place of every step's own")
    model_name = models.CharField(max_length=400, blank=True, help_text="The models that answered")
    reuse = models.BooleanField(default=False, help_text="Take earlier runs' answers where there are any")
    files = models.ManyToManyField(StoredFile, related_name="evaluation_runs")
    cases_key = models.CharField(max_length=32, help_text="Differs between two runs if their cases do")
    evaluators_key = models.CharField(max_length=32)

    status = models.CharField(max_length=24, choices=Run.Status, default=Run.Status.QUEUED, db_index=True)
    attempt = models.PositiveIntegerField(default=0, help_text="Raised by each claim, to fence out an earlier holder")
    on_worker = models.BooleanField(default=True)
    holder = models.CharField(max_length=300, blank=True, help_text="Empty while it only waits for other runs")
    lease_until = models.DateTimeField(help_text="With no holder: when to look at it again")
    recoveries = models.PositiveIntegerField(default=0)
    error = JSONText(null=True, default=None)

    passed = models.PositiveIntegerField(default=0, help_text="Over all its evaluators")
    total = models.PositiveIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(null=True, help_text="The agent's, without the judge's")
    cost = models.FloatField(null=True)
    latency_ms = models.PositiveIntegerField(null=True, help_text="The median over its rows")
    created_at = models.DateTimeField(default=now)
    finished_at = models.DateTimeField(null=True)

    objects = EvaluationRunQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return str(self.pk)

    def get_absolute_url(self) -> str:
        return reverse("evaluation-run", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.status in Run.ACTIVE

    @property
    def is_scored(self) -> bool:
        return self.status in Run.COMPLETE

    @cached_property
    def brought_trials(self) -> "list[Trial]":
        """The cases that brought a finished output, for which the agent is not run."""
        return list(self.trials.filter(runs_agent=False))

    @property
    def scored_revision(self) -> Revision | None:
        """None if no case ran the agent, since the score then says nothing about it."""
        return self.revision if self.runs_agent else None

    @property
    def subject(self) -> str:
        return str(self.scored_revision or "Finished outputs")

    @cached_property
    def definition(self) -> "AgentDefinition | None":
        from designer.definition.parsing import parse

        return parse(self.revision.definition) if self.revision else None

    @cached_property
    def previous(self) -> "EvaluationRun | None":
        return self.set.runs.scored().filter(created_at__lt=self.created_at).first()

    def agent_runs(self) -> models.QuerySet[Run]:
        """Those that it started: one for each case, and the judges'."""
        cases, judges = self.trials.filter(runs_agent=True).values("run"), self.results.values("judge_run")
        return Run.objects.filter(models.Q(pk__in=cases) | models.Q(pk__in=judges))


class Trial(CaseContent):
    """A case as one evaluation run had it."""

    evaluation = models.ForeignKey(EvaluationRun, models.CASCADE, related_name="trials")
    runs_agent = models.BooleanField(help_text="False if the case brought its `actual` outputs")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="trials")
    retry = models.BooleanField(default=False, help_text="Its run is to be resumed")
    error = JSONText(null=True, default=None, help_text="Why its run could not start or go on")
    notes = JSONText(default=list)


show_files_of(lambda user: EvaluationRun.objects.visible_to(user))
