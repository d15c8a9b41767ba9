"""Which of a draft's branch paths a run has taken since they last changed."""

from dataclasses import dataclass
from typing import Literal

from designer.definition.document import AgentDefinition
from designer.definition.parsing import parse
from designer.definition.steps.branch import Branch
from designer.definition.values import fingerprint
from designer.models import Revision
from runs.models import Event, Run
from runs.models.run import RunQuerySet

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
    if not isinstance(branch, Branch) or name not in (names := [path.name for path in branch.paths]):
        return None
    deciding = branch.paths if branch.uses_model else branch.paths[: names.index(name) + 1]
    first = {edge.to for edge in agent.edges if (edge.source, edge.path) == (branch_id, name)}
    on_path = {step.id for step in agent.flow if first & {step.id, *agent.upstream(step.id)}}
    return fingerprint(
        [path.model_dump(mode="json") for path in deciding],
        [branch.prompt, branch.model] if branch.uses_model else None,
        [step.settings() for key, step in sorted(agent.steps_by_id.items()) if (step.tool_of or key) in on_path],
        sorted((edge.source, edge.to, edge.path or "") for edge in agent.edges if edge.to in on_path),
        sorted((out.name, out.format, out.description, out.source) for out in agent.outputs if out.source in on_path),
    )


def path_tests(draft: AgentDefinition, runs: RunQuerySet) -> list[PathTest]:
    branches = [step for step in draft.flow if isinstance(step, Branch)]
    takers = _runs_by_path([branch.id for branch in branches], runs)
    definitions: dict[int, AgentDefinition] = {}

    def ran_the_same(run: Run, branch_id: str, name: str, key: str | None) -> bool:
        if run.revision_id not in definitions:
            definitions[run.revision_id] = parse(Revision.objects.get(pk=run.revision_id).definition)
        return path_key(definitions[run.revision_id], branch_id, name) == key

    tests = []
    for branch in branches:
        for path in branch.paths:
            took = takers.get((branch.id, path.name), [])
            key = path_key(draft, branch.id, path.name) if took else None
            # A run that came to an end says more than a later one that was stopped or is still going.
            telling = sorted(took, key=lambda run: run.status not in _VERDICTS)
            run = next((run for run in telling if ran_the_same(run, branch.id, path.name, key)), None)
            verdict = _VERDICTS.get(run.status, "unfinished") if run else "changed" if took else "untested"
            tests.append(PathTest(branch.id, branch.shown_name, path.name, verdict, run or next(iter(took), None)))
    return tests


def _runs_by_path(branch_ids: list[str], runs: RunQuerySet) -> dict[tuple[str, str], list[Run]]:
    """Newest first."""
    recent = runs.only("status", "revision_id", "created_at").order_by("-created_at")[:_RUNS_SEARCHED]
    by_id = {run.pk: run for run in recent} if branch_ids else {}
    events = Event.objects.filter(run__in=list(by_id), type="step.finished", step__in=branch_ids).order_by("-at")
    found: dict[tuple[str, str], list[Run]] = {}
    for event in events:
        if path := event.data.get("result", {}).get("data", {}).get("path"):
            found.setdefault((event.step, path), []).append(by_id[event.run_id])
    return found
