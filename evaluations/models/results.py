import unicodedata
import uuid
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from django.db import models
from django.urls import reverse
from django.utils.http import urlencode

from designer.fields import JSONText, storable
from evaluations.models.runs import EvaluationRun
from evaluations.renames import renames_between
from evaluations.statistics import wilson_interval
from runs.models import Run

if TYPE_CHECKING:
    from evaluations.evaluators.base import Evaluator

STATUSES = ("passed", "failed", "missing", "extra", "error")

# These say where to find the rows, or what to call the check. The other settings say what is measured.
_NOT_THE_MEASURE = {"formerly", "name", "key", "file_type", "output", "step", "columns", "line_by_line"}


class Score(NamedTuple):
    passed: int
    total: int
    errors: int

    @classmethod
    def of(cls, counts: dict[str, int]) -> Self:
        return cls(counts.get("passed", 0), sum(counts.values()), counts.get("error", 0))

    @property
    def share(self) -> float | None:
        return self.passed / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.passed, self.total)


class Result(models.Model):
    """What one evaluator found in one evaluation run. Its figures count once that run is scored."""

    evaluation = models.ForeignKey(EvaluationRun, models.CASCADE, related_name="results")
    position = models.PositiveIntegerField(help_text="From 1")
    settings = JSONText(help_text="The evaluator's, with the set's defaults filled in")
    judge_run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="judged")
    retry = models.BooleanField(default=False, help_text="The judge's run is to be resumed")
    counts = JSONText(default=dict, help_text="Rows by status")
    columns = JSONText(default=list, help_text="Each one's name, passed and total; for labels, `labels` and `cells`")
    cases = JSONText(
        default=list, help_text="In order, each one's `identity`, `counts`, and whether it `ran` the agent"
    )
    notes = JSONText(default=list)
    suggested_key = JSONText(default="", help_text="A column by which the rows would pair better than by position")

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
    def overall(self) -> Score:
        """Over all cases, whether or not they ran the agent."""
        return Score.of(self.counts)

    @property
    def passed(self) -> int:
        return self.overall.passed

    @property
    def total(self) -> int:
        return self.overall.total

    @property
    def ran_agent(self) -> bool:
        """False if all that it checked was finished outputs, even where the agent ran for another evaluator."""
        return any(case["ran"] and (case["counts"] or not self.total) for case in self.cases)

    @property
    def subject(self) -> str:
        return self.evaluation.subject if self.ran_agent else "Finished outputs"

    @cached_property
    def score(self) -> Score:
        """The agent's own, where it ran. An output that a case brought along was not made by this revision."""
        return self._score_of(ran=True) if self.brought_score else self.overall

    @cached_property
    def brought_score(self) -> Score | None:
        """The score of the finished outputs, if there are some beside the agent's."""
        brought = self._score_of(ran=False)
        return brought if 0 < brought.total < self.total else None

    def _score_of(self, *, ran: bool) -> Score:
        return Score.of(sum((Counter(case["counts"]) for case in self.cases if case["ran"] == ran), Counter()))

    def scored_cases(self) -> Iterator[tuple[str, range]]:
        """The identity of each case that counts towards `score`, and the `seq` numbers of its rows."""
        end = 1
        for case in self.cases:
            start, end = end, end + sum(case["counts"].values())
            if case["ran"] or not self.brought_score:
                yield case["identity"], range(start, end)

    @property
    def unit(self) -> str:
        if not self.evaluator.reads_table:
            return "case"
        return "row" if self.evaluator.line_by_line else "file"

    def counterpart(self, other: EvaluationRun | None) -> "Result | None":
        """The result in another run that measures the same thing in the same way."""
        alike = [each for each in other.results.all() if each._measure == self._measure] if other else []
        subjects = {self.evaluator.subject}
        if other and alike and subjects.isdisjoint(each.evaluator.subject for each in alike):
            renames = renames_between(self.evaluation.definition, other.definition)
            subjects = {renames.subjects.get(self.evaluator.subject, "")}
        alike = [each for each in alike if each.evaluator.subject in subjects]
        return max(alike, key=lambda each: each.settings == self.settings, default=None)

    @cached_property
    def _measure(self) -> tuple[Any, ...]:
        columns = {name.strip().casefold() for name in self.evaluator.columns}
        return self.unit, columns, self.evaluator.model_dump(exclude=_NOT_THE_MEASURE)


def searchable(text: str) -> str:
    """A row's words and a search are both folded here, since SQLite knows the case of ASCII letters only."""
    return (
        text.lower().replace("\0", " ") if text.isascii() else storable(unicodedata.normalize("NFC", text.casefold()))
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
    words = models.TextField(default="", help_text="Its key, cells and reason as `searchable` text, a line each")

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
