"""Fill new columns for every row of a table, or for every document.

`keeping` finds what the run holds already, `feeding` streams the rows, `packing` sizes the requests, `asking` gets them
answered, `ledger` records each row as it settles, and `output` writes the files.
"""

import asyncio
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, replace

from designer.definition.steps.batch_transform import LEARNS_NO_DOCUMENTS, BatchTransform
from designer.definition.values import Value
from designer.errors import UserError
from designer.formats.tables import find_column
from designer.llm.search import require_search
from designer.wording import counted
from runs.journal.events import BatchEstimated, BatchLearned
from runs.steps.batch_transform.announcing import announce
from runs.steps.batch_transform.carrying import carry_corrections
from runs.steps.batch_transform.checked import check_ahead
from runs.steps.batch_transform.comparison import compare_packs
from runs.steps.batch_transform.feeding import Feeder
from runs.steps.batch_transform.forecast import forecast
from runs.steps.batch_transform.job import plan
from runs.steps.batch_transform.keeping import Kept
from runs.steps.batch_transform.layout import split_column
from runs.steps.batch_transform.ledger import Ledger
from runs.steps.batch_transform.output import Output
from runs.steps.batch_transform.rehearsal import estimate_whole, sample
from runs.steps.batch_transform.source import DOCUMENT_HEADER, Numbered, is_documents, open_source, sent_columns
from runs.steps.contract.context import StepContext
from runs.steps.contract.preflight import Ahead
from runs.steps.contract.results import StepResult
from runs.steps.contract.runner import Runner
from runs.steps.learning.wording import in_a_sentence
from runs.steps.spool import Spool
from runs.steps.total_rows import doubts_about_totals


def preflight(step: BatchTransform, ahead: Ahead) -> None:
    if step.web_search:
        require_search(ahead.target(step))
    for column in step.columns:
        for file in ahead.files.find(ahead.value(column.table)) if column.type == "lookup" else ():
            find_column(ahead.files.open_table(file).info.header, column.column, file.name)
    for origin in filter(None, (column.listed_in for column in step.columns)):
        for file in ahead.files.find(ahead.value(origin.table)):
            for name in filter(str.strip, (origin.column, origin.description)):
                find_column(ahead.files.open_table(file).info.header, name, file.name)
    check_ahead(step, ahead)
    value = ahead.value(step.source)
    files = ahead.files.find_unzipped(value)
    # A tool node's agent may still bring the column that `split_by` names.
    splits = bool(step.columns)
    if is_documents(value, files):
        if files and splits:
            split_column(step, DOCUMENT_HEADER, "A table of documents", documents=True)
    elif files:
        header = ahead.files.open_table(files[0]).info.header
        sent_columns(step, header, files[0].name)
        if splits:
            split_column(step, header, files[0].name, documents=False)


async def run(step: BatchTransform, ctx: StepContext) -> StepResult:
    source = await open_source(step, ctx)
    if step.learn and source.table is None:
        raise UserError(LEARNS_NO_DOCUMENTS)
    job = await plan(step, source, ctx)
    output = Output(job, ctx)
    sampled = await asyncio.to_thread(sample, source) if ctx.options.rehearse else None
    total = source.info.rows if sampled is None else len(sampled)

    def rows() -> Iterator[Numbered]:
        return source.rows() if sampled is None else iter(sampled)

    with Spool(ctx.scratch_path()) as spool, closing(Kept(job, ctx)) as kept:
        await kept.load()
        await announce(job, total, ctx)
        await carry_corrections(job, rows(), ctx)
        ledger = Ledger(job, total, await ctx.rows.corrections(), kept.again, spool, ctx)
        ledger.report()
        account = None
        if step.learn and sampled is None:
            from runs.steps.batch_transform.learning import learn

            account = await learn(job, ledger, kept, ctx)
        else:
            await (feeder := Feeder(job, ctx, ledger, kept)).feed(rows())
            feeder.note_smaller_packs()
        kept.finish()
        if ledger.done != total:
            raise UserError(f"{source.name} gave {ledger.done:,} rows where {total:,} were counted. Upload it again.")
        if ledger.reused:
            ctx.note(f"Reused earlier answers for {counted(ledger.reused, 'row')}.", reused=ledger.reused)
        result = await output.write(rows(), ledger)
    if account:
        ctx.emit(BatchLearned(account=account, is_call=bool(step.tool_of)))
        result = _with_learned(result, account["rows"], account["asked"], account["audited"], account["agreement"])
        return replace(result, text=f"{result.text} {in_a_sentence(account)}")
    if sampled is None:
        return result
    if step.learn:  # a rehearsal's sample is too small to learn from
        result = _with_learned(result, 0, total - ledger.failed, 0, 1 - ledger.failed / (total or 1))
    estimate, handed_on = await estimate_whole(job, sampled, feeder.asker, ledger.reused, ctx)
    if ctx.options.compare_packs and job.of_documents:
        estimate["caveats"].append(
            f"“{step.label}” has no pack sizes to compare: each document is a request of its own."
        )
    elif ctx.options.compare_packs and sampled:
        estimate["agreement"] = await compare_packs(job, sampled, ctx)
    ctx.emit(BatchEstimated(estimate=estimate))
    sampling = f" This was a rehearsal, on {total:,} of {counted(estimate['rows'], 'row')}."
    return replace(result, text=result.text + sampling, estimate=estimate, sample=asdict(handed_on))


def _with_learned(result: StepResult, rows: int, asked: int, audited: int, agreement: float) -> StepResult:
    learned: Value = {"rows": rows, "asked": asked, "audited": audited, "agreement": agreement}
    return replace(result, data=result.data | {"learned": learned})


RUNNER = Runner(BatchTransform, run, preflight=preflight, estimate=forecast, doubts=doubts_about_totals)
