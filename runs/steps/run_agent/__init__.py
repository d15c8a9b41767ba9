"""The `run_agent` step: another agent runs as a child of this run, once or for each row."""

from dataclasses import asdict, replace

from designer.definition.calling import all_steps
from designer.definition.document import AgentDefinition
from designer.definition.steps.run_agent import RunAgent
from designer.definition.values import Value, files_in, fingerprint
from designer.errors import UserError
from designer.wording import clipped
from runs.steps.contract.calls import Wanted
from runs.steps.contract.context import StepContext
from runs.steps.contract.outputs import allows_files
from runs.steps.contract.questions import VERDICTS, Question
from runs.steps.contract.results import StepResult
from runs.steps.contract.runner import Runner
from runs.steps.contract.texts import plain_text
from runs.steps.run_agent.forecast import estimate, with_estimate
from runs.steps.run_agent.passing import Handover, result_of
from runs.steps.run_agent.rows import for_each
from runs.steps.run_agent.tool import tools

_MOST_SHOWN = 2_000  # characters of an input, in an approval


async def run(step: RunAgent, ctx: StepContext) -> StepResult:
    agent = await ctx.calls.agent(step.callee)
    if step.goes_through:
        return await for_each(step, ctx, agent)
    handover = Handover(step, agent)
    inputs = await handover.inputs(ctx)
    if step.tool_of and not await _is_approved(step, ctx, agent, inputs):
        return StepResult(text=f"A person rejected this call, so “{agent.name}” was not run.")
    # A step has one child, whatever its inputs become. A tool has one for each thing that it is asked.
    [returned] = await ctx.calls.make(
        step.callee, [Wanted(inputs, subject=fingerprint(inputs) if step.tool_of else "")]
    )
    if returned.error:
        raise UserError(f"“{agent.name}” failed. {returned.error}")
    for notice in returned.notices:
        ctx.notice(notice)
    result = result_of(returned, agent)
    if not allows_files(ctx.agent.outputs_from(step.id)):  # each file is still there under its output's name
        result = replace(result, files=[])
    if not ctx.options.rehearse:
        return result
    samples = await ctx.samples()
    fed = next((samples[file.id] for file in handover.originals if file.id in samples), None)
    sample = (asdict(fed) if fed else result.sample) if result.table else None
    # Later steps can't look into the child, so to them it is this step that took the sample.
    result = replace(result, sample=sample and sample | {"batch": step.id})
    return with_estimate(result, [returned], ctx, fed)


async def _is_approved(step: RunAgent, ctx: StepContext, agent: AgentDefinition, inputs: dict[str, Value]) -> bool:
    sends = any(inner.has_effects for inner in all_steps(agent))
    if not (sends and step.approve) or ctx.effects.held:
        return True
    lines = [f"{name}: {clipped(plain_text(value), _MOST_SHOWN)}" for name, value in inputs.items()]
    prompt = f"May “{agent.name}” run with these inputs? It sends to other systems."
    shown = {"sending": "\n".join(lines), "rounds_left": 0}
    return (
        await ctx.ask_person(Question(prompt, "approval", list(VERDICTS), files_in(inputs), details=shown)) == "approve"
    )


RUNNER = Runner(RunAgent, run, estimate=estimate, tools=tools)
