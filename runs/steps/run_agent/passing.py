"""What goes to a called agent, and what comes back."""

import asyncio
from dataclasses import dataclass, field, replace

from designer.definition.account import take_account
from designer.definition.document import AgentDefinition, Output
from designer.definition.references import ROW, Reference, sole_reference
from designer.definition.reviews import senders_heeding
from designer.definition.steps.run_agent import DOCUMENT, RunAgent, given_by
from designer.definition.values import FileRef, TableRef, Value, files_in
from designer.wording import counted
from runs.steps.contract.calls import Returned
from runs.steps.contract.context import StepContext
from runs.steps.contract.results import StepResult
from runs.steps.contract.texts import whole_text
from runs.steps.file_settings import file_value
from runs.steps.rejected_rows import as_reviewed


@dataclass
class Handover:
    """One for all the calls of a step. An agent that sends can't tell rejected rows from others, so it gets none."""

    step: RunAgent
    agent: AgentDefinition
    _handed: dict[tuple[str, FileRef], FileRef] = field(default_factory=dict)

    @property
    def originals(self) -> list[FileRef]:
        """The files that the inputs named, with their rejected rows."""
        return [file for _, file in self._handed]

    async def inputs(self, ctx: StepContext, document: FileRef | None = None) -> dict[str, Value]:
        """`document` is the row's, where the step goes through documents."""
        inputs: dict[str, Value] = {}
        for name, setting in self.step.filled_inputs.items():
            item = self.agent.inputs_by_name.get(name)
            is_document = isinstance(setting, str) and sole_reference(setting) == Reference(ROW, DOCUMENT)
            if item and item.holds_files:
                named = setting if isinstance(setting, list) else str(setting)
                files = await ctx.files(document if document and is_document else file_value(ctx, named))
                inputs[name] = [await self._hand(ctx, name, file) for file in files]
            elif item and item.type == "text" and isinstance(setting, str):
                pieces: list[Value] = [document] if document and is_document else ctx.pieces(setting)
                handed: list[Value] = [
                    await self._hand(ctx, name, files_in(piece)[0]) if isinstance(piece, FileRef | TableRef) else piece
                    for piece in pieces
                ]
                inputs[name] = await whole_text(ctx, handed)
            else:
                inputs[name] = ctx.value(setting)
        return inputs

    async def _hand(self, ctx: StepContext, name: str, file: FileRef) -> FileRef:
        if (name, file) not in self._handed:
            self._handed[name, file] = await self._without_rejected_rows(ctx, name, file)
        return self._handed[name, file]

    async def _without_rejected_rows(self, ctx: StepContext, name: str, file: FileRef) -> FileRef:
        if not (self.step.may_send and (reviewed := await as_reviewed(ctx, file))):
            return file
        table, inner = reviewed.table, take_account(self.agent)
        heeding = {at: senders_heeding(inner, table.labels[at], name) for at in reviewed.decisions}
        reviewed = replace(reviewed, decisions=[at for at, each in heeding.items() if each and not any(each)])
        if not (rejected := await asyncio.to_thread(reviewed.count_rejected)):
            return file
        ctx.notice(
            f"“{self.agent.name}” sends to other systems, so it got {file.name} without the "
            f"{counted(rejected, 'row')} rejected in the review."
        )
        written = await asyncio.to_thread(reviewed.write_approved, ctx.scratch_path(".csv"))
        return (await ctx.save_table(written, file.name, table.info.types)).file


def _delivered(returned: Returned, agent: AgentDefinition) -> list[tuple[Output, StepResult]]:
    return [(each, returned.results[each.source]) for each in agent.outputs if each.name in returned.delivered]


def values_of(returned: Returned, agent: AgentDefinition) -> dict[str, Value]:
    """By the names of `given_by`. What the child's path did not deliver is empty."""
    values: dict[str, Value] = dict.fromkeys(given_by(agent))
    for name, (source, part) in given_by(agent).items():
        if part and source in returned.results:
            values[name] = returned.results[source].data.get(part)
    for output, result in _delivered(returned, agent):
        files: Value = result.files[0] if len(result.files) == 1 else [*result.files]
        values[output.name] = {"text": result.text, "file": files, "table": result.table}[output.format]
    return values


def files_of(returned: Returned, agent: AgentDefinition) -> list[FileRef]:
    made = (
        each.files if output.format == "file" else each.table
        for output, each in _delivered(returned, agent)
        if output.format != "text"
    )
    return list(dict.fromkeys(files_in(list(made))))


def result_of(returned: Returned, agent: AgentDefinition) -> StepResult:
    delivered = _delivered(returned, agent)
    written = [(output, result) for output, result in delivered if output.format == "text"] or delivered
    texts = {result.text: output.name for output, result in written}
    tabled = [
        result for kind in ("table", "file") for output, result in delivered if output.format == kind and result.table
    ]
    return StepResult(
        text=next(iter(texts)) if len(texts) == 1 else "\n\n".join(f"{name}: {text}" for text, name in texts.items()),
        files=files_of(returned, agent),
        table=tabled[0].table if tabled else None,
        data=values_of(returned, agent),
        warnings=[f"In “{agent.name}”: {warning}" for warning in returned.warnings],
        failure_files=list(dict.fromkeys(file for _, result in delivered for file in result.failure_files)),
        unfinished=returned.unfinished,
        excused=bool(returned.warnings) and len(delivered) < len(agent.outputs),
        rejected=returned.rejected,
        sample=next((result.sample for result in tabled[:1]), None),
    )
