"""Records each finished row in the live grid, the progress count, and the spool file that outputs are written from."""

from array import array
from typing import TypeAlias

from designer.definition.columns import LEARNED, MODEL
from runs.journal.records import AnsweredRow
from runs.steps.batch_transform.items import Outcome
from runs.steps.batch_transform.job import Job
from runs.steps.batch_transform.layout import positions
from runs.steps.batch_transform.source import Numbered
from runs.steps.contract.context import StepContext
from runs.steps.contract.rows import Corrections, with_corrections
from runs.steps.spool import Spool
from runs.steps.typed_values import cell_text

Result: TypeAlias = tuple[list[list[str]], str | None]  # a row's new cells, and why it failed


class Ledger:
    def __init__(
        self, job: Job, total: int, corrections: Corrections, again: dict[int, str], spool: Spool, ctx: StepContext
    ) -> None:
        """`again` holds the rows that are asked again, with each one's previous request."""
        self._again = again
        self._job, self._total, self._corrections, self._spool, self._ctx = job, total, corrections, spool, ctx
        self._places = array("q", [0]) * (job.source.info.rows + 1)
        self.done = self.failed = self.reused = 0
        self.is_quiet = False  # while other work reports the step's progress

    def filled_by_hand(self, number: int) -> bool:
        """Whether corrections fill all of the row's required cells, so that it needs no request."""
        if number not in self._corrections:
            return False
        step = self._job.step
        places = zip(step.columns, positions(step, documents=self._job.of_documents), strict=True)
        return all((0, place) in self._corrections[number] for column, place in places if not column.optional)

    def add(self, rows: list[Numbered], outcome: Outcome) -> None:
        comma = self._job.source.info.decimal_comma
        given = [[cell_text(value, comma) for value in line] for line in outcome.lines], outcome.error
        for line in given[0] if self._job.step.learn else ():
            line.append(LEARNED if outcome.learned else MODEL)
        source = outcome.key, outcome.request, outcome.reused, outcome.warning if self._job.of_documents else None
        for number, cells in rows:
            if number in self._again:
                self._drop_corrections(number, outcome)
            lines, error = self._corrected(number, given) if number in self._corrections else given
            self._places[number] = self._spool.add((lines, error))
            self._ctx.rows.record(AnsweredRow(number, cells, lines, error, *source))
            self.failed += error is not None
        if outcome.warning:
            self._ctx.warn(outcome.warning)
        self.done += len(rows)
        self.reused += len(rows) * outcome.reused
        self.report()

    def report(self) -> None:
        if not self.is_quiet:
            self._ctx.progress(self.done, self._total, failed=self.failed, reused=self.reused)

    def result_of(self, number: int) -> Result:
        result: Result = self._spool.read(self._places[number])
        return result

    def _drop_corrections(self, number: int, outcome: Outcome) -> None:
        """A row that was asked again loses its corrections only if it got a new answer."""
        if not (outcome.error or outcome.learned or (outcome.request and outcome.request == self._again[number])):
            self._corrections.pop(number, None)
            self._ctx.rows.drop_corrections(number)

    def _corrected(self, number: int, given: Result) -> Result:
        if given[1] and not self.filled_by_hand(number):
            return given
        return with_corrections(given[0], self._corrections[number], self._job.new_columns), None
