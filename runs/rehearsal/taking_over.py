"""What a whole job takes over from its rehearsal."""

from designer.definition.base import Step
from designer.definition.document import AgentDefinition
from designer.definition.traits import Reuse
from designer.definition.values import decode, files_in
from designer.wording import counted
from runs.models import Correction, Run, SavedResult


def may_differ(agent: AgentDefinition, step: Step) -> bool:
    """Whether the whole job may get another result from the same inputs: the world moves, and effects were held."""
    return not all(each.may_reuse(Reuse.AS_TOOL) for each in (step, *agent.tools_of(step.id)))


def take_over_results(run: Run, rehearsal: Run) -> None:
    """A step that ran again would be paid for twice, and might give a batch other words, for which no answer is saved.

    A result's key holds its inputs, so one that was made from a sample is not found by the whole job.
    """
    agent = rehearsal.definition
    sampling = {step.tool_of or step.id for step in agent.steps if step.takes_sample}
    kept = [
        step.id
        for step in agent.steps
        if step.may_reuse(Reuse.BY_WHOLE_JOB) and not may_differ(agent, step) and not {step.id, step.tool_of} & sampling
    ]
    results = list(
        rehearsal.results.filter(step__in=kept, whole_step=True, unfinished=False).values("key", "step", "value")
    )
    SavedResult.objects.bulk_create(SavedResult(run=run, whole_step=True, unfinished=False, **each) for each in results)
    run.files.add(
        *rehearsal.files.filter(pk__in=[file.id for each in results for file in files_in(decode(each["value"]))])
    )


def take_over_corrections(run: Run, rehearsal: Run) -> None:
    """All that the sample's grid showed goes into the files, also what was still waiting for a rebuild."""
    made = rehearsal.corrections.order_by("pk").values(
        "batch", "number", "line", "column", "value", "before", "author_id", "created_at"
    )
    Correction.objects.bulk_create(Correction(run=run, **each) for each in made)
    if cells := made.order_by().values("batch", "number", "line", "column").distinct().count():
        run.notices = [f"This run took over {counted(cells, 'correction')} from its rehearsal."]
        run.save(update_fields=["notices"])
