"""People's corrections of a batch, as its step finds them: also those made before it had to run on other inputs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count

from designer.definition.columns import Column
from runs.engine.own_rows import as_given, versions_of
from runs.models import Run

# By row number, then by output line and new column.
Corrections = dict[int, dict[tuple[int, int], str]]


class CorrectedRow(NamedTuple):
    batch: str
    number: int
    cells: tuple[str, ...]
    key: str | None  # of its answer; None if the model gave none
    key_is_shared: bool


def corrections_of(run: Run, span: str, *, pending: bool = False) -> Corrections:
    found: Corrections = {}
    for correction in run.corrections.filter(batch=span, pending=pending).order_by("pk"):
        found.setdefault(correction.number, {})[correction.line, correction.column] = correction.value
    return found


def with_corrections(
    given: Sequence[Sequence[str]], corrections: Mapping[tuple[int, int], str], columns: Sequence[Column]
) -> list[list[str]]:
    lines = [list(line) for line in given] or [[""] * len(columns)]
    # NAME_match describes the model's answer, and doesn't hold for what a person put in its place.
    matches = {
        (line, column + 1): "exact" if value else "none"
        for (line, column), value in corrections.items()
        if column < len(columns) and columns[column].type == "lookup"
    }
    for (line, column), value in {**matches, **corrections}.items():
        if line < len(lines) and column < len(lines[line]):
            lines[line][column] = value
    return lines


def corrected_in_other_versions(run: Run, step_id: str, span: str) -> list[CorrectedRow]:
    if not (others := set(run.corrections.exclude(batch=span).values_list("batch", flat=True))):
        return []
    # A whole job starts with its rehearsal's corrections, and the rows that they were made in are still there.
    versions = {version.span: version for version in versions_of(run, step_id)}
    found = []
    for other in sorted(others & versions.keys()):
        rows = versions[other].rows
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
