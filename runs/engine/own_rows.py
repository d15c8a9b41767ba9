"""The rows that a run already holds for a step. They are its own, whatever has become of the saved answers."""

from collections.abc import AsyncIterator, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from designer.definition.base import Step
from designer.definition.values import fingerprint
from runs.engine.database import query
from runs.engine.journal import Journal
from runs.models import Correction, Event, RowRecord, Run

_ROWS_A_QUERY = 500


class Version(NamedTuple):
    """A step's rows for one set of inputs, in a run or in the rehearsal whose whole job that is."""

    run: UUID
    span: str
    columns: list[dict[str, Any]]

    @property
    def rows(self) -> QuerySet[RowRecord]:
        return RowRecord.objects.filter(run=self.run, batch=self.span)


class OwnRow(NamedTuple):
    record: RowRecord
    given: list[list[str]] | None  # the model's answer, without people's corrections; None if it gave none
    corrected: bool


def versions_of(run: Run, step_id: str) -> list[Version]:
    """The one that started last comes last."""
    found: dict[tuple[UUID, str], Version] = {}
    for holder in map(UUID, filter(None, [run.options.get("rehearsal"), str(run.pk)])):
        started = Event.objects.filter(run=holder, type="batch.started", step=step_id).order_by("seq")
        for data in started.values_list("data", flat=True):
            found.pop((holder, data["parent"]), None)
            found[holder, data["parent"]] = Version(holder, data["parent"], data["columns"])
    return list(found.values())


def as_given(version: Version, records: Sequence[RowRecord]) -> list[OwnRow]:
    made = Correction.objects.filter(run=version.run, batch=version.span, pending=False)
    before: dict[int, dict[tuple[int, int], str]] = {}
    if records:
        for each in made.filter(number__range=(records[0].number, records[-1].number)).order_by("pk"):
            before.setdefault(each.number, {}).setdefault((each.line, each.column), each.before)
    return [
        OwnRow(record, _uncorrected(record, before.get(record.number), version), record.number in before)
        for record in records
    ]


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
    """Of the saved result that lists the rows to ask again: by each one's number, the request that it had."""
    return fingerprint(span, "asked again")


class OwnRows:
    def __init__(self, run: Run, journal: Journal, step: Step, span: str) -> None:
        self._run, self._journal, self._step, self._span = run, journal, step, span

    async def versions(self) -> list[Version]:
        """Where two of them hold an answer to the same question, the later one's counts."""
        await self._journal.flush()
        return await query(self._versions)

    def _versions(self) -> list[Version]:
        found = versions_of(self._run, self._step.id)
        owned = Run.objects.filter(pk__in={each.run for each in found}, owner=self._run.owner_id)
        own = set(owned.values_list("pk", flat=True))
        # A tool's calls stand side by side, and none replaces another.
        return sorted(
            (each for each in found if each.run in own),
            key=lambda each: bool(self._step.tool_of) and self.is_this(each),
        )

    def is_this(self, version: Version) -> bool:
        return (version.run, version.span) == (self._run.pk, self._span)

    async def chunks(self, version: Version) -> AsyncIterator[list[OwnRow]]:
        last = 0

        def read() -> list[OwnRow]:
            return as_given(version, list(version.rows.filter(number__gt=last).order_by("number")[:_ROWS_A_QUERY]))

        while rows := await query(read):
            yield rows
            last = rows[-1].record.number

    async def asked_again(self) -> dict[int, str]:
        return dict(await self._journal.saved_result(asked_again_key(self._span)) or [])

    def end_asking_again(self) -> None:
        self._journal.save_result(asked_again_key(self._span), self._step.id, [])

    def drop_corrections(self, number: int) -> None:
        """In the commit that saves the row's new answer."""
        self._journal.drop_corrections(self._span, number)
