"""Two results of one check, row against row."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Exists, OuterRef, QuerySet

from evaluations.models import Result, ScoredRow
from evaluations.statistics import SIGNIFICANCE, mcnemar_p


def _passed_only_in(passing: Result, failing: Result) -> QuerySet[ScoredRow]:
    """As rows of `failing`."""
    passed = passing.rows.filter(identity=OuterRef("identity"), rank=ScoredRow.Rank.PASSED)
    return failing.rows.filter(Exists(passed), rank__lt=ScoredRow.Rank.PASSED).order_by("rank", "seq")


@dataclass
class Comparison:
    """Only rows that both have can be fixed or broken."""

    before: Result
    after: Result

    def rows(self, change: str) -> QuerySet[ScoredRow]:
        pair = (self.after, self.before) if change == "fixed" else (self.before, self.after)
        return _passed_only_in(*pair)

    def paired(self, change: str, rows: list[ScoredRow]) -> list[tuple[ScoredRow, ScoredRow]]:
        """Some of `rows(change)`, each as it was before and after."""
        other = self.after if change == "fixed" else self.before
        found = {row.identity: row for row in other.rows.filter(identity__in=[row.identity for row in rows])}
        return [(row, found[row.identity]) if change == "fixed" else (found[row.identity], row) for row in rows]

    @cached_property
    def fixed(self) -> int:
        return self.rows("fixed").count()

    @cached_property
    def broken(self) -> int:
        return self.rows("broken").count()

    @cached_property
    def p_value(self) -> float:
        return mcnemar_p(self.fixed, self.broken)

    @property
    def verdict(self) -> str:
        if self.p_value < SIGNIFICANCE:
            return "better" if self.fixed > self.broken else "worse"
        return "noise" if self.fixed or self.broken else "same"
