"""Each row as it settles: into the live grid, the progress count, and a spool from which the files are written."""

from array import array

from runs.engine.context import StepContext
from runs.engine.results import Row
from runs.steps.batch_transform.items import Outcome
from runs.steps.batch_transform.job import Job
from runs.steps.batch_transform.source import Numbered
from runs.steps.batch_transform.spool import Spool
from runs.steps.typed_values import cell_text


class Ledger:
    def __init__(self, job: Job, total: int, spool: Spool, ctx: StepContext) -> None:
        self._ctx, self._spool, self._total = ctx, spool, total
        self._decimal_comma = job.source.info.decimal_comma
        self._places = array("q", [0]) * (job.source.info.rows + 1)
        self.done = self.failed = self.reused = 0

    def add(self, rows: list[Numbered], outcome: Outcome) -> None:
        lines = [[cell_text(value, self._decimal_comma) for value in line] for line in outcome.lines]
        place = self._spool.add((lines, outcome.error))
        for number, cells in rows:
            self._places[number] = place
            self._ctx.record_row(Row(number, cells, lines, outcome.error, outcome.key, outcome.request, outcome.reused))
        if outcome.warning:
            self._ctx.warn(outcome.warning)
        self.done += len(rows)
        self.failed += len(rows) * bool(outcome.error)
        self.reused += len(rows) * outcome.reused
        self.report()

    def report(self) -> None:
        self._ctx.progress(self.done, self._total, failed=self.failed, reused=self.reused)

    def result_of(self, number: int) -> tuple[list[list[str]], str | None]:
        """The row's new cells, and why it failed."""
        lines, error = self._spool.read(self._places[number])
        return lines, error
