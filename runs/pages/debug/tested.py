"""Which of a draft's branch paths a run has taken since they last changed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from django.utils.text import capfirst

from designer.definition.document import AgentDefinition, Edge
from designer.definition.values import fingerprint
from designer.models import Revision
from runs.journal.events import StepFinished
from runs.journal.trace import read_all
from runs.models import Event, Run
from runs.models.run import RunQuerySet
from runs.pages.debug.past import Past

Verdict = Literal["tested", "failed", "unfinished", "changed", "untested"]
_RUNS_SEARCHED = 200
_VERDICTS: dict[str, Verdict] = {
    Run.Status.COMPLETED: "tested",
    Run.Status.COMPLETED_WITH_WARNINGS: "tested",
    Run.Status.FAILED: "failed",
}


@dataclass(frozen=True)
class PathTest:
    step: str
    branch: str
    path: str
    verdict: Verdict
    run: Run | None = None


def path_key(agent: AgentDefinition, branch_id: str, name: str) -> str | None:
    """Changes with the rules that decide the path, and with the steps, tools and outputs on it."""
    branch = agent.steps_by_id.get(branch_id)
    if not branch or name not in branch.exits():
        return None
    first = {edge.to for edge in agent.edges if (edge.source, edge.path) == (branch_id, name)}
    on_path = {step.id for step in agent.flow if first & {step.id, *agent.upstream(step.id)}}
    return fingerprint(
        branch.deciding(name),
        [step.settings() for key, step in sorted(agent.steps_by_id.items()) if (step.tool_of or key) in on_path],
        sorted((edge.source, edge.to, _way_out(agent, edge)) for edge in agent.edges if edge.to in on_path),
        sorted((out.name, out.format, out.description, out.source) for out in agent.outputs if out.source in on_path),
    )


def _way_out(agent: AgentDefinition, edge: Edge) -> int:
    source = agent.steps_by_id.get(edge.source)
    names = list(source.exits()) if source else []
    return names.index(edge.path) if edge.path in names else -1


def path_tests(agent: AgentDefinition, runs: RunQuerySet) -> list[PathTest]:
    draft = agent.model_dump(mode="json", by_alias=True, exclude_unset=True)
    branches = [step for step in agent.flow if step.has_exits]
    past = cache(lambda revision_id: Past(Revision.objects.get(pk=revision_id).definition, draft))
    takers = _runs_by_branch([branch.id for branch in branches], runs, past)
    key_then = cache(lambda revision_id, branch_id, name: path_key(past(revision_id).agent, branch_id, name))

    tests = []
    for branch in branches:
        # A run that came to an end says more than a later one that was stopped or is still going.
        passed = sorted(takers.get(branch.id, []), key=lambda taken: taken[0].status not in _VERDICTS)
        for path in branch.exits():
            key = path_key(agent, branch.id, path) if passed else None
            run = next((run for run, name in passed if key_then(run.revision_id, branch.id, name) == key), None)
            before = next((run for run, name in takers.get(branch.id, []) if name == path), None)
            verdict = _VERDICTS.get(run.status, "unfinished") if run else "changed" if before else "untested"
            tests.append(PathTest(branch.id, capfirst(branch.label), path, verdict, run or before))
    return tests


def _runs_by_branch(
    branch_ids: list[str], runs: RunQuerySet, past: Callable[[int], Past]
) -> dict[str, list[tuple[Run, str]]]:
    """Each run with the path that it took, newest first, under the id that the branch has now."""
    recent = runs.only("status", "steps", "revision_id", "created_at").order_by("-created_at")[:_RUNS_SEARCHED]
    by_id = {run.pk: run for run in recent} if branch_ids else {}
    now_called = {
        (run.pk, branch if branch in run.steps else past(run.revision_id).name_then(branch)): branch
        for run in by_id.values()
        for branch in branch_ids
    }
    events = Event.objects.filter(run__in=list(by_id), step__in={key for _, key in now_called})
    found: dict[str, list[tuple[Run, str]]] = {}
    for event in sorted(read_all(events, StepFinished), key=lambda event: event.at, reverse=True):
        path = event.data.values.get("path")
        if path and (branch := now_called.get((event.run_id, event.step))):
            found.setdefault(branch, []).append((by_id[event.run_id], path))
    return found
