"""Builds a run's outputs and warnings. Work that lacks a required approval is a draft, and is not delivered."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from designer.definition.base import Caution, Step
from designer.definition.checker import cautions_with_files
from designer.definition.document import AgentDefinition, Output
from designer.definition.values import FileRef, public
from runs.engine.preflight import Preflight
from runs.engine.state import RunState
from runs.models import Run
from runs.shapes import RunOutput
from runs.steps.contract.outputs import mismatch
from runs.steps.contract.results import StepResult

_REACHED = ("completed", "failed")


class Draft(NamedTuple):
    state: Literal["rejected", "unreviewed"]
    question: str


def drafts_in(
    agent: AgentDefinition, results: Mapping[str, StepResult], statuses: Mapping[str, str]
) -> dict[str, Draft]:
    """The drafts, by step: results that were not approved, and results made from them without checking the verdict."""
    drafts: dict[str, Draft] = {}
    for question in agent.flow:
        reviewed = question.reviews
        verdict = results[question.id].answer if question.id in results else None
        if reviewed not in results or verdict == "approve" or statuses.get(question.id) == "skipped":
            continue
        made_of_it = {reviewed}
        for step_id in results:  # in dependency order
            heeds_verdict = any(question.id in _used_by(agent, each) for each in (step_id, *agent.upstream(step_id)))
            if made_of_it & _used_by(agent, step_id) and not heeds_verdict and step_id != question.id:
                made_of_it.add(step_id)
        draft = Draft("rejected" if verdict else "unreviewed", question.id)
        drafts |= {step_id: draft for step_id in made_of_it if verdict or step_id not in drafts}
    return drafts


def with_drafts_marked(run: Run) -> list[RunOutput]:
    """The outputs of a settled run. The first release stored drafts as delivered, whether approved or not."""
    agent = run.definition
    if run.is_active or not any(step.reviews for step in agent.flow) or any("draft" in each for each in run.outputs):
        return list(run.outputs)
    verdicts = {answer.step: answer.value for answer in run.answers.order_by("pk")}
    done = [step.id for step in agent.flow if run.steps.get(step.id) == "completed"]
    in_order = sorted(done, key=lambda step_id: len(agent.upstream(step_id)))
    drafts = drafts_in(agent, {each: StepResult(answer=verdicts.get(each)) for each in in_order}, run.steps)
    return [
        each | {"delivered": False, "draft": drafts[each["step"]].state}
        if each["step"] in drafts and not each.get("outdated")
        else each
        for each in run.outputs
    ]


def unheeded_rejection(agent: AgentDefinition, results: Mapping[str, StepResult], step_id: str) -> Step | None:
    """A rejected approval before this step, unless this step or one in between refers to the verdict."""
    before = agent.upstream(step_id)
    heeded = {name for each in (step_id, *before) for name in _used_by(agent, each)}
    for step in (step for step in agent.flow if step.id in before - heeded and step.id in results):
        if step.question and step.question.answer == "approval" and results[step.id].answer == "reject":
            return step
    # A called agent gives no verdict to refer to, only an empty output, which a branch can test.
    branches = (each for each in before if each in results and "path" in results[each].data)
    untested = before - {name for each in branches for name in _used_by(agent, each)}
    return next(
        (step for step in agent.flow if step.id in untested and step.id in results and results[step.id].rejected), None
    )


def _used_by(agent: AgentDefinition, step_id: str) -> set[str]:
    steps = [agent.steps_by_id[step_id], *agent.tools_of(step_id)]
    return {found.name for step in steps for found in step.references()}


def _files(output: Output, result: StepResult) -> list[FileRef]:
    if output.format == "table":
        return [result.table.file, *result.failure_files] if result.table else []
    return result.files if output.format == "file" else []


def deliver(run: Run, agent: AgentDefinition, results: dict[str, StepResult]) -> list[RunOutput]:
    """The outputs whose step ran.

    A draft, or an output that a step reported it could not make, is marked as not delivered. If a step must run again
    and has not finished, its previous output stays, marked as outdated.
    """
    drafts = drafts_in(agent, results, run.steps)
    earlier = {output["name"]: output for output in run.outputs if output["delivered"]}
    outputs = []
    for output in agent.outputs:
        if result := results.get(output.source):
            outputs.append(_given(output, result, agent, drafts.get(output.source)))
        elif output.name in earlier and run.steps.get(output.source) != "skipped":
            outputs.append(earlier[output.name] | {"outdated": True})
    return outputs


def _given(output: Output, result: StepResult, agent: AgentDefinition, draft: Draft | None) -> RunOutput:
    if draft and draft.state == "rejected":  # it stays in the trace, where no script can mistake it for the result
        result = StepResult()
    given: RunOutput = {
        "name": output.name,
        "format": output.format,
        "text": result.text,
        "data": public(result.data),
        "files": public(_files(output, result)),
        "step": output.source,
        "delivered": not draft and mismatch(output, result, agent.outputs_from(output.source)) is None,
    }
    return given | {"draft": draft.state} if draft else given


def undelivered_warnings(outputs: list[RunOutput]) -> list[str]:
    """A draft that is still awaiting review causes no warning."""
    endings = {None: ".", "rejected": ": the reviewer rejected its draft."}
    return [
        f"The output “{output['name']}” was not delivered{endings[output.get('draft')]}"
        for output in outputs
        if not output["delivered"] and output.get("draft") in endings
    ]


def cautions_reached(state: RunState) -> list[str]:
    """Recomputed each time, and not saved with the step's result, because a later revision may reuse that result."""
    agent = state.agent

    def step_of(caution: Caution) -> str:
        kind, which = caution.place[:2]
        return agent.outputs[int(which)].source if kind == "outputs" else str(which)

    def was_reached(caution: Caution) -> bool:
        if result := state.scope.results.get(step_of(caution)):
            return caution.path in ("", result.data.get("path"))
        return not caution.path and state.run.steps.get(step_of(caution)) in _REACHED

    found = cautions_with_files(agent, Preflight(agent, state.options, state.files, state.scope).table)
    told = (
        f"In the step “{agent.steps_by_id[step_of(each)].label}”: {each.message}" for each in found if was_reached(each)
    )
    return list(dict.fromkeys(told))
