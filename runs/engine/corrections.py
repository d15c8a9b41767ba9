"""People's corrections of a batch, as its step finds them: also those made before it had to run on other inputs."""

from collections.abc import Mapping
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Count

from runs.models import Event, RowRecord, Run, SavedAnswer

# By row number, then by output line and new column.
Corrections = dict[int, dict[tuple[int, int], str]]


class CorrectedRow(NamedTuple):
    batch: str
    number: int
    cells: tuple[str, ...]
    key: str | None  # of its answer; None if the model gave none
    key_is_shared: bool


def corrections_of(run: Run, span: str) -> Corrections:
    found: Corrections = {}
    for correction in run.corrections.filter(batch=span, pending=False).order_by("pk"):
        found.setdefault(correction.number, {})[correction.line, correction.column] = correction.value
    return found


def corrected_in_other_versions(run: Run, step_id: str, span: str) -> list[CorrectedRow]:
    if not (others := set(run.corrections.exclude(batch=span).values_list("batch", flat=True))):
        return []
    holders: dict[str, UUID] = {}
    # A whole job starts with its rehearsal's corrections, and the rows that they were made in are still there.
    for holder in filter(None, [run.options.get("rehearsal"), run.pk]):
        started = Event.objects.filter(run=holder, type="batch.started", step=step_id).values_list("data", flat=True)
        holders |= {data["parent"]: holder for data in started}
    found = []
    for other in sorted(others & holders.keys()):
        rows = RowRecord.objects.filter(run=holders[other], batch=other)
        corrected = rows.filter(number__in=run.corrections.filter(batch=other).values("number")).order_by("number")
        uses = rows.filter(key__in=corrected.values("key")).values("key").annotate(rows=Count("pk"))
        shared = {each["key"] for each in uses if each["rows"] > 1}
        saved = SavedAnswer.objects.filter(key__in=corrected.values("key")).values_list("key", "value")
        answered = {key for key, value in saved if "error" not in value}
        found += [
            CorrectedRow(
                other, row.number, tuple(row.cells), row.key if row.key in answered else None, row.key in shared
            )
            for row in corrected
        ]
    return found


@transaction.atomic
def supersede(run: Run, step_id: str, key: str, places: Mapping[CorrectedRow, int]) -> None:
    """Make this the version of the step that holds these rows' corrections, under their new numbers."""
    for row, number in places.items():
        run.corrections.filter(batch=row.batch, number=row.number).update(batch=key[:16], number=number)
    # Should an earlier version's input come back, its file must be written again, with the corrections made since.
    run.results.filter(step=step_id, whole_step=True).exclude(key=key).delete()
