import uuid
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from django.db import models
from django.urls import reverse
from django.utils.http import urlencode

from designer.fields import JSONText
from evaluations.models.runs import EvaluationRun
from evaluations.statistics import wilson_interval
from runs.models import Run

if TYPE_CHECKING:
    from evaluations.evaluators.base import Evaluator

STATUSES = ("passed", "failed", "missing", "extra", "error")


class Result(models.Model):
    """What one evaluator found in one evaluation run. Its figures count once that run is scored."""

    evaluation = models.ForeignKey(EvaluationRun, models.CASCADE, related_name="results")
    position = models.PositiveIntegerField(help_text="From 1")
    settings = JSONText(help_text="The evaluator's, with the set's defaults filled in")
    judge_run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="judged")
    retry = models.BooleanField(default=False, help_text="The judge's run is to be resumed")
    counts = JSONText(default=dict, help_text="Rows by status")
    columns = JSONText(default=list, help_text="Each one's name, passed and total; for labels, `labels` and `cells`")
    notes = JSONText(default=list)

    class Meta:
        ordering = ["position"]

    def __str__(self) -> str:
        return self.evaluator.label

    def get_absolute_url(self) -> str:
        return f"{reverse('evaluation-run', args=[self.evaluation_id])}?evaluator={self.position}"

    @cached_property
    def evaluator(self) -> "Evaluator":
        from evaluations.evaluators import load_evaluator

        return load_evaluator(self.settings)

    @property
    def passed(self) -> int:
        return int(self.counts.get("passed", 0))

    @property
    def total(self) -> int:
        return int(sum(self.counts.values()))

    @property
    def share(self) -> float | None:
        return self.passed / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.passed, self.total)

    @property
    def unit(self) -> str:
        if not self.evaluator.reads_table:
            return "case"
        return "row" if self.evaluator.line_by_line else "file"

    def counterpart(self, other: EvaluationRun | None) -> "Result | None":
        """The same check in another run: with the same settings, or else of the same kind on the same output."""
        kind = self.settings["type"], self.evaluator.subject, self.unit
        results = other.results.all() if other else ()
        alike = [each for each in results if (each.settings["type"], each.evaluator.subject, each.unit) == kind]
        return max(
            alike,
            key=lambda each: (each.settings == self.settings, each.evaluator.columns == self.evaluator.columns),
            default=None,
        )


class ScoredRowQuerySet(models.QuerySet["ScoredRow"]):
    def in_order(self) -> Self:
        """Naming the ranks keeps SQLite off the index by identity, which would read the rows at random."""
        return self.filter(rank__in=ScoredRow.Rank.values).order_by("seq")

    def not_passed(self) -> Self:
        """Those that passed last time come first."""
        return self.filter(rank__lt=ScoredRow.Rank.PASSED).order_by("rank", "seq")


class ScoredRow(models.Model):
    class Rank(models.IntegerChoices):
        NEWLY_FAILING = 0
        NOT_PASSED = 1
        PASSED = 2

    result = models.ForeignKey(Result, models.CASCADE, related_name="rows", db_index=False)
    seq = models.PositiveIntegerField(help_text="From 1, in the order of the cases and their rows")
    status = models.CharField(max_length=8)
    rank = models.PositiveSmallIntegerField(choices=Rank)
    identity = models.BigIntegerField(help_text="A hash of its case and its key or position, the same in every run")
    marks = models.TextField(help_text="For filters: |C:E:A| is a cell of column C's matrix, and |C| a wrong column")
    data = JSONText(help_text="The row as the API gives it")

    objects = ScoredRowQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["result", "rank", "seq", "status"], name="rows_failing_first"),
            models.Index(fields=["result", "identity", "rank"], name="rows_by_identity"),
        ]

    def __str__(self) -> str:
        return f"Row {self.seq}"

    @property
    def trace_url(self) -> str:
        trace: dict[str, Any] = dict(self.data.get("trace") or {})
        if not trace:
            return ""
        return f"{reverse('run', args=[uuid.UUID(trace.pop('run'))])}?{urlencode(trace)}".removesuffix("?")
