"""Writing a batch's files: every row in order, the failed rows with their reasons, and a file for each split value."""

import asyncio
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from designer.definition.values import FileRef, TableRef
from designer.errors import UserError
from designer.formats.names import name_part, safe_name, unused_name
from designer.formats.tables import TableWriter, WrittenTable, column_labels, new_column_names, write_xlsx
from designer.formats.writers.reopening import check_opens
from designer.limits import PARTS
from designer.wording import counted
from runs.steps.batch_transform.job import Job
from runs.steps.batch_transform.layout import split_column
from runs.steps.batch_transform.ledger import Ledger
from runs.steps.batch_transform.source import Numbered
from runs.steps.contract.context import StepContext
from runs.steps.contract.results import StepResult
from runs.steps.file_settings import file_name
from runs.steps.spool import Spool

_MOST_NAMED = 10


@dataclass
class _Written:
    table: WrittenTable
    failures: WrittenTable
    inputs: int
    first_failure: str
    parts: dict[str, "array[int]"] = field(default_factory=dict)  # each value's places in the spool


class Output:
    def __init__(self, job: Job, ctx: StepContext) -> None:
        self._job, self._ctx, self._old = job, ctx, job.source.info.header
        self._header = [*self._old, *(column.name for column in job.new_columns)]
        known = job.source.info.types | {column.name: column.type for column in job.new_columns}
        self._types: dict[str, str] = {name: known[name] for name in column_labels(self._header) if name in known}
        self._split = split_column(job.step, self._old, job.source.name, documents=job.of_documents)
        self._most_parts = PARTS.value
        wanted = file_name(ctx, job.step.file_name).strip()
        name = safe_name(wanted or f"{_clipped(PurePosixPath(job.source.name).stem, 80)}-{job.step.id}.csv")
        suffix = PurePosixPath(name).suffix
        # Short enough that a suffix can be added without being truncated.
        self._stem = _clipped(name.removesuffix(suffix) if suffix.lower() in (".csv", ".xlsx") else name, 110)
        self._excel = suffix.lower() == ".xlsx"

    async def write(self, rows: Iterator[Numbered], ledger: Ledger) -> StepResult:
        ctx = self._ctx
        with Spool(ctx.scratch_path()) as spool:
            written = await asyncio.to_thread(self._write_rows, rows, ledger, spool)
            failed = written.failures.info.rows
            if failed and failed == written.inputs:
                raise UserError(f"Every row failed. {written.first_failure}")
            table = await ctx.save_table(written.table, f"{self._stem}.csv", self._types)
            main = await self._as_workbook(written.table, self._stem) or table.file
            failures = [(await ctx.save_table(written.failures, f"{self._stem}-failed.csv")).file] if failed else []
            parts = await self._write_parts(written.parts, spool)
        if guarded := written.table.guarded:
            message = f"Put ' before {counted(guarded, 'cell')} that a spreadsheet would take for a formula."
            ctx.note(message, guarded=guarded)
        if failed:
            ctx.warn(
                f"{failed:,} of {counted(written.inputs, 'row')} failed, and {'is' if failed == 1 else 'are'} listed "
                f"in {failures[0].name}. {written.first_failure}"
            )
        return StepResult(
            text=_sentence(main, table, failed, failures, parts),
            files=[main, *failures, *parts],
            table=table,
            data={"rows": table.rows, "failed": failed} | ({} if self._split is None else {"parts": list(parts)}),
            failure_files=failures,
            unfinished=failed > 0,
        )

    def _writer(self, header: list[str]) -> TableWriter:
        path, job = self._ctx.scratch_path(".csv"), self._job
        return TableWriter(path, header, like=job.source.info, new_from=len(self._old), guard=job.step.escape_formulas)

    def _write_rows(self, rows: Iterable[Numbered], ledger: Ledger, spool: Spool) -> _Written:
        width, inputs, first_failure = len(self._job.new_columns), 0, ""
        parts: dict[str, array[int]] = {}
        failure_header = [*self._old, *new_column_names(self._old, ["row", "reason"])]
        with self._writer(self._header) as table, self._writer(failure_header) as failures:
            for number, cells in rows:
                inputs += 1
                lines, error = ledger.result_of(number)
                if error:
                    failures.write([*cells, str(number), error])
                    first_failure = first_failure or f"Row {number:,}: {error}"
                for new in lines or [[""] * width]:
                    table.write(row := cells + new)
                    # A failed row has no new value to be filed under.
                    if self._split is not None and not (error and self._split >= len(cells)):
                        self._file_under_values(row, self._split, parts, spool)
            return _Written(table.finish(), failures.finish(), inputs, first_failure, parts)

    def _file_under_values(self, row: list[str], column: int, parts: dict[str, "array[int]"], spool: Spool) -> None:
        if len(parts) <= self._most_parts:
            several = self._types.get(self._header[column]) == "multi_choice"
            place = spool.add(row)
            for value in dict.fromkeys(row[column].split("; ")) if several else [row[column]]:
                parts.setdefault(value, array("q")).append(place)

    async def _write_parts(self, parts: dict[str, "array[int]"], spool: Spool) -> list[FileRef]:
        """Written one at a time, so that many split values can't exhaust the file handles."""
        if len(parts) > self._most_parts:
            self._ctx.warn(f"The table was not split. {PARTS.exceeded(f'Splitting by {self._job.step.split_by}')}")
            return []

        def write(places: Iterable[int]) -> WrittenTable:
            with self._writer(self._header) as writer:
                for place in places:
                    writer.write(spool.read(place))
                return writer.finish()

        files, taken = [], {f"{self._stem}-failed.csv".casefold()}
        for value, places in parts.items():
            label = _clipped(name_part(value), 60) or "blank"
            name = unused_name(safe_name(f"{self._stem}-{label}.csv"), taken)
            taken.add(name.casefold())
            written = await asyncio.to_thread(write, places)
            workbook = await self._as_workbook(written, name.removesuffix(".csv"))
            files.append(workbook or (await self._ctx.save_table(written, name)).file)
        return files

    async def _as_workbook(self, written: WrittenTable, stem: str) -> FileRef | None:
        if not self._excel:
            return None
        path, info = self._ctx.scratch_path(".xlsx"), written.info
        rows = written.opened(stem).rows()
        try:
            await asyncio.to_thread(
                write_xlsx, path, info.header, rows, types=self._types, decimal_comma=info.decimal_comma
            )
            await asyncio.to_thread(check_opens, path, f"{stem}.xlsx")
        except UserError as error:
            self._ctx.warn(f"{stem}.csv was written in place of {stem}.xlsx. {error}")
            return None
        return await self._ctx.save_file(path, f"{stem}.xlsx")


def _clipped(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")


def _sentence(main: FileRef, table: TableRef, failed: int, failures: list[FileRef], parts: list[FileRef]) -> str:
    text = f"Wrote {main.name}: {counted(table.rows, 'row')}."
    if failed:
        text += f" {counted(failed, 'row')} failed: see {failures[0].name}."
    if parts:
        more = f" and {len(parts) - _MOST_NAMED:,} more" if len(parts) > _MOST_NAMED else ""
        text += f" Split into {counted(len(parts), 'file')}: {', '.join(p.name for p in parts[:_MOST_NAMED])}{more}."
    return text
