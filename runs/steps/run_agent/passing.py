"""What goes to a called agent, and what comes back."""

from designer.definition.document import AgentDefinition, Output
from designer.definition.references import ROW, Reference, sole_reference
from designer.definition.steps.run_agent import DOCUMENT, RunAgent, given_by
from designer.definition.values import FileRef, Value, files_in
from runs.steps.contract.calls import Returned
from runs.steps.contract.context import StepContext
from runs.steps.contract.results import StepResult
from runs.steps.contract.texts import whole_text
from runs.steps.file_settings import file_value


async def inputs_for(
    step: RunAgent, ctx: StepContext, agent: AgentDefinition, document: FileRef | None = None
) -> dict[str, Value]:
    """`document` is the row's, where the step goes through documents."""
    inputs: dict[str, Value] = {}
    for name, setting in step.filled_inputs.items():
        item = agent.inputs_by_name.get(name)
        is_document = isinstance(setting, str) and sole_reference(setting) == Reference(ROW, DOCUMENT)
        if item and item.holds_files:
            named = setting if isinstance(setting, list) else str(setting)
            inputs[name] = [*await ctx.files(document if document and is_document else file_value(ctx, named))]
        elif item and item.type == "text" and isinstance(setting, str):
            inputs[name] = await whole_text(ctx, [document] if document and is_document else ctx.pieces(setting))
        else:
            inputs[name] = ctx.value(setting)
    return inputs


def _delivered(returned: Returned, agent: AgentDefinition) -> list[tuple[Output, StepResult]]:
    return [(each, returned.results[each.source]) for each in agent.outputs if each.name in returned.delivered]


def values_of(returned: Returned, agent: AgentDefinition) -> dict[str, Value]:
    """By the names of `given_by`. What the child's path did not deliver is empty."""
    values: dict[str, Value] = dict.fromkeys(given_by(agent))
    for name, (source, field) in given_by(agent).items():
        if field and source in returned.results:
            values[name] = returned.results[source].data.get(field)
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
