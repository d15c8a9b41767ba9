"""People's corrections of a batch, as its step finds them: also those made before it had to run on other inputs."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import Count

from runs.engine.own_rows import as_given, rows_of, versions_of
from runs.models import Run
from runs.steps.contract.rows import CorrectedRow, Corrections


def corrections_of(run: Run, span: str, *, pending: bool = False) -> Corrections:
    found: Corrections = {}
    for correction in run.corrections.filter(batch=span, pending=pending).order_by("pk"):
        found.setdefault(correction.number, {})[correction.line, correction.column] = correction.value
    return found


def corrected_in_other_versions(run: Run, step_id: str, span: str) -> list[CorrectedRow]:
    if not (others := set(run.corrections.exclude(batch=span).values_list("batch", flat=True))):
        return []
    # A whole job starts with its rehearsal's corrections, and the rows that they were made in are still there.
    versions = {version.span: version for version in versions_of(run, step_id)}
    found = []
    for other in sorted(others & versions.keys()):
        rows = rows_of(versions[other])
        corrected = rows.filter(number__in=run.corrections.filter(batch=other).values("number")).order_by("number")
        uses = rows.filter(key__in=corrected.values("key")).values("key").annotate(rows=Count("pk"))
        shared = {each["key"] for each in uses if each["rows"] > 1}
        found += [
            CorrectedRow(other, row.number, tuple(row.cells), None if given is None else row.key, row.key in shared)
            for row, given, _ in as_given(versions[other], list(corrected))
        ]
    return found


@transaction.atomic
def supersede(run: Run, step_id: str, key: str, places: Mapping[CorrectedRow, int]) -> None:
    """Make this the version of the step that holds these rows' corrections, under their new numbers."""
    for row, number in places.items():
        run.corrections.filter(batch=row.batch, number=row.number).update(batch=key[:16], number=number)
    # Should an earlier version's input come back, its file must be written again, with the corrections made since.
    run.results.filter(step=step_id, whole_step=True).exclude(key=key).delete()
