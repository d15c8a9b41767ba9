"""The results and corrections that a whole job reuses from its rehearsal."""

from designer.definition.base import Step
from designer.definition.document import AgentDefinition
from designer.definition.traits import Reuse
from designer.definition.values import decode, files_in
from designer.wording import counted
from runs.models import Correction, Run, SavedResult


def may_differ(agent: AgentDefinition, step: Step) -> bool:
    """Whether the same inputs may give another result in the whole job.

    Outside data can change, and the rehearsal did not carry out its side effects.
    """
    return not all(each.may_reuse(Reuse.AS_TOOL) for each in (step, *agent.tools_of(step.id)))


def take_over_results(run: Run, rehearsal: Run) -> None:
    """Copy the rehearsal's reusable results to the whole job.

    Running such a step again would cost twice, and its new wording could change a later batch's prompt, so that the
    batch misses its cached answers. Results made from a sample are never reused by mistake: a cache key includes the
    step's inputs, and the whole job's inputs differ from the sample's.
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
    """Copy every correction made in the sample's grid, including those that were still waiting for a rebuild."""
    made = rehearsal.corrections.order_by("pk").values(
        "batch", "number", "line", "column", "value", "before", "author_id", "created_at"
    )
    Correction.objects.bulk_create(Correction(run=run, **each) for each in made)
    if cells := made.order_by().values("batch", "number", "line", "column").distinct().count():
        run.notices = [f"This run took over {counted(cells, 'correction')} from its rehearsal."]
        run.save(update_fields=["notices"])
