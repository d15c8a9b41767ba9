"""Two results of one check, row against row."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Exists, OuterRef

from evaluations.models import Result, ScoredRow
from evaluations.statistics import SIGNIFICANCE, mcnemar_p


def _passed_only_in(passing: Result, failing: Result) -> list[int]:
    """The ids of those rows in `failing`. Asked by identity, the database walks two indexes in step."""
    passed = passing.rows.filter(identity=OuterRef("identity"), rank=ScoredRow.Rank.PASSED)
    found = failing.rows.exclude(rank=ScoredRow.Rank.PASSED).filter(Exists(passed))
    return sorted(found.order_by("identity").values_list("pk", flat=True).iterator(chunk_size=200))


@dataclass
class Comparison:
    """Only rows that both have can be fixed or broken."""

    before: Result
    after: Result

    @cached_property
    def changed(self) -> dict[str, list[int]]:
        return {"fixed": _passed_only_in(self.after, self.before), "broken": _passed_only_in(self.before, self.after)}

    def paired(self, change: str, ids: list[int]) -> list[tuple[ScoredRow, ScoredRow]]:
        """Some of the `changed` rows, each as it was before and after."""
        rows = ScoredRow.objects.filter(pk__in=ids).order_by("pk")
        other = self.after if change == "fixed" else self.before
        found = {row.identity: row for row in other.rows.filter(identity__in=[row.identity for row in rows])}
        return [(row, found[row.identity]) if change == "fixed" else (found[row.identity], row) for row in rows]

    @property
    def fixed(self) -> int:
        return len(self.changed["fixed"])

    @property
    def broken(self) -> int:
        return len(self.changed["broken"])

    @cached_property
    def p_value(self) -> float:
        return mcnemar_p(self.fixed, self.broken)

    @property
    def verdict(self) -> str:
        if self.p_value < SIGNIFICANCE:
            return "better" if self.fixed > self.broken else "worse"
        return "noise" if self.fixed or self.broken else "same"
