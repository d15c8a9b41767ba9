"""Work that waits for an approval, or was refused one, is a draft and not a result."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from designer.definition.document import AgentDefinition
from designer.definition.references import references_in
from runs.steps.contract.results import StepResult


class Draft(NamedTuple):
    state: Literal["rejected", "unreviewed"]
    question: str


def drafts_in(
    agent: AgentDefinition, results: Mapping[str, StepResult], statuses: Mapping[str, str]
) -> dict[str, Draft]:
    """By step: those that were put up for approval and have none, and those made of them whatever the verdict."""
    drafts: dict[str, Draft] = {}
    for question in agent.flow:
        reviewed = question.reviews
        verdict = results[question.id].answer if question.id in results else None
        if reviewed not in results or verdict == "approve" or statuses.get(question.id) == "skipped":
            continue
        made_of_it = {reviewed}
        for step_id in results:  # each comes after those that it refers to
            heeds_verdict = any(question.id in _used_by(agent, each) for each in (step_id, *agent.upstream(step_id)))
            if made_of_it & _used_by(agent, step_id) and not heeds_verdict and step_id != question.id:
                made_of_it.add(step_id)
        draft = Draft("rejected" if verdict else "unreviewed", question.id)
        drafts |= {step_id: draft for step_id in made_of_it if verdict or step_id not in drafts}
    return drafts


def _used_by(agent: AgentDefinition, step_id: str) -> set[str]:
    steps = [agent.steps_by_id[step_id], *agent.tools_of(step_id)]
    return {found.name for step in steps for _, text in step.templates() for found in references_in(text)}
