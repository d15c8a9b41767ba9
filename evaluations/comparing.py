"""Two results of one check, row against row."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import Exists, OuterRef, Q, QuerySet

from designer.definition.values import fingerprint
from evaluations.models import Result, ScoredRow
from evaluations.statistics import SIGNIFICANCE, mcnemar_p


@dataclass
class Pairs:
    """`fixed` and `broken` hold the ids of rows, from the result in which they did not pass."""

    fixed: list[int] = field(default_factory=list)
    broken: list[int] = field(default_factory=list)
    scored: int = 0
    # Pairs with an error on either side, by whether the row passed before and after.
    unscored: Counter[tuple[bool, bool]] = field(default_factory=Counter)


@dataclass
class Comparison:
    """Only rows that both have, and that both could score, can be fixed or broken."""

    before: Result
    after: Result

    @cached_property
    def _cases(self) -> set[str]:
        """Those whose rows are the same rows on both sides. With no key, other inputs make them other rows."""
        if self._keys_differ:
            return set()
        sides = []
        for result in (self.before, self.after):
            counted = dict(result.scored_cases())
            sides.append(
                {
                    (trial.identity, self._is_keyed or fingerprint(list(trial.inputs.values())))
                    for trial in result.evaluation.trials.all()
                    if trial.identity in counted
                }
            )
        return {identity for identity, _ in sides[0] & sides[1]}

    @property
    def _keys_differ(self) -> bool:
        was, now = (result.evaluator.key.strip().casefold() for result in (self.before, self.after))
        return self.after.unit == "row" and was != now

    @property
    def _is_keyed(self) -> bool:
        return self.after.unit == "row" and bool(self.after.evaluator.key)

    def _with_partner(self, result: Result, own: Q, partner: Q) -> QuerySet[ScoredRow]:
        """Rows of one side, by what they and their partners are. The database walks two indexes in step."""
        other = self.after if result is self.before else self.before
        rows = result.rows.filter(own, Exists(other.rows.filter(partner, identity=OuterRef("identity"))))
        return rows.order_by("identity")

    def _counted(self, result: Result, own: Q, partner: Q) -> list[int]:
        """The ids of such rows, in the cases that both sides count. Ids alone are read from the index."""
        rows = self._with_partner(result, own, partner)
        if len(self._cases) == len(result.cases):
            return list(rows.values_list("pk", flat=True))
        wanted = {seq for identity, seqs in result.scored_cases() if identity in self._cases for seq in seqs}
        return [pk for pk, seq in rows.values_list("pk", "seq") if seq in wanted]

    @cached_property
    def pairs(self) -> Pairs:
        pairs, passed, error = Pairs(), Q(rank=ScoredRow.Rank.PASSED), Q(status="error")
        for result, changed in ((self.before, pairs.fixed), (self.after, pairs.broken)):
            errors = set(self._counted(result, error, passed)) if result.counts.get("error") else set()
            changed += [pk for pk in self._counted(result, ~passed, passed) if pk not in errors]
            pairs.unscored[result is self.after, result is self.before] += len(errors)
        for result, partner in ((self.before, ~passed), (self.after, ~passed & ~error)):
            if result.counts.get("error"):
                pairs.unscored[False, False] += len(self._counted(result, error, partner))
        pairs.scored = len(self._counted(self.after, Q(), Q())) - pairs.unscored.total()
        return pairs

    def changed(self, change: str) -> list[int]:
        return sorted(self.pairs.fixed if change == "fixed" else self.pairs.broken)

    def paired(self, change: str, ids: list[int]) -> list[tuple[ScoredRow, ScoredRow]]:
        """Some of the `changed` rows, each as it was before and after."""
        rows = ScoredRow.objects.filter(pk__in=ids).order_by("pk")
        other = self.after if change == "fixed" else self.before
        found = {row.identity: row for row in other.rows.filter(identity__in=[row.identity for row in rows])}
        return [(row, found[row.identity]) if change == "fixed" else (found[row.identity], row) for row in rows]

    @property
    def fixed(self) -> int:
        return len(self.pairs.fixed)

    @property
    def broken(self) -> int:
        return len(self.pairs.broken)

    @property
    def unscored(self) -> int:
        return self.pairs.unscored.total()

    @property
    def unpaired(self) -> int:
        """How many rows of the larger side have no partner."""
        return max(self.before.score.total, self.after.score.total) - self.pairs.scored - self.unscored

    @property
    def why_unpaired(self) -> str:
        if self._keys_differ:
            by = [f"“{key}”" if key else "position" for key in (self.before.evaluator.key, self.after.evaluator.key)]
            return f"The earlier run paired its rows by {by[0]}, and the later one by {by[1]}."
        return "The two runs had different cases, or different rows in them."

    @cached_property
    def p_value(self) -> float:
        return mcnemar_p(self.fixed, self.broken)

    @property
    def verdict(self) -> str:
        """`unknown` if nothing could be compared, or if the rows with errors could turn the verdict."""
        found, errors = _verdict(self.fixed, self.broken), self.pairs.unscored
        if not self.pairs.scored or found != _verdict(
            self.fixed + errors[False, True], self.broken + errors[True, False]
        ):
            return "unknown"
        return found


def _verdict(fixed: int, broken: int) -> str:
    if mcnemar_p(fixed, broken) < SIGNIFICANCE:
        return "better" if fixed > broken else "worse"
    return "noise" if fixed or broken else "same"
