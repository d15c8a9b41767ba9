"""A child for each row of a table, or for each of several documents."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from designer import limits
from designer.definition.account import take_account
from designer.definition.document import AgentDefinition
from designer.definition.steps.run_agent import DOCUMENT, RunAgent, given_by
from designer.definition.values import FileRef, Value, files_in
from designer.errors import UserError
from designer.formats.tables import TableWriter, WrittenTable
from designer.wording import counted
from runs.steps.contract.calls import Returned, Wanted
from runs.steps.contract.context import StepContext
from runs.steps.contract.results import StepResult
from runs.steps.contract.scope import CurrentRow
from runs.steps.contract.texts import plain_text
from runs.steps.file_settings import file_value
from runs.steps.for_each import RowOutcome, for_each_row
from runs.steps.run_agent.forecast import with_estimate
from runs.steps.run_agent.passing import Handover, files_of, values_of
from runs.steps.typed_values import cell_text

_MOST_WARNINGS = 5


async def for_each(step: RunAgent, ctx: StepContext, agent: AgentDefinition) -> StepResult:
    documents = await _documents(step, ctx)
    returned: dict[int, Returned] = {}
    labels: dict[int, str] = {}
    names: Counter[str] = Counter()  # of the children's files
    marks = _marks(documents or [])
    handover = Handover(step, agent)

    async def call_all(rows: Iterable[CurrentRow]) -> None:
        wanted: dict[int, Wanted] = {}
        for row in rows:
            limits.CALLS.check(len(labels) + 1, f"“{step.label}”")
            document = documents[row.number - 1] if documents else None
            labels[row.number] = document.name if document else f"Row {row.number:,}"
            try:
                inputs = await handover.inputs(ctx.for_row(row), document)
            except UserError as error:
                returned[row.number] = Returned(error=str(error))
            else:
                wanted[row.number] = Wanted(inputs, labels[row.number], row.subject)
        returned.update(zip(wanted, await ctx.calls.make(step.callee, list(wanted.values())), strict=True))
        made = {file for child in returned.values() if not child.error for file in files_of(child, agent)}
        names.update(file.name for file in made)

    async def outcome(row: StepContext) -> RowOutcome:
        assert row.row
        if (child := returned[row.row.number]).error:
            return RowOutcome(error=child.error)
        # Children often give files of one name, and a row's cell must say which is its own.
        mark, own = marks.get(row.row.number, f"row {row.row.number}"), {}
        for file in files_of(child, agent):
            name = PurePosixPath(file.name)
            is_shared = names[file.name] > 1
            own[file] = await ctx.save_copy(file, f"{name.stem[:100]} ({mark}){name.suffix}") if is_shared else file
        return RowOutcome([_cell(value, own) for value in values_of(child, agent).values()], files=[*own.values()])

    listing = None if documents is None else await _listing(documents, ctx)
    result = await for_each_row(step, ctx, _columns(agent), outcome, source=listing, ahead=call_all)
    for notice in dict.fromkeys(notice for child in returned.values() for notice in child.notices):
        ctx.notice(notice)
    result = replace(
        result,
        warnings=_warnings(returned, labels, agent),
        unfinished=result.unfinished or any(child.unfinished for child in returned.values()),
    )
    return with_estimate(result, list(returned.values()), ctx) if ctx.options.rehearse else result


async def _documents(step: RunAgent, ctx: StepContext) -> list[FileRef] | None:
    """None if the step goes through a table."""
    value = file_value(ctx, step.for_each)
    return await ctx.unzipped_files(value) if isinstance(value, list) else None


async def _listing(documents: list[FileRef], ctx: StepContext) -> FileRef:
    def write() -> WrittenTable:
        with TableWriter(ctx.scratch_path(".csv"), [DOCUMENT]) as table:
            for document in documents:
                table.write([document.name])
            return table.finish()

    return (await ctx.save_table(await asyncio.to_thread(write), "documents.csv")).file


def _columns(agent: AgentDefinition) -> dict[str, str]:
    gives = take_account(agent).gives
    fields = {name: gives[source].values.get(field) for name, (source, field) in given_by(agent).items()}
    return {name: known.type if known else "" for name, known in fields.items()}


def _marks(documents: list[FileRef]) -> dict[int, str]:
    """By row, the documents' names without their endings, if those tell them all apart."""
    stems = [PurePosixPath(document.name).stem[:60] for document in documents]
    return dict(enumerate(stems, 1)) if len(set(stems)) == len(stems) else {}


def _cell(value: Value, renamed: dict[FileRef, FileRef]) -> str:
    if files := files_in(value):
        return "; ".join(renamed.get(file, file).name for file in files)
    return plain_text(value) if isinstance(value, dict) else cell_text(value)  # type: ignore[arg-type]


def _warnings(returned: dict[int, Returned], labels: dict[int, str], agent: AgentDefinition) -> list[str]:
    warned = [(labels[number], child.warnings) for number, child in sorted(returned.items()) if child.warnings]
    warnings = [f"{label}, in “{agent.name}”: {' '.join(said)}" for label, said in warned[:_MOST_WARNINGS]]
    if more := len(warned[_MOST_WARNINGS:]):
        warnings.append(f"{counted(more, 'more run')} of “{agent.name}” ended with warnings. The trace lists them.")
    return warnings
