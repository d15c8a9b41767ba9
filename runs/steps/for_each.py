"""Doing a step's work for each row of a table. designer/definition/for_each.py is the settings' side of it.

    async def work(row: StepContext) -> RowOutcome:
        return RowOutcome([row.value(step.greeting)])  # here {{row.COLUMN}} is a cell

    return await for_each_row(step, ctx, {"greeting": "text"}, work)

A UserError from `work` fails its row, which keeps its place and is listed in a second file. GiveUp fails the step. A
finished row is not done again after a restart or a resume. A rehearsal does a sample: give the Runner `estimate_rows`.
A step with effects sends through `row.effects`, and turns the receipt into `outcome_of(receipt, cells)`.
"""

import asyncio
import random
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from pathlib import PurePosixPath
from time import monotonic

from designer.definition.account import take_account
from designer.definition.base import Step
from designer.definition.for_each import ForEachStep
from designer.definition.reviews import reviews_behind
from designer.definition.values import FileRef, decode, encode, fingerprint
from designer.errors import UserError
from designer.formats.names import safe_name
from designer.formats.tables import Table, TableWriter, WrittenTable, find_column, new_column_names
from designer.formats.tables.columns import folded
from designer.wording import counted
from runs.shapes import BatchEstimate
from runs.steps.contract.context import StepContext
from runs.steps.contract.effects import Deferred, Receipt
from runs.steps.contract.forecasts import Forecast, Rehearsed
from runs.steps.contract.results import StepResult
from runs.steps.contract.samples import Sample
from runs.steps.contract.scope import CurrentRow
from runs.steps.file_settings import file_value
from runs.steps.rejected_rows import decisions_to_heed
from runs.steps.spool import Spool
from runs.steps.total_rows import warn_of_totals

SAMPLE_ROWS = 20
_MOST_LISTED = 20


class GiveUp(UserError):
    """No row can succeed. Those under way finish, and the step fails with this reason."""


@dataclass(frozen=True)
class RowOutcome:
    cells: list[str] = field(default_factory=list)  # the new ones. Any that are left out are empty
    error: str = ""  # why the row failed
    files: list[FileRef] = field(default_factory=list)  # delivered with the table, as `parts`
    receipt: str = ""  # the status of its send, if it made one


Ahead = Callable[[Iterable[CurrentRow]], Awaitable[None]]
Work = Callable[[StepContext], Awaitable[RowOutcome]]


def outcome_of(receipt: Receipt, cells: list[str], error: str = "") -> RowOutcome:
    """`error` says what is wrong with an answer that came."""
    if receipt.status == "unknown":
        error = f"It is unknown whether this arrived. {receipt.message}"
    elif receipt.status in ("unsent", "rejected"):
        error = receipt.message
    return RowOutcome(cells, error, receipt=receipt.status)


def estimate_rows(step: Step, rehearsed: Rehearsed) -> Forecast:
    estimates = rehearsed.estimates.values()
    caveats = [caveat for estimate in estimates for caveat in estimate["caveats"]]
    return Forecast(caveats=caveats, seconds=sum(estimate["seconds"] for estimate in estimates))


async def for_each_row(
    step: ForEachStep,
    ctx: StepContext,
    columns: Mapping[str, str],
    work: Work,
    *,
    at_once: int = 4,
    source: FileRef | None = None,
    ahead: Ahead | None = None,
) -> StepResult:
    """`columns` are the new ones, each with its type or "". The result has a table, `rows`, `failed`, any `parts`.

    `source` is a table in place of the step's own. `ahead` is given all the rows before `work` gets any.
    """
    files = [source] if source else await ctx.files(file_value(ctx, step.for_each))
    if len(files) != 1:
        raise UserError(f"“{step.label}” goes through one table, but {step.for_each} is {counted(len(files), 'file')}.")
    table, began = await ctx.open_table(files[0]), monotonic()
    await warn_of_totals(step, table, ctx)
    fed = (await ctx.samples()).get(files[0].id)
    numbers = _sample(table.info.rows) if ctx.options.rehearse and not fed else range(1, table.info.rows + 1)
    with Spool(ctx.scratch_path()) as spool:
        job = _Job(step, ctx, table, numbers, work, spool)
        if ahead:
            await ahead(job.rows())
        await job.do_all(at_once)
        result = await job.write(columns)
    if not ctx.options.rehearse:
        return result
    growth = table.info.rows / len(numbers) if numbers else 1
    sample = replace(fed, batch=step.id) if fed else Sample(step.id, growth, 1, False, growth, 0)
    estimate = _estimate(step, len(numbers), sample.growth, monotonic() - began, None if fed else fingerprint(files))
    return replace(result, sample=asdict(sample), estimate=estimate)


def _sample(rows: int) -> set[int]:
    """Spread over the file, and always the same."""
    count, dice = min(SAMPLE_ROWS, rows), random.Random(0)
    edges = [rows * part // count for part in range(count + 1)] if count else []
    return {dice.randrange(start, end) + 1 for start, end in pairwise(edges)}


def _estimate(step: Step, done: int, growth: float, seconds: float, source: str | None) -> BatchEstimate:
    rows = round(done * growth)
    held = f"“{step.label}” sent nothing in the rehearsal. In the whole job it will send for about {rows:,} rows."
    return BatchEstimate(
        rows=rows,
        tokens=0,
        cost=0,
        seconds=round(seconds * growth, 1),
        requests=0,
        sample_rows=done,
        remaining_tokens=0,
        remaining_cost=0,
        caveats=[held] if step.has_effects else [],
        distinct_rows=rows,
        sample_distinct_rows=done,
        remaining_rows=rows,
        remaining_requests=0,
        growth=growth,
        source=source,
    )


class _Job:
    def __init__(
        self, step: ForEachStep, ctx: StepContext, table: Table, numbers: set[int] | range, work: Work, spool: Spool
    ) -> None:
        self._step, self._ctx, self._table, self._numbers, self._work = step, ctx, table, numbers, work
        self._spool = spool
        self._named = {cell.part: find_column(table.info.header, cell.part, table.name) for cell in step.cells()}
        # The journal of effects, or the children, remember what was done, and must see every row.
        self._remembers = not (step.has_effects or step.callee)
        self._lasting = [] if self._remembers else self._lasting_columns()
        self._places: dict[int, int] = {}  # of each finished row's outcome, in the spool
        self._decisions = self._decision_columns() if step.may_send else []
        self._failed = 0
        self._may_retry = False
        self._receipts: Counter[str] = Counter()
        self._changed: list[int] = []
        self._stopped_by: Exception | None = None

    def _lasting_columns(self) -> list[int]:
        """Those that no step wrote and no review names to edit. A correction or a second try leaves them alone."""
        account = take_account(self._ctx.agent)
        reviews = {review.step.id for review in reviews_behind(account, self._step.for_each)}
        columns = [column for column in account.table(self._step.for_each).columns if column.is_made_by_a_step]
        edited = [use for use in account.uses if use.place[1] in reviews]
        written = {folded(each.name) for each in columns} | {folded(use.name) for use in edited}
        # The agent alone can't tell that a step wrote NAME_2, because the file had a NAME.
        names = ({label, re.sub(r"_\d+$", "", label)} for label in map(folded, self._table.labels))
        return [at for at, either in enumerate(names) if not either & written]

    def _decision_columns(self) -> list[int]:
        return decisions_to_heed(take_account(self._ctx.agent), self._step.for_each, self._table, self._named.values())

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        with closing(self._table.rows()) as rows:
            yield from (row for row in enumerate(rows, 1) if row[0] in self._numbers)

    def _row(self, number: int, cells: list[str]) -> CurrentRow:
        named = {name: str(cells[at]) for name, at in self._named.items()}
        return CurrentRow(number, named, fingerprint([cells[at] for at in self._lasting]))

    def rows(self) -> Iterator[CurrentRow]:
        """Without those that a reviewer rejected."""
        return (self._row(number, cells) for number, cells in self._rows() if not self._is_rejected(cells))

    def _is_rejected(self, cells: list[str]) -> bool:
        return any(cells[at] == "reject" for at in self._decisions)

    async def do_all(self, at_once: int) -> None:
        self._ctx.progress(0, len(self._numbers), failed=0)
        for _ in ("every row", "those that were deferred"):
            if len(self._places) < len(self._numbers):
                left = (row for row in self._rows() if row[0] not in self._places)
                async with asyncio.TaskGroup() as tasks:
                    for _ in range(at_once):
                        tasks.create_task(self._do(left))
            if self._stopped_by:
                raise self._stopped_by
            self._ctx.effects.end_deferring()

    async def _do(self, rows: Iterable[tuple[int, list[str]]]) -> None:
        for number, cells in rows:
            if self._stopped_by:
                return
            try:
                outcome = await self._outcome(number, cells)
            except Deferred:
                continue
            except Exception as error:  # raised later, since now it would cut off the other rows' sends
                self._stopped_by = self._stopped_by or error
                return
            self._places[number] = self._spool.add(outcome)
            self._failed += bool(outcome.error)
            self._may_retry |= bool(outcome.error) and outcome.receipt in ("", "unsent")
            self._receipts[outcome.receipt] += 1
            self._changed += [number] if outcome.receipt == "changed" else []
            self._ctx.progress(len(self._places), len(self._numbers), failed=self._failed)
            await asyncio.sleep(0)

    async def _outcome(self, number: int, cells: list[str]) -> RowOutcome:
        if self._is_rejected(cells):
            return RowOutcome(receipt="rejected")
        ctx, remembers = self._ctx, self._remembers
        if remembers and (saved := await ctx.recall("row", number)):
            return RowOutcome(saved["cells"], files=decode(saved["files"]))
        try:
            outcome = await self._work(ctx.for_row(self._row(number, cells)))
        except GiveUp:
            raise
        except UserError as error:
            return RowOutcome(error=str(error))
        if remembers and not outcome.error:
            ctx.remember({"cells": outcome.cells, "files": encode(outcome.files)}, "row", number)
        return outcome

    async def write(self, columns: Mapping[str, str]) -> StepResult:
        ctx, info, total, failed = self._ctx, self._table.info, len(self._numbers), self._failed
        names = new_column_names(info.header, columns)
        for wanted, name in zip(columns, names, strict=True):
            if name != wanted:
                ctx.note(f"The table has a column “{wanted}” already, so the new one is named “{name}”.")
        written, failures, parts, first_failure = await asyncio.to_thread(self._write_rows, names)
        if failed and failed == total and not self._receipts["unknown"]:
            raise UserError(f"Every row failed. {first_failure}")
        stem = safe_name(f"{PurePosixPath(self._table.name).stem[:60]}-{self._step.id[:40]}")
        typed = {name: type for name, type in zip(names, columns.values(), strict=True) if type}
        table = await ctx.save_table(written, f"{stem}.csv", info.types | typed)
        listed = [(await ctx.save_table(failures, f"{stem}-failed.csv")).file] if failed else []
        text = f"Wrote {table.file.name}: {counted(total, 'row')}."
        if held := self._receipts["held"]:
            text += f" Nothing was sent. The trace shows the {counted(held, 'send')} that a real run would make."
        if self._decisions and (rejected := self._receipts["rejected"]):
            ctx.notice(f"“{self._step.label}” sent nothing for the {counted(rejected, 'row')} rejected in the review.")
        if failed:
            text += f" {counted(failed, 'row')} failed: see {listed[0].name}."
            are = "is" if failed == 1 else "are"
            ctx.warn(
                f"{failed:,} of {counted(total, 'row')} failed, and {are} listed in {listed[0].name}. {first_failure}"
            )
        self._warn_of_changes()
        return StepResult(
            text=text,
            files=[table.file, *listed, *parts],
            table=table,
            data={"rows": total, "failed": failed} | ({"parts": list(parts)} if parts else {}),
            failure_files=listed,
            unfinished=self._may_retry,
        )

    def _warn_of_changes(self) -> None:
        if changed := sorted(self._changed):
            numbers = ", ".join(map(str, changed[:_MOST_LISTED])) + (", …" if changed[_MOST_LISTED:] else "")
            self._ctx.warn(
                f"{counted(len(changed), 'row')} changed after “{self._step.label}” had sent, and nothing is sent "
                f"twice. Make the change in the other system too: row {numbers}."
            )

    def _write_rows(self, names: list[str]) -> tuple[WrittenTable, WrittenTable, list[FileRef], str]:
        old, first_failure = self._table.info.header, ""
        parts: list[FileRef] = []

        def writer(new: list[str]) -> TableWriter:
            return TableWriter(self._ctx.scratch_path(".csv"), [*old, *new], like=self._table.info, new_from=len(old))

        with writer(names) as table, writer(new_column_names(old, ["row", "reason"])) as failures:
            for number, cells in self._rows():
                outcome: RowOutcome = self._spool.read(self._places[number])
                table.write([*cells, *outcome.cells, *[""] * (len(names) - len(outcome.cells))])
                parts += outcome.files
                if outcome.error:
                    failures.write([*cells, str(number), outcome.error])
                    first_failure = first_failure or f"Row {number:,}: {outcome.error}"
            return table.finish(), failures.finish(), parts, first_failure
