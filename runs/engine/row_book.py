"""A step's stored rows in a run, and people's corrections of them.

They belong to the run, and survive changes to the shared answer cache.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import Count, QuerySet

from designer.definition.base import Step
from designer.definition.values import fingerprint
from runs.journal.database import query
from runs.journal.events import BatchStarted
from runs.journal.journal import Journal
from runs.journal.records import AnsweredRow
from runs.journal.trace import read_all
from runs.models import Correction, Event, RowRecord, Run
from runs.steps.contract.rows import CorrectedRow, Corrections, OwnRow, RowBook, Version

_ROWS_A_QUERY = 500
_MOST_UNWRITTEN_ROWS = 2_000


class RunRows(RowBook):
    def __init__(self, run: Run, journal: Journal, step: Step, key: str) -> None:
        self._run, self._journal, self._step, self._key, self._span = run, journal, step, key, key[:16]

    def record(self, row: AnsweredRow) -> None:
        self._journal.add_row(self._span, row)

    async def catch_up(self) -> None:
        if self._journal.backlog > _MOST_UNWRITTEN_ROWS:
            await self._journal.flush()

    async def corrections(self) -> Corrections:
        return await query(lambda: corrections_of(self._run, self._span))

    async def corrected_earlier(self) -> list[CorrectedRow]:
        return await query(lambda: corrected_in_other_versions(self._run, self._step.id, self._span))

    async def supersede_earlier(self, places: Mapping[CorrectedRow, int]) -> None:
        others = self._run.results.filter(step=self._step.id, whole_step=True).exclude(key=self._key)
        if bool(places) or await query(others.exists):  # a first version need not queue for the write lock
            await query(lambda: supersede(self._run, self._step.id, self._key, places))

    async def versions(self) -> list[Version]:
        await self._journal.flush()
        return await query(self._versions)

    def _versions(self) -> list[Version]:
        found = versions_of(self._run, self._step.id)
        owned = Run.objects.filter(pk__in={each.run for each in found}, owner=self._run.owner_id)
        own = set(owned.values_list("pk", flat=True))
        # A tool's calls are independent: a later call is not a new version of an earlier one.
        return sorted(
            (each for each in found if each.run in own),
            key=lambda each: bool(self._step.tool_of) and self.is_this(each),
        )

    def is_this(self, version: Version) -> bool:
        return (version.run, version.span) == (self._run.pk, self._span)

    async def chunks(self, version: Version) -> AsyncIterator[list[OwnRow]]:
        last = 0

        def read() -> list[OwnRow]:
            return as_given(version, list(rows_of(version).filter(number__gt=last).order_by("number")[:_ROWS_A_QUERY]))

        while rows := await query(read):
            yield rows
            last = rows[-1].record.number

    async def asked_again(self) -> dict[int, str]:
        return dict(await self._journal.saved_result(asked_again_key(self._span)) or [])

    def end_asking_again(self) -> None:
        self._journal.save_result(asked_again_key(self._span), self._step.id, [])

    def drop_corrections(self, number: int) -> None:
        self._journal.drop_corrections(self._span, number)


def rows_of(version: Version) -> QuerySet[RowRecord]:
    return RowRecord.objects.filter(run=version.run, batch=version.span)


def versions_of(run: Run, step_id: str) -> list[Version]:
    """Ordered by start, oldest first."""
    found: dict[tuple[UUID, str], Version] = {}
    for holder in map(UUID, filter(None, [run.options.get("rehearsal"), str(run.pk)])):
        for event in read_all(Event.objects.filter(run=holder, step=step_id), BatchStarted):
            span = event.data.parent
            found.pop((holder, span), None)
            found[holder, span] = Version(holder, span, event.data.columns)
    return list(found.values())


def as_given(version: Version, records: Sequence[RowRecord]) -> list[OwnRow]:
    made = Correction.objects.filter(run=version.run, batch=version.span, pending=False)
    before: dict[int, dict[tuple[int, int], str]] = {}
    if records:
        for each in made.filter(number__range=(records[0].number, records[-1].number)).order_by("pk"):
            before.setdefault(each.number, {}).setdefault((each.line, each.column), each.before)
    return [
        OwnRow(_as_answered(record), _uncorrected(record, before.get(record.number), version), record.number in before)
        for record in records
    ]


def _as_answered(record: RowRecord) -> AnsweredRow:
    return AnsweredRow(*(getattr(record, name) for name in AnsweredRow._fields))


def _uncorrected(record: RowRecord, before: dict[tuple[int, int], str] | None, of: Version) -> list[list[str]] | None:
    if record.error or not before:
        return None if record.error else record.answer
    lines = [list(line) for line in record.answer]
    for (line, column), text in before.items():
        if line < len(lines):
            lines[line][column] = text
            if of.columns[column]["type"] == "lookup":  # its NAME_match was changed with it
                lines[line][column + 1] = "likely" if text else ""
    return lines if any(map(any, lines)) else None


def asked_again_key(span: str) -> str:
    """Identifies the saved result that lists the rows to ask again, as row number to previous request id."""
    return fingerprint(span, "asked again")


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
    """Move these rows' corrections to this version of the step, under their new row numbers."""
    for row, number in places.items():
        run.corrections.filter(batch=row.batch, number=row.number).update(batch=key[:16], number=number)
    # Drop earlier versions' results: if the same input returns, its file must be rebuilt with the newer corrections.
    run.results.filter(step=step_id, whole_step=True).exclude(key=key).delete()
