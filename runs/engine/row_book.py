"""A step's row bookkeeping, on the run's journal and database."""

from collections.abc import AsyncIterator, Mapping

from designer.definition.base import Step
from runs.engine.corrections import corrected_in_other_versions, corrections_of, supersede
from runs.engine.own_rows import as_given, asked_again_key, rows_of, versions_of
from runs.journal.database import query
from runs.journal.journal import Journal
from runs.journal.records import AnsweredRow
from runs.models import Run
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
        await query(lambda: supersede(self._run, self._step.id, self._key, places))

    async def versions(self) -> list[Version]:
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
