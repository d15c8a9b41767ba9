"""The rows that a run already holds for a step. They are its own, whatever has become of the saved answers."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import QuerySet

from designer.definition.values import fingerprint
from runs.journal.events import BatchStarted
from runs.journal.records import AnsweredRow
from runs.journal.trace import read_all
from runs.models import Correction, Event, RowRecord, Run
from runs.steps.contract.rows import OwnRow, Version


def rows_of(version: Version) -> QuerySet[RowRecord]:
    return RowRecord.objects.filter(run=version.run, batch=version.span)


def versions_of(run: Run, step_id: str) -> list[Version]:
    """The one that started last comes last."""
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
    """Of the saved result that lists the rows to ask again: by each one's number, the request that it had."""
    return fingerprint(span, "asked again")
